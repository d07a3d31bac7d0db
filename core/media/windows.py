"""Cutting a stream of samples into overlapping windows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from core.media.sound import RATE


@dataclass(frozen=True)
class Excerpt:
    start_s: float
    samples: np.ndarray

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / RATE


class Windower:
    """Feed it chunks of any size; it holds about one window of sound."""

    def __init__(self, *, window_s: float, hop_s: float) -> None:
        self._size = round(window_s * RATE)
        self._hop = round(hop_s * RATE)
        self.restart(0)

    def restart(self, at_s: float) -> None:
        """Forget what is held. The next chunk begins at this time."""
        self._origin_s = at_s
        self._held = np.zeros(0, np.float32)
        self._seen = 0  # Samples fed so far.
        self._covered = 0  # Where the last window ended.

    def feed(self, chunk: np.ndarray) -> Iterator[Excerpt]:
        self._held = np.concatenate([self._held[-self._size :], chunk])
        self._seen += len(chunk)
        while (end := self._covered + self._hop if self._covered else self._size) <= self._seen:
            yield self._ending_at(end)

    def finish(self, *, slack_s: float = 0) -> Iterator[Excerpt]:
        """The last window ends with the sound, so that it is as full as the others.

        Up to `slack_s` after a whole window is not worth another.
        """
        if self._seen - self._covered > (slack_s * RATE if self._covered else 0):
            yield self._ending_at(self._seen)

    def _ending_at(self, end: int) -> Excerpt:
        self._covered = end
        start = max(0, end - self._size)
        first_held = self._seen - len(self._held)
        return Excerpt(
            self._origin_s + start / RATE, self._held[start - first_held : end - first_held]
        )


class EagerWindower(Windower):
    """For live sound: a window ends now, as soon as there is something new to hear.

    Fed larger chunks by a busy machine, it gives fewer windows, and still covers all the sound.
    """

    _SOON_S, _LATE_S = 0.75, 1.5
    _FRAME = RATE // 10
    _RISE = 4  # Times the power of the window's quiet moments.

    def feed(self, chunk: np.ndarray) -> Iterator[Excerpt]:
        yield from super().feed(chunk)
        waited_s = (self._seen - self._covered) / RATE
        if waited_s >= self._LATE_S or (waited_s >= self._SOON_S and self._stirred(waited_s)):
            yield self._ending_at(self._seen)

    def _stirred(self, waited_s: float) -> bool:
        """It looks a little way back too, so that the end of a sentence is heard at once."""
        frames = min(len(self._held), self._size) // self._FRAME
        power = self._held[-frames * self._FRAME :].reshape(frames, -1).var(axis=1)
        new = power[-round((waited_s + 0.5) * RATE / self._FRAME) :]
        return bool(new.max() > self._RISE * np.quantile(power, 0.2) + 1e-7)
