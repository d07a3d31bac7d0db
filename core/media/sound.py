"""A file's sound track as mono 16 kHz samples."""

from collections.abc import Iterator
from itertools import chain
from os import PathLike

import av
import numpy as np
from av.container import InputContainer

from core.errors import InputError
from core.media.container import WHOLE, Span, Track, damaged, open_media, picture_stream

RATE = 16_000
# A shorter jump in the timestamps is jitter, and a longer one a reset of the recorder's clock.
_GAP_S = (0.25, 3600.0)


class SoundTrack(Track):
    """Yields a file's sound a chunk at a time, so memory does not grow with its length."""

    def __init__(
        self, path: str | PathLike[str], span_s: Span = WHOLE, *, chunk_s: float = 1
    ) -> None:
        super().__init__(path, span_s)
        self._chunk_s = chunk_s

    def __iter__(self) -> Iterator[np.ndarray]:
        with open_media(self.path) as container:
            if not container.streams.audio:
                if picture_stream(container) is None:
                    raise damaged(self.path)
                raise InputError(
                    f"{self.path.name} has no sound track. Choose a recording with sound."
                )
            mixer = Mixer(self._chunk_s)
            for frame in chain(self._frames(container), [None]):
                for chunk in mixer.feed(frame) if frame else mixer.finish():
                    self.position_s += len(chunk) / RATE
                    yield chunk
        if not self.position_s and self._span_s == WHOLE:
            if self.notices:
                raise damaged(self.path)
            raise InputError(f"{self.path.name} has an empty sound track. Record it again.")

    def _frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        """Decode what can be decoded, and fill gaps with silence so that times match a player's."""
        (first_s, last_s), due_s = self._span_s, self._span_s[0]
        for stated_s, frame in self._decoded(container, container.streams.audio[0]):
            time_s = due_s if stated_s is None else stated_s
            if time_s >= last_s:
                return
            if first_s and time_s < first_s:
                continue
            if _GAP_S[0] < time_s - due_s < _GAP_S[1]:
                yield from _silence(frame, time_s - due_s)
            due_s = time_s + frame.samples / frame.sample_rate
            yield frame


def read_sound(path: str | PathLike[str], span_s: Span = WHOLE) -> np.ndarray:
    """A short file's whole sound track, or a part of any. Past its end there is a brief silence."""
    return np.concatenate(list(SoundTrack(path, span_s)) or [np.zeros(RATE // 10, np.float32)])


class Mixer:
    """One stream's decoded sound as mono 16 kHz chunks."""

    def __init__(self, chunk_s: float) -> None:
        self._size = round(chunk_s * RATE)
        self._format: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None

    def feed(self, frame: av.AudioFrame) -> Iterator[np.ndarray]:
        # A resampler takes one format, and a broadcast stream may change it midway.
        if (now := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._format:
            yield from self.finish()
            self._format = now
            self._resampler = av.AudioResampler("flt", rate=RATE, frame_size=self._size)
        assert self._resampler
        frame.pts = None
        yield from map(_mono, self._resampler.resample(frame))

    def finish(self) -> Iterator[np.ndarray]:
        return map(_mono, self._resampler.resample(None) if self._resampler else ())


def _silence(like: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    rate = like.sample_rate
    for missing in range(round(seconds * rate), 0, -rate):
        frame = av.AudioFrame(like.format, like.layout, min(missing, rate))
        frame.sample_rate = rate
        zero = b"\x80" if like.format.name.startswith("u8") else b"\0"
        for plane in frame.planes:
            plane.update(zero * plane.buffer_size)
        yield frame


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
