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

    def __init__(self, path: Path, *, every_s: float, longest: int, chunk_s: float = 1) -> None:
        self.path = path
        self.contents = contents_of(path)
        self._longest = longest
        self._video = VideoTrack(path, every_s=every_s, longest=longest)
        self._sound = SoundTrack(path, chunk_s=chunk_s)
        self._tracks: list[Track] = [self._video, self._sound]

    @property
    def position_s(self) -> float:
        return max(track.position_s for track in self._tracks)

    @property
    def stated_duration_s(self) -> float | None:
        return self._video.stated_duration_s or self._sound.stated_duration_s

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(notice for track in self._tracks for notice in track.notices))

    def frames(self) -> Iterator[Frame]:
        if self.contents.photo:
            yield Frame(0, read_photo(self.path, longest=self._longest))
        elif self.contents.video:
            yield from self._video

    def __iter__(self) -> Iterator[Frame | np.ndarray]:
        return (item for _, item in self.timed())

    def timed(self) -> Iterator[tuple[float, Any]]:
        """Each item, with the time at which a camera or a microphone would have had it."""
        frames: Iterator[tuple[float, Any]] = ((frame.time_s, frame) for frame in self.frames())
        return heapq.merge(frames, self._timed_sound(), key=lambda pair: pair[0])

    def _timed_sound(self) -> Iterator[tuple[float, np.ndarray]]:
        if self.contents.sound:
            for chunk in self._sound:
                yield self._sound.position_s, chunk
            yield self._sound.position_s, np.zeros(0, np.float32)


def frame_at(path: Path, time_s: float, *, longest: int) -> Frame | None:
    """A photo, or a video's first frame from this time on. None where there is no picture."""
    contents = contents_of(path)
    if contents.photo:
        return Frame(0, read_photo(path, longest=longest))
    span_s = max(0, time_s), time_s + 60
    track = VideoTrack(path, every_s=0, longest=longest, span_s=span_s)
    return next(iter(track), None) if contents.video else None
