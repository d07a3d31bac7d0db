"""A photo or a video as timed, upright RGB frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from core.errors import InputError
from core.media.container import Track, damaged, open_media, picture_stream

register_heif_opener()
_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")


@dataclass(frozen=True)
class Frame:
    time_s: float
    pixels: np.ndarray  # (height, width, 3)


@dataclass(frozen=True)
class Contents:
    photo: bool
    video: bool
    sound: bool


def contents_of(path: str | PathLike[str]) -> Contents:
    """What a file holds, whatever its name says."""
    path = Path(path)
    if is_photo(path):
        return Contents(photo=True, video=False, sound=False)
    with open_media(path) as container:
        found = Contents(
            False, picture_stream(container) is not None, bool(container.streams.audio)
        )
    if not (found.video or found.sound):
        raise damaged(path)
    return found


def is_photo_and_sound(paths: Sequence[Path]) -> bool:
    try:
        kinds = set(map(contents_of, paths)) if len(paths) == 2 else set()
    except InputError:
        return False
    return kinds == {Contents(True, False, False), Contents(False, False, True)}


def is_photo(path: str | PathLike[str]) -> bool:
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as image:
            return not (image.format == "GIF" and getattr(image, "is_animated", False))
    except Image.DecompressionBombError as error:
        raise InputError(f"{Path(path).name} has too many pixels. Save a smaller copy.") from error
    except OSError:
        return False


def read_photo(path: str | PathLike[str], *, longest: int) -> np.ndarray:
    """Upright, on white where it is transparent, and at most `longest` pixels either way."""
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as stored:
            stored.draft("RGB", (longest, longest))
            image = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, ValueError) as error:
        raise damaged(Path(path)) from error
    if image.mode.startswith("I"):  # Converting would clip 16 bits to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.thumbnail((longest, longest))
    return np.asarray(image)


class VideoTrack(Track):
    """Yields the first frame of every `every_s` seconds, at most `longest` pixels either way."""

    def __init__(self, path: str | PathLike[str], *, every_s: float, longest: int) -> None:
        super().__init__(path)
        self._every_s = every_s
        self._longest = longest

    def __iter__(self) -> Iterator[Frame]:
        due_s, size = 0.0, None
        for time_s, frame in self._decode():
            if time_s >= due_s - 1e-3:
                due_s = self._every_s and ((time_s + 1e-3) // self._every_s + 1) * self._every_s
                size = size or self._fitted(frame)  # Kept, should the stream change size midway.
                pixels = frame.to_ndarray(
                    width=size[0], height=size[1], format="rgb24", interpolation="AREA"
                )
                yield Frame(
                    time_s, np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
                )
        if size is None:
            raise damaged(self.path)

    def _fitted(self, frame: av.VideoFrame) -> tuple[int, int]:
        scale = min(1, self._longest / max(frame.width, frame.height))
        return max(1, round(frame.width * scale)), max(1, round(frame.height * scale))

    def _decode(self) -> Iterator[tuple[float, av.VideoFrame]]:
        with open_media(self.path) as container:
            if (stream := picture_stream(container)) is None:
                return
            stream.thread_type = "AUTO"
            if self._every_s >= 1:  # Any nearby frame will do, so skip those that none depends on.
                stream.codec_context.skip_frame = "NONREF"
            start_s = (container.start_time or 0) / av.time_base
            frame_s = 1 / float(stream.guessed_rate or 25)
            for frame in self._decoded(container, stream):
                time_s = self.position_s if frame.time is None else max(0, frame.time - start_s)
                self.position_s = max(self.position_s, time_s + frame_s)
                yield time_s, frame
