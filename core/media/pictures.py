"""A photo or a video as timed, upright RGB frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from io import BytesIO
from os import PathLike
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from core.errors import InputError
from core.media.container import WHOLE, Span, Track, damaged, open_media, picture_stream

register_heif_opener()
Image.MAX_IMAGE_PIXELS = 250_000_000  # Pillow's own limit is under what phones now take.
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
    return photo_size(path) is not None


def photo_size(path: str | PathLike[str] | BytesIO) -> tuple[int, int] | None:
    """None for any other file. It reads only the header."""
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as image:
            moves = image.format == "GIF" and getattr(image, "is_animated", False)
            return None if moves else image.size
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{_named(path).name} has too many pixels. Save a smaller copy."
        ) from error
    except (OSError, SyntaxError, ValueError):
        return None


def read_photo(path: str | PathLike[str] | BytesIO, *, longest: int) -> np.ndarray:
    """Upright, on white where it is transparent, and at most `longest` pixels either way."""
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as stored:
            stored.draft("RGB", (longest, longest))
            image = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, ValueError) as error:
        raise damaged(_named(path)) from error
    if image.mode.startswith("I"):  # Converting would clip 16 bits to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.thumbnail((longest, longest))
    return np.asarray(image)


def _named(path: str | PathLike[str] | BytesIO) -> Path:
    return Path("The picture" if isinstance(path, BytesIO) else path)


class Scaler:
    """One stream's decoded frames as upright RGB, at the size of the first."""

    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._size: tuple[int, int] | None = None
        self._reformatter = VideoReformatter()  # Setting one up costs more than using it.

    def pixels(self, frame: av.VideoFrame, aspect: Fraction | None = None) -> np.ndarray:
        """`aspect` is a pixel's width over its height: CCTV recorders often squeeze the picture."""
        if self._size is None:
            width = frame.width * float(aspect or 1)
            scale = min(1, self._longest / max(width, frame.height))
            self._size = max(1, round(width * scale)), max(1, round(frame.height * scale))
        width, height = self._size
        if frame.interlaced_frame and frame.height > 2:  # One field has no comb along moving edges.
            field = self._reformatter.reformat(frame, width, format="rgb24").to_ndarray()[::2]
            pixels = np.asarray(Image.fromarray(field).resize(self._size))
        else:
            scaled = self._reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA")
            pixels = scaled.to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


class VideoTrack(Track):
    """Yields the first frame of every `every_s` seconds, at most `longest` pixels either way."""

    def __init__(
        self, path: str | PathLike[str], *, every_s: float, longest: int, span_s: Span = WHOLE
    ) -> None:
        super().__init__(path, span_s)
        self._every_s = every_s
        self._longest = longest

    def __iter__(self) -> Iterator[Frame]:
        (due_s, end_s), scaler = self._span_s, Scaler(self._longest)
        with open_media(self.path) as container:
            if (stream := picture_stream(container)) is None:
                raise damaged(self.path)
            stream.thread_type = "AUTO"
            frame_s = 1 / float(stream.guessed_rate or 25)
            if self._every_s >= 1:  # Any nearby frame will do, so skip those that none depends on.
                stream.codec_context.skip_frame = "NONREF"
            for time_s, frame in self._decoded(container, stream):
                time_s = self.position_s if time_s is None else max(0, time_s)
                if time_s > end_s:
                    return
                self.position_s = max(self.position_s, time_s + frame_s)
                if time_s >= due_s - 1e-3:
                    due_s = self._every_s and ((time_s + 1e-3) // self._every_s + 1) * self._every_s
                    yield Frame(time_s, scaler.pixels(frame, stream.sample_aspect_ratio))
        if not self.position_s and self._span_s == WHOLE:
            raise damaged(self.path)
