"""Encoding sound and video."""

import heapq
import io
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from PIL import Image

from core.errors import InputError
from core.media.stream import RATE, Frame

_MILLISECOND = Fraction(1, 1000)


def jpeg(pixels: np.ndarray) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=82)
    return encoded.getvalue()


def write_sound(
    target: Path | BinaryIO,
    samples: np.ndarray,
    *,
    container: str = "ogg",
    codec: str = "libopus",
    bit_rate: int = 24_000,
) -> None:
    with av.open(target, "w", container) as output:
        stream = output.add_stream(codec, RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        output.mux(stream.encode(next(_sound_frames([samples]))))
        output.mux(stream.encode(None))


def write_video(target: Path, frames: Iterable[Frame], sound: Iterable[np.ndarray] | None) -> None:
    """H.264 and AAC in an MP4, which browsers play. Frames keep their own times."""
    if (first := next(frames := iter(frames), None)) is None:
        raise InputError("No frame of the picture can be decoded.")
    with av.open(target, "w", "mp4", {"movflags": "faststart"}) as output:
        video = output.add_stream("libx264", 30, {"preset": "veryfast", "bf": "0"})
        video.height, video.width = (max(2, size // 2 * 2) for size in first.pixels.shape[:2])
        video.codec_context.time_base = _MILLISECOND
        streams: dict[type, Any] = {av.VideoFrame: video}
        if sound is not None:
            streams[av.AudioFrame] = output.add_stream("aac", RATE, layout="mono")
        timed = _video_frames(chain([first], frames)), _sound_frames(sound or ())
        for frame in heapq.merge(*timed, key=lambda frame: frame.time):
            output.mux(streams[type(frame)].encode(frame))
        for stream in streams.values():
            output.mux(stream.encode(None))


def _video_frames(frames: Iterable[Frame]) -> Iterator[Any]:
    stamp = -1
    for frame in frames:
        picture = av.VideoFrame.from_ndarray(frame.pixels, "rgb24")
        picture.pts = stamp = max(stamp + 1, round(frame.time_s * 1000))
        picture.time_base = _MILLISECOND
        yield picture


def _sound_frames(chunks: Iterable[np.ndarray]) -> Iterator[Any]:
    stamp = 0
    for chunk in chunks:
        frame = av.AudioFrame.from_ndarray(chunk.astype(np.float32)[None], "flt", "mono")
        frame.sample_rate, frame.pts, frame.time_base = RATE, stamp, Fraction(1, RATE)
        stamp += len(chunk)
        yield frame
