"""A file's sound as mono 16 kHz samples."""

import heapq
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import av
import numpy as np
from scipy.ndimage import maximum_filter1d

from core.errors import InputError
from core.media.container import WHOLE, Span, Track, damaged, open_media, picture_streams
from core.media.stream import RATE, Gap, Sound, SoundBuffer

MOST_TRACKS = 8
_WILD = 2.0, 1e6  # Samples under the first are always kept, and those over the second never.
_RINGING = 97  # The resampler spreads one wild sample over fewer than this.


class SoundTrack(Track):
    """One sound track, a chunk at a time, so that memory does not grow with its length."""

    sense = "sound"

    def items(self, chunk_s: float = 1) -> Iterator[Sound | Gap]:
        time_s = self._span_s[0]
        for item in self._chunks(Resampler(chunk_s)):
            timed = item if isinstance(item, Gap) else Sound(time_s, item, self._number)
            time_s = timed.end_s
            yield timed

    def _chunks(self, resampler: "Resampler") -> Iterator[np.ndarray | Gap]:
        with open_media(self.path) as container:
            for item in self._decoded(container, container.streams.audio[self._number]):
                if isinstance(item, Gap):
                    yield from resampler.finish()
                    yield item
                    continue
                _, frame = item
                self.position_s += frame.samples / frame.sample_rate
                yield from resampler.feed(frame)
                self._is_damaged |= resampler.has_lost_sound()
        yield from resampler.finish()
        self._is_damaged |= resampler.has_lost_sound()
        yield self._last_gap()


def sound_tracks(path: str | PathLike[str], span_s: Span = WHOLE) -> list[SoundTrack]:
    with open_media(path := Path(path)) as container:
        if count := len(container.streams.audio):
            return [SoundTrack(path, span_s, number) for number in range(min(count, MOST_TRACKS))]
        if not picture_streams(container):
            raise damaged(path)
    raise InputError(f"{path.name} has no sound track. Choose a recording with sound.")


def mixed_sound(path: str | PathLike[str], span_s: Span = WHOLE) -> Iterator[np.ndarray]:
    """The mean of all the tracks, to play or to draw. An analysis hears each track alone."""
    tracks, held = sound_tracks(path, span_s), SoundBuffer(2)
    done_s = end_s = span_s[0]
    for item in heapq.merge(*(track.items() for track in tracks), key=lambda item: item.start_s):
        if isinstance(item, Sound):
            while done_s + 1 <= item.start_s:
                yield held.samples(done_s, done_s := done_s + 1) / len(tracks)
            held.add(item.start_s, item)
            end_s = max(end_s, item.end_s)
    if end_s > done_s:
        yield held.samples(done_s, end_s) / len(tracks)


def read_sound(path: str | PathLike[str], span_s: Span = WHOLE) -> np.ndarray:
    """A short file's whole sound, or a part of any. A part past its end is a brief silence."""
    chunks = list(mixed_sound(path, span_s))
    if not chunks and span_s == WHOLE:
        raise damaged(Path(path))
    return np.concatenate(chunks or [np.zeros(RATE // 10, np.float32)])


class Resampler:
    """One stream's decoded sound as mono 16 kHz chunks."""

    def __init__(self, chunk_s: float) -> None:
        self._size = round(chunk_s * RATE)
        self._format: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None
        self._silenced = 0

    def feed(self, frame: av.AudioFrame) -> Iterator[np.ndarray]:
        # FFmpeg's resampler takes one format, and a broadcast stream may change it midway.
        if (now := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._format:
            yield from self.finish()
            self._format = now
            self._resampler = av.AudioResampler("flt", rate=RATE, frame_size=self._size)
        assert self._resampler
        frame.pts = None
        yield from map(self._mono, self._resampler.resample(frame))

    def finish(self) -> Iterator[np.ndarray]:
        resampler, self._resampler, self._format = self._resampler, None, None
        return map(self._mono, resampler.resample(None) if resampler else ())

    def has_lost_sound(self) -> bool:
        """Whether more than a click was silenced since this was last asked."""
        silenced, self._silenced = self._silenced, 0
        return silenced > RATE // 10

    def _mono(self, frame: av.AudioFrame) -> np.ndarray:
        """Mix the channels, turning over any that would cancel the loudest one."""
        channels = np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1)
        if not np.abs(channels).max() <= _WILD[0]:  # NaN fails the comparison too.
            channels = self._repaired(channels)
        if channels.shape[1] == 1:
            return channels[:, 0]
        products = channels.T @ channels
        energy = products.diagonal()
        loudest = energy.argmax()
        opposed = products[loudest] < -0.5 * np.sqrt(energy) * np.sqrt(energy[loudest])
        return channels @ np.where(opposed, -1, 1).astype(np.float32) / channels.shape[1]

    def _repaired(self, channels: np.ndarray) -> np.ndarray:
        """Zero the samples that are far above the rest, or levelling would silence the rest."""
        sizes = np.nan_to_num(np.abs(channels).max(axis=1), nan=np.inf)
        usual = np.quantile(np.where(sizes < _WILD[1], sizes, 0), 0.98)
        wild = maximum_filter1d(sizes > np.clip(20 * usual, *_WILD), _RINGING)
        self._silenced += int(wild.sum())
        return np.where(wild[:, None], 0, channels)
