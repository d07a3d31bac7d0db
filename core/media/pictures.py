"""A photo or a video as timed, upright RGB frames."""

import math
from collections.abc import Iterator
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
from core.media.container import WHOLE, Span, Track, damaged, may_jump, open_media, picture_stream
from core.media.stream import Frame, Gap

register_heif_opener()
Image.MAX_IMAGE_PIXELS = 250_000_000  # Pillow's own limit is under what phones now take.
_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
_HOLD_S = 2.0  # When a recording breaks off, its last frame counts for this long.
Photo = str | PathLike[str] | BytesIO


def photo_size(path: Photo) -> tuple[int, int, bool] | None:
    """Width, height, and whether it can be decoded at a fraction of that. None for other files."""
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as image:
            is_animated = image.format == "GIF" and getattr(image, "is_animated", False)
            shrinks = image.format in ("JPEG", "MPO") and not image.info.get("progressive")
            return None if is_animated else (*image.size, shrinks)
    except Image.DecompressionBombError as error:
        name = _named(path).name
        raise InputError(f"{name} has too many pixels. Save a smaller copy.") from error
    except (OSError, SyntaxError, ValueError):
        return None


def read_photo(path: Photo, *, longest: int) -> np.ndarray:
    """Upright, on white where it is transparent, and at most `longest` pixels either way."""
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as stored:
            stored.draft("RGB", (longest, longest))
            # Each later step makes a copy, so a huge picture is thinned out first.
            stored.thumbnail((6 * longest,) * 2, Image.Resampling.NEAREST, reducing_gap=None)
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


def _named(path: Photo) -> Path:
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
        if frame.interlaced_frame and frame.height > 2:  # Two fields would comb moving edges.
            field = self._reformatter.reformat(frame, width, format="rgb24").to_ndarray()[::2]
            pixels = np.asarray(Image.fromarray(field).resize(self._size))
        else:
            scaled = self._reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA")
            pixels = scaled.to_ndarray()
        return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


class VideoTrack(Track):
    """Yields the first frame of every `every_s` seconds, at most `longest` pixels either way."""

    sense = "picture"

    def __init__(
        self, path: str | PathLike[str], *, every_s: float, longest: int, span_s: Span = WHOLE
    ) -> None:
        super().__init__(path, span_s)
        self._every_s = every_s
        self._longest = longest

    def __iter__(self) -> Iterator[Frame]:
        yield from (item for item in self.items() if isinstance(item, Frame))
        if not self.has_frames and self._span_s == WHOLE:
            raise damaged(self.path)

    def items(self) -> Iterator[Frame | Gap]:
        due_s, scaler = 0.0, Scaler(self._longest)
        with open_media(self.path) as container:
            if (stream := picture_stream(container)) is None:
                raise damaged(self.path)
            stream.thread_type = "AUTO"
            usual_s = 1 / float(stream.guessed_rate or 25)
            if self._every_s >= 1:  # Any nearby frame will do, so skip those that none depends on.
                stream.codec_context.skip_frame = "NONREF"
            hold_s = max(_HOLD_S, 4 * usual_s) if may_jump(container) else math.inf
            for item in self._decoded(container, stream, hold_s=hold_s):
                if isinstance(item, Gap):
                    yield item
                    continue
                time_s, frame = item
                length_s = float(frame.duration * (stream.time_base or 0)) or usual_s
                self.position_s = max(self.position_s, time_s + length_s)
                if time_s >= due_s - 1e-3:
                    due_s = self._every_s and ((time_s + 1e-3) // self._every_s + 1) * self._every_s
                    yield Frame(time_s, scaler.pixels(frame, stream.sample_aspect_ratio))
        yield self._last_gap()
