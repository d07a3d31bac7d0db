"""A file as the stream that a camera and a microphone would have given."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import av

from core.errors import InputError
from core.media.container import Progress, damaged, open_media, picture_stream, picture_streams
from core.media.pictures import VideoTrack, photo_size, read_photo
from core.media.sound import MOST_TRACKS, sound_tracks
from core.media.stream import Frame, Gap, Item, Sound
from core.settings import Settings

_SHORTEST_S = 0.1
_MOST_DECODED = 70e6  # Pixels. Only a plain JPEG can be decoded at less than its full size.


@dataclass(frozen=True)
class Contents:
    """What a file holds, whatever its name says."""

    photo: bool = False
    video: bool = False  # One that has a decoder.
    sound_tracks: int = 0
    picture_tracks: int = 0
    duration_s: float | None = None  # As stated. Recordings made by a browser state none.
    pixels: int = 0
    shrinks: bool = False  # Whether it can be decoded at a fraction of its size.

    @property
    def picture(self) -> bool:
        return self.photo or self.video

    @property
    def sound(self) -> bool:
        return self.sound_tracks > 0


def contents_of(path: str | PathLike[str]) -> Contents:
    """It reads only the header."""
    if size := photo_size(path):
        return Contents(photo=True, pixels=size[0] * size[1], shrinks=size[2])
    with open_media(Path(path)) as container:
        video = picture_stream(container)
        if not (video or container.streams.audio):
            raise damaged(Path(path))
        return Contents(
            video=video is not None,
            sound_tracks=len(container.streams.audio),
            picture_tracks=len(picture_streams(container)),
            duration_s=container.duration / av.time_base if container.duration else None,
            pixels=video.width * video.height if video else 0,
        )


def within_limits(paths: Sequence[Path], settings: Settings, progress: Progress) -> Progress:
    """Check what the files state. The returned callback checks a length that they do not state."""

    def check(name: str, setting: str, amount: float, unit: str) -> None:
        if amount > (limit := getattr(settings, setting)):
            raise InputError(
                f"{name} is over the limit of {limit:g} {unit}. Split it or save a smaller copy, "
                f"or raise HEARSIGHT_{setting.upper()}."
            )

    def checked(done_s: float, total_s: float | None) -> object:
        check("The recording", "max_hours", done_s / 3600, "hours")
        return progress(done_s, total_s)

    for path in paths:
        check(path.name, "max_gb", path.stat().st_size / 1e9 if path.is_file() else 0, "GB")
        contents = contents_of(path)
        check(path.name, "max_hours", (contents.duration_s or 0) / 3600, "hours")
        check(path.name, "max_megapixels", contents.pixels / 1e6, "megapixels")
        if contents.pixels > _MOST_DECODED and not contents.shrinks:
            raise InputError(
                f"{path.name} has over {_MOST_DECODED / 1e6:g} megapixels, and would take too much "
                "memory. Save a smaller copy, or a JPEG that is not progressive."
            )
    return checked


def arrival_s(item: Item) -> float:
    """When a camera or a microphone would have had it."""
    if isinstance(item, Frame):
        return item.time_s
    return item.end_s if isinstance(item, Sound) else item.start_s


class Recording:
    """Yields every track in order of arrival. Without `longest`, it reads the sound alone."""

    def __init__(
        self, path: Path, *, every_s: float = 0, longest: int | None = None, chunk_s: float = 1
    ) -> None:
        self.path = path
        self.contents = contents_of(path)
        self._every_s, self._longest, self._chunk_s = every_s, longest, chunk_s

    def __iter__(self) -> Iterator[Item]:
        sounds = sound_tracks(self.path) if self.contents.sound or not self._longest else []
        tracks = [self._unread(), self.pictures(), *(s.items(self._chunk_s) for s in sounds)]
        has_picture, sound_s, causes = False, 0.0, set()
        for item in heapq.merge(*tracks, key=arrival_s):
            if isinstance(item, Gap):
                causes.add(item.cause)
            elif isinstance(item, Sound):
                sound_s += item.end_s - item.start_s
            else:
                has_picture = True
            yield item
        if has_picture or sound_s >= _SHORTEST_S:
            return
        if sound_s:
            raise InputError(
                f"{self.path.name} is too short to judge: it has under {_SHORTEST_S} s of sound."
            )
        if sounds and causes == {"missing"}:
            raise InputError(f"{self.path.name} has an empty sound track. Record it again.")
        raise damaged(self.path)

    def pictures(self) -> Iterator[Frame | Gap]:
        if self._longest and self.contents.photo:
            yield Frame(0, read_photo(self.path, longest=self._longest))
        elif self._longest and self.contents.video:
            yield from VideoTrack(self.path, every_s=self._every_s, longest=self._longest).items()

    def _unread(self) -> Iterator[Gap]:
        has, end_s = self.contents, self.contents.duration_s or 0
        for track in range(has.video, has.picture_tracks if self._longest else 0):
            yield Gap("picture", 0, end_s, "skipped" if has.video else "undecodable", track)
        if has.sound_tracks > MOST_TRACKS:
            yield Gap("sound", 0, end_s, "skipped", MOST_TRACKS)


def frame_at(path: Path, time_s: float, *, longest: int) -> Frame | None:
    """A photo, or a video's first frame from this time on. None where there is no picture."""
    contents = contents_of(path)
    if contents.photo:
        return Frame(0, read_photo(path, longest=longest))
    span_s = max(0, time_s), time_s + 60
    track = VideoTrack(path, every_s=0, longest=longest, span_s=span_s)
    return next(iter(track), None) if contents.video else None
