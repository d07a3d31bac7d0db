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
        return Excerpt(start / RATE, self._held[start - first_held : end - first_held])
