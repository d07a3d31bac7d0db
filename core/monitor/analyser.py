"""Perceiving one stream: timed frames and sound go in, and percepts come out in order."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from core.media.pictures import Frame
from core.monitor.following import Motion, View
from core.monitor.hazards import Look
from core.monitor.hearing import Ear, HeardWindow, Listening
from core.monitor.result import TICK_S
from core.monitor.sight import Sight, Sighting, pace_of
from core.monitor.stopwatch import Stopwatch

_EDGE_S = 2.0  # The end of a file's window is left to the next, which hears what follows.
_FAINTEST = 0.1  # Of contrast.


@dataclass(frozen=True)
class Said:
    start_s: float
    end_s: float
    transcript: str


@dataclass(frozen=True)
class Percept:
    """One tick of both senses. A missing sense is None."""

    time_s: float
    sighting: Sighting | None
    listening: Listening | None

    @property
    def usable(self) -> list[str]:
        """The senses that are neither missing, nor blank, nor silent."""
        seen = self.sighting is not None and np.ptp(self.sighting.thumb) > _FAINTEST
        heard = self.listening is not None and self.listening.texture is not None
        return ["picture"] * bool(seen) + ["sound"] * heard


class MonitorAnalyser:
    """A tick of the picture waits, without its pixels, for its sound.

    One thread may feed the frames while another feeds the sound.
    """

    def __init__(
        self, sight: Sight | None, ear: Ear | None, watch: Stopwatch, *, live: bool = False
    ) -> None:
        self.sight = sight
        self.ear = ear
        self.said: deque[Said] = deque(maxlen=1 if live else None)
        self.watch = watch
        self._live = live
        self._lock = threading.Lock()
        self._open: tuple[int, View, Look, list[np.ndarray]] | None = None  # The tick being seen.
        self._sightings: deque[tuple[int, float, Sighting]] = deque()
        self._windows: deque[tuple[int, HeardWindow]] = deque()  # Each with the tick it ends at.
        self._last: HeardWindow | None = None
        self._next_tick = 0
        # Up to which tick each sense has reported; None while that sense is not waited for.
        self._seen: int | None = 0 if sight and not live else None
        self._heard: int | None = 0 if ear and not live else None

    def prepare(self, item: Frame | Motion | np.ndarray) -> Motion | np.ndarray:
        """The first step of `feed`, which a file's frames take in advance."""
        return self.sight.measure(item) if self.sight and isinstance(item, Frame) else item  # type: ignore[return-value]

    def feed(self, item: Frame | Motion | np.ndarray) -> None:
        """Take a frame or a chunk of sound. An empty chunk says that the sound has ended."""
        if isinstance(item := self.prepare(item), Motion):
            self._see(item)
        elif len(item):
            assert self.ear
            self._take(self.ear.feed(item))
        else:
            self.end_sound()

    def begin_sound(self, at_s: float) -> None:
        """For live sound, which may start late, or break off and return."""
        assert self.ear
        self.ear.windower.restart(at_s)
        with self._lock:
            self._heard = int(at_s / TICK_S)

    def end_sound(self) -> None:
        """From here on, frames no longer wait."""
        if self.ear and self._heard is not None:
            self._take(self.ear.finish())
            with self._lock:
                if self._last:
                    end = int(np.ceil(self._last.excerpt.end_s / TICK_S - 1e-3))
                    self._windows.append((end, self._last))
                self._heard = self._last = None

    def end_picture(self) -> None:
        """From here on, sound no longer waits."""
        self._close_tick()
        self._seen = None

    def percepts(self) -> list[Percept]:
        """Those that both senses are done with."""
        with self._lock:
            return list(self._release())

    def _see(self, motion: Motion) -> None:
        assert self.sight
        view = self.sight.follower.follow(motion)
        tick = int(motion.frame.time_s / TICK_S + 1e-3)
        if self._open and tick <= self._open[0]:
            self._open[3].append(pace_of(view))
            return
        self._close_tick()
        self._seen = tick
        self._open = tick, view, self.sight.look(view), [pace_of(view)]

    def _close_tick(self) -> None:
        if self.sight and self._open:
            (tick, first, look, paces), self._open = self._open, None
            sighting = self.sight.sum_up(first, look, paces)
            with self._lock:
                self._sightings.append((tick, first.frame.time_s, sighting))

    def _take(self, windows: Iterable[HeardWindow]) -> None:
        for window in windows:
            excerpt, speech = window.excerpt, window.hearing and window.hearing.speech
            self.said.append(Said(excerpt.start_s, excerpt.end_s, speech.text if speech else ""))
            with self._lock:
                self._heard = int((excerpt.end_s - (0 if self._live else _EDGE_S)) / TICK_S)
                self._windows.append((self._heard, window))
                self._last = window

    def _release(self) -> Iterator[Percept]:
        ends = [self._sightings[-1][0] + 1] if self._sightings else []
        ends += [self._windows[-1][0]] if self._windows else []
        waits = [tick for tick in (self._seen, self._heard) if tick is not None]
        until = min([max(ends, default=0), *waits])
        while True:
            while self._windows and self._windows[0][0] <= self._next_tick:
                self._windows.popleft()
            while self._sightings and self._sightings[0][0] < self._next_tick:
                self._sightings.popleft()
            starts = [self._sightings[0][0]] if self._sightings else []
            starts += [int(self._windows[0][1].excerpt.start_s / TICK_S)] if self._windows else []
            tick = max(self._next_tick, min(starts, default=until))
            if tick >= until:
                return
            self._next_tick = tick + 1
            time_s, sighting, listening = tick * TICK_S, None, None
            if self._sightings and self._sightings[0][0] == tick:
                _, time_s, sighting = self._sightings.popleft()
            if self._windows and self._windows[0][1].excerpt.start_s < (tick + 1) * TICK_S:
                with self.watch("sound features"):
                    listening = self._windows[0][1].at(time_s)
            yield Percept(time_s, sighting, listening)
