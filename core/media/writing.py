"""Encoding sound."""

from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from core.media.sound import RATE


def write_sound(
    target: Path | BinaryIO,
    samples: np.ndarray,
    *,
    container: str = "ogg",
    codec: str = "libopus",
    bit_rate: int = 24_000,
) -> None:
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], "flt", "mono")
    frame.sample_rate = RATE
    with av.open(target, "w", container) as output:
        stream = output.add_stream(codec, RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
