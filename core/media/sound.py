"""A file's sound track as mono 16 kHz samples."""

from collections.abc import Iterator
from itertools import groupby
from os import PathLike

import av
import numpy as np
from av.container import InputContainer

from core.errors import InputError
from core.media.container import Track, damaged, open_media, picture_stream

RATE = 16_000
# A shorter jump in the timestamps is jitter, and a longer one a reset of the recorder's clock.
_GAP_S = (0.25, 3600.0)


class SoundTrack(Track):
    """Yields a file's sound about a second at a time, so memory does not grow with its length."""

    def __iter__(self) -> Iterator[np.ndarray]:
        with open_media(self.path) as container:
            if not container.streams.audio:
                if picture_stream(container) is None:
                    raise damaged(self.path)
                raise InputError(
                    f"{self.path.name} has no sound track. Choose a recording with sound."
                )
            # A resampler takes one format, and a broadcast stream may change it midway.
            for _, frames in groupby(self._frames(container), _format):
                for chunk in _resample(frames):
                    self.position_s += len(chunk) / RATE
                    yield chunk
        if not self.position_s:
            if self.notices:
                raise damaged(self.path)
            raise InputError(f"{self.path.name} has an empty sound track. Record it again.")

    def _frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        """Decode what can be decoded, and fill gaps with silence so that times match a player's."""
        due_s = (container.start_time or 0) / av.time_base
        for frame in self._decoded(container, container.streams.audio[0]):
            if frame.time is not None:
                if _GAP_S[0] < frame.time - due_s < _GAP_S[1]:
                    yield from _silence(frame, frame.time - due_s)
                due_s = frame.time + frame.samples / frame.sample_rate
            yield frame


def read_sound(path: str | PathLike[str]) -> np.ndarray:
    """A short file's whole sound track."""
    return np.concatenate(list(SoundTrack(path)))


def _format(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _silence(like: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    rate = like.sample_rate
    for missing in range(round(seconds * rate), 0, -rate):
        frame = av.AudioFrame(like.format, like.layout, min(missing, rate))
        frame.sample_rate = rate
        zero = b"\x80" if like.format.name.startswith("u8") else b"\0"
        for plane in frame.planes:
            plane.update(zero * plane.buffer_size)
        yield frame


def _resample(frames: Iterator[av.AudioFrame]) -> Iterator[np.ndarray]:
    resampler = av.AudioResampler("flt", rate=RATE, frame_size=RATE)
    for frame in frames:
        frame.pts = None
        yield from map(_mono, resampler.resample(frame))
    yield from map(_mono, resampler.resample(None))


def _mono(frame: av.AudioFrame) -> np.ndarray:
    """Mix the channels, turning over any that would cancel the loudest one."""
    interleaved = np.asarray(frame.to_ndarray(), np.float32)
    channels = np.nan_to_num(interleaved.reshape(frame.samples, -1), posinf=0, neginf=0)
    if channels.shape[1] == 1:
        return channels[:, 0]
    products = channels.T @ channels
    energy = products.diagonal()
    loudest = energy.argmax()
    opposed = products[loudest] < -0.5 * np.sqrt(energy) * np.sqrt(energy[loudest])
    return channels @ np.where(opposed, -1, 1).astype(np.float32) / channels.shape[1]
