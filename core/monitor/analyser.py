"""The monitor on one stream: timed frames and sound go in, and moments come out in order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.features.motion import wavelet_energy
from core.media.pictures import Frame
from core.monitor.hearing import Ear, HeardWindow
from core.monitor.result import TICK_S, Moment, Seen
from core.monitor.sight import Sight
from core.monitor.stopwatch import Stopwatch

_EDGE_S = 2.0  # The end of a window is left to the next, which hears what follows.


@dataclass(frozen=True)
class Said:
    start_s: float
    end_s: float
    transcript: str


class MonitorAnalyser:
    """Feed frames and sound in order of time. A frame waits, without its pixels, for its sound."""

    def __init__(self, sight: Sight | None, ear: Ear | None, watch: Stopwatch) -> None:
        self.said: list[Said] = []
        self._sight = sight
        self._ear = ear
        self._watch = watch
        self._waiting: dict[int, tuple[float, Seen]] = {}
        self._next_tick = 0
        self._window: HeardWindow | None = None

    def feed(self, item: Frame | np.ndarray) -> Iterator[Moment]:
        """Take a frame or a chunk of sound. An empty chunk says that the sound has ended."""
        if isinstance(item, Frame):
            return self._see(item)
        return self._hear(item) if len(item) else self._end_sound()

    def _see(self, frame: Frame) -> Iterator[Moment]:
        assert self._sight
        view = self._sight.see(frame)
        tick = int(frame.time_s / TICK_S + 1e-3)
        if tick >= self._next_tick and tick not in self._waiting:
            with self._watch("wavelets"):
                seen = Seen(len(view.objects), float(view.speed.mean()), wavelet_energy(view.grey))
            self._waiting[tick] = frame.time_s, seen
        if self._ear is None:
            yield from self._release(tick)

    def _hear(self, samples: np.ndarray) -> Iterator[Moment]:
        assert self._ear
        for window in self._ear.feed(samples):
            yield from self._take(window)

    def _end_sound(self) -> Iterator[Moment]:
        """From here on, frames no longer wait."""
        if self._ear:
            for window in self._ear.finish():
                yield from self._take(window)
            self._ear = None
            if self._window:
                yield from self._release(int(np.ceil(self._window.excerpt.end_s / TICK_S - 1e-3)))

    def finish(self) -> Iterator[Moment]:
        yield from self._end_sound()
        yield from self._release(max(self._waiting, default=-1) + 1)

    def _take(self, window: HeardWindow) -> Iterator[Moment]:
        self._window = window
        speech = window.hearing and window.hearing.speech
        self.said.append(
            Said(window.excerpt.start_s, window.excerpt.end_s, speech.text if speech else "")
        )
        return self._release(int((window.excerpt.end_s - _EDGE_S) / TICK_S))

    def _release(self, until_tick: int) -> Iterator[Moment]:
        while (tick := self._next_tick) < until_tick:
            self._next_tick += 1
            time_s, seen = self._waiting.pop(tick, (tick * TICK_S, None))
            heard = None
            if self._window and tick * TICK_S < self._window.excerpt.end_s:
                with self._watch("sound features"):
                    heard = self._window.at(time_s)
            if seen or heard:
                yield Moment(time_s, seen, heard)
