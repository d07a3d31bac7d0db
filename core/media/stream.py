"""What a stream is made of, from a file or a camera; holding it, and cutting sound into windows."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from core.records import Record

RATE = 16_000
T = TypeVar("T")
_FRAME = RATE // 10
_RISE = 4  # Times the power of the window's quiet moments.


@dataclass(frozen=True)
class Frame:
    """It stays in view until the next frame, or until a gap."""

    time_s: float
    pixels: np.ndarray  # (height, width, RGB)


@dataclass(frozen=True)
class Sound:
    start_s: float
    samples: np.ndarray  # Mono, at `RATE`.
    track: int = 0

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / RATE


@dataclass(frozen=True)
class Gap(Record):
    """A span in which a track gave nothing. `core.perception.coverage` lists the causes."""

    sense: str  # `picture` or `sound`.
    start_s: float
    end_s: float
    cause: str
    track: int = 0

    @property
    def is_brief(self) -> bool:
        """Tracks seldom begin and end together, and timestamps jitter."""
        return self.end_s - self.start_s < 1


Item = Frame | Sound | Gap


class TimedBuffer(Generic[T]):
    """A ring buffer of the last `keep_s` seconds. Threads may share it."""

    def __init__(self, keep_s: float = math.inf) -> None:
        self._keep_s = keep_s
        self._items: deque[tuple[float, T]] = deque()
        self._lock = threading.Lock()

    def add(self, time_s: float, item: T) -> None:
        """Also keeps the last item from before that time, since it lasts until the next."""
        with self._lock:
            self._items.append((time_s, item))
            while len(self._items) > 1 and self._items[1][0] <= time_s - self._keep_s:
                self._items.popleft()

    def between(self, start_s: float = -math.inf, end_s: float = math.inf) -> list[T]:
        with self._lock:
            return [item for time_s, item in self._items if start_s <= time_s <= end_s]

    @property
    def latest(self) -> T | None:
        with self._lock:
            return self._items[-1][1] if self._items else None


class SoundBuffer(TimedBuffer[Sound]):
    def samples(self, start_s: float, end_s: float) -> np.ndarray:
        """The sum of the tracks, with silence where nothing is held."""
        samples = np.zeros(round((end_s - start_s) * RATE), np.float32)
        for sound in self.between(end_s=end_s):
            first = round((sound.start_s - start_s) * RATE)
            part = sound.samples[max(0, -first) : max(0, len(samples) - first)]
            samples[max(0, first) :][: len(part)] += part
        return samples


@dataclass(frozen=True)
class Excerpt(Sound):
    provisional: bool = False  # An early look at sound that a regular window will hold too.
    is_first: bool = False  # It starts where the sound does,
    is_last: bool = False  # or ends where the sound does.
    before: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))  # Its lead-in.


@dataclass
class _Track:
    held: SoundBuffer
    due_s: float  # When the next regular window ends.
    start_s: float
    end_s: float
    regular_s: float  # When the last regular window ended,
    heard_s: float  # and the last of either kind.


class Windower:
    """The regular windows are the same however the sound is chunked, in a file or live.

    With `early_s`, provisional windows come between them: that long after the last window if the
    sound has risen, and twice as long after it otherwise.
    """

    def __init__(
        self, *, window_s: float, hop_s: float, early_s: float | None = None, before_s: float = 0
    ) -> None:
        self._before_s = before_s
        self._window_s, self._hop_s, self._early_s = window_s, hop_s, early_s
        self._tracks: dict[int, _Track] = {}

    def feed(self, item: Sound | Gap) -> Iterator[Excerpt]:
        """A brief gap is heard as silence. After a longer one, the windows start afresh."""
        if isinstance(item, Gap):
            yield from () if item.is_brief else self._end(item.track)
            return
        if item.track not in self._tracks:
            held, due_s = (
                SoundBuffer(self._window_s + self._before_s),
                item.start_s + self._window_s,
            )
            self._tracks[item.track] = _Track(held, due_s, *[item.start_s] * 4)
        track = self._tracks[item.track]
        track.held.add(item.start_s, item)
        track.end_s = item.end_s
        # A window waits for the sound to go on, so that the last one knows that it is the last.
        while track.due_s < track.end_s - 0.5 / RATE:
            yield self._window(track, item.track, track.due_s)
            track.regular_s = track.due_s
            track.due_s += self._hop_s
        if track.regular_s <= item.start_s and self._is_early_due(track):
            yield self._window(track, item.track, track.end_s, provisional=True)

    def finish(self, *, slack_s: float = 0) -> Iterator[Excerpt]:
        """A remainder of up to `slack_s` after a regular window gets no window."""
        for number in list(self._tracks):
            yield from self._end(number, slack_s)

    def _end(self, number: int, slack_s: float = 0) -> Iterator[Excerpt]:
        """The last window ends with the sound, so that it is as full as the others."""
        if track := self._tracks.pop(number, None):
            is_first = track.regular_s == track.start_s
            if track.end_s - track.regular_s > (0 if is_first else slack_s) + 0.5 / RATE:
                yield replace(self._window(track, number, track.end_s), is_last=True)

    def _window(
        self, track: _Track, number: int, end_s: float, *, provisional: bool = False
    ) -> Excerpt:
        track.heard_s = end_s
        start_s = max(track.start_s, round(end_s - self._window_s, 7))
        samples, is_first = track.held.samples(start_s, end_s), start_s < track.start_s + 1 / RATE
        before = track.held.samples(max(track.start_s, start_s - self._before_s), start_s)
        return Excerpt(start_s, samples, number, provisional, is_first, before=before)

    def _is_early_due(self, track: _Track) -> bool:
        """It looks a little way back too, so that the end of a sentence is heard at once."""
        waited_s = round(track.end_s - track.heard_s, 3)
        if self._early_s is None or waited_s < self._early_s:
            return False
        samples = track.held.samples(max(track.start_s, track.end_s - self._window_s), track.end_s)
        power = samples[len(samples) % _FRAME :].reshape(-1, _FRAME).var(axis=1)
        new = power[-round((waited_s + 0.5) * RATE / _FRAME) :]
        has_risen = new.max() > _RISE * np.quantile(power, 0.2) + 1e-7
        return bool(has_risen or waited_s >= 2 * self._early_s)
