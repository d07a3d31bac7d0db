"""A file as the stream that a camera and a microphone would have given."""

import heapq
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from core.media.container import Track
from core.media.pictures import Frame, VideoTrack, contents_of, read_photo
from core.media.sound import SoundTrack


class Replay:
    """Yields frames and chunks of sound in order of time. An empty chunk ends the sound."""

    def __init__(self, path: Path, *, every_s: float, longest: int) -> None:
        self.path = path
        self.contents = contents_of(path)
        self._longest = longest
        self._video = VideoTrack(path, every_s=every_s, longest=longest)
        self._sound = SoundTrack(path)
        self._tracks: list[Track] = [self._video, self._sound]

    @property
    def position_s(self) -> float:
        return max(track.position_s for track in self._tracks)

    @property
    def stated_duration_s(self) -> float | None:
        return self._video.stated_duration_s or self._sound.stated_duration_s

    @property
    def notices(self) -> list[str]:
        return [notice for track in self._tracks for notice in track.notices]

    def frames(self) -> Iterator[Frame]:
        if self.contents.photo:
            yield Frame(0, read_photo(self.path, longest=self._longest))
        elif self.contents.video:
            yield from self._video

    def __iter__(self) -> Iterator[Frame | np.ndarray]:
        timed: Iterator[tuple[float, Any]] = ((frame.time_s, frame) for frame in self.frames())
        for _, item in heapq.merge(timed, self._timed_sound(), key=lambda pair: pair[0]):
            yield item

    def _timed_sound(self) -> Iterator[tuple[float, np.ndarray]]:
        if self.contents.sound:
            for chunk in self._sound:
                yield self._sound.position_s, chunk
            yield self._sound.position_s, np.zeros(0, np.float32)
