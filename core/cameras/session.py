"""Between capture and analysis: buffers, a clock, and a worker for each sense."""

import io
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from time import monotonic
from typing import Any

import av
import numpy as np

from core.errors import HearsightError, InputError
from core.features.spectra import mel_overview
from core.media.pictures import photo_size, read_photo
from core.media.sound import Resampler
from core.media.stream import RATE, Frame, Gap, Sound, SoundBuffer, TimedBuffer
from core.perception.stream import Stream

log = logging.getLogger(__name__)
CHUNK_S = 0.1
_POLL_S = 0.5
_STALLED_S = 2.0  # After this long without input, a track has a gap.
_MOST_SOUND_S = 120  # Past this backlog, whoever adds sound has to wait.
_BEHIND_S = 3.0  # With more sound waiting than this, pictures give way.
_LONGEST_REST_S = 1.5
_RATE_OVER_S = 3.0
_RECENT_S = 6
_LONGEST_SIDE = 1920


@dataclass(frozen=True)
class Load:
    frames_per_s: float
    picture_delay_s: float  # From a frame's arrival to the end of its analysis.
    sound_delay_s: float  # How much sound waits to be heard.
    dropped_frames: int
    received_s: float  # Of sound.
    heard_s: float


class LiveSession:
    """Feeds a stream as input arrives. A stale frame is dropped; sound never is, but may wait."""

    def __init__(self, stream: Stream[Any]) -> None:
        self.stream: Any = stream
        self.failure: str | None = None
        # Whoever reads the source says here since when it is lost, or a sense is undecodable.
        self.lost_s: float | None = None
        self.undecodable_s: dict[str, float] = {}
        self._changed = threading.Condition()
        self._closing = False
        self._origin: float | None = None
        self._frame: tuple[float, Callable[[], np.ndarray]] | None = None
        self._sound: list[Sound | Gap] = []
        self._ends_s: dict[str, dict[int, float]] = {"picture": {}, "sound": {}}  # By track.
        self._received = self._heard = self._dropped = 0
        self._picture_delay_s = 0.0
        self._analysed_at: TimedBuffer[float] = TimedBuffer(_RATE_OVER_S)
        self._recent, self._resampler = SoundBuffer(_RECENT_S), Resampler(CHUNK_S)
        self._workers = [
            threading.Thread(target=self._work, args=(loop,), daemon=True, name="hearsight-live")
            for loop in (self._feed_frames, self._feed_sound)
        ]
        for worker in self._workers:
            worker.start()

    @property
    def now_s(self) -> float:
        """Since the first input, or the first time that it was asked for."""
        with self._changed:
            self._origin = self._origin or monotonic()
            return monotonic() - self._origin

    @property
    def load(self) -> Load:
        with self._changed:
            return Load(
                len(self._analysed_at.between(monotonic() - _RATE_OVER_S)) / _RATE_OVER_S,
                self._picture_delay_s,
                (self._received - self._heard) / RATE,
                self._dropped,
                self._received / RATE,
                self._heard / RATE,
            )

    def recent_sound(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The last six seconds, to draw: the samples and their mel spectrogram."""
        if (latest := self._recent.latest) is None:
            return None
        samples = self._recent.samples(latest.end_s - _RECENT_S, latest.end_s)
        return samples, mel_overview([samples], columns=300)

    def put_jpeg(self, data: bytes) -> None:
        self.put_frame(partial(_decoded, data))

    def put_pcm(self, data: bytes, rate: int) -> None:
        """Mono 16-bit samples."""
        frame = av.AudioFrame.from_ndarray(np.frombuffer(data, "<i2")[None], "s16", "mono")
        frame.sample_rate = rate
        for chunk in self._resampler.feed(frame):
            self.put_sound(chunk)

    def put_frame(self, pixels: Callable[[], np.ndarray]) -> None:
        """`pixels` gives the RGB picture. It is not called for a frame that is dropped."""
        with self._changed:
            self._dropped += self._frame is not None
            self._ends_s["picture"][0] = time_s = self.now_s
            self._frame = time_s, pixels
            self._changed.notify_all()

    def put_sound(self, samples: np.ndarray, track: int = 0) -> None:
        """Mono, at 16 kHz. Samples are counted, and the clock is kept in step with them."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._closing or self._received - self._heard < _MOST_SOUND_S * RATE
            )
            start_s = self._ends_s["sound"].get(track)
            if start_s is None or self.now_s - start_s > _STALLED_S:
                end_s, start_s = start_s, max(start_s or 0, self.now_s - len(samples) / RATE)
                if end_s is not None:
                    self._sound.append(Gap("sound", end_s, start_s, "missing", track))
            self._sound.append(sound := Sound(start_s, samples, track))
            self._recent.add(start_s, sound)
            self._ends_s["sound"][track] = sound.end_s
            self._origin = (self._origin or 0) - max(0, sound.end_s - self.now_s)
            self._received += len(samples)
            self._changed.notify_all()

    def close(self) -> Any:
        """Analyse the sound that is buffered, and return the stream's result."""
        self._stop()
        for worker in self._workers:
            worker.join()
        return self.stream.finish()

    def _stop(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def _work(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception as error:  # A worker that died quietly would look like a quiet room.
            if not (is_plain := isinstance(error, HearsightError)):
                log.exception("Live analysis failed")
            self.failure = str(error) if is_plain else "The analysis failed."
            self._stop()

    def _gaps(self, sense: str) -> Iterator[Gap]:
        """One for each track that has stalled, from its last input until now."""
        cause, since_s = "lost", self.lost_s
        if since_s is None:
            since_s = self.undecodable_s.get(sense)
            cause = "missing" if since_s is None else "undecodable"
        # A sense that never gave anything is only absent, unless the source says why.
        ends_s = self._ends_s[sense] or ({} if since_s is None else {0: since_s})
        hold_s = _STALLED_S if (sense, cause) == ("picture", "missing") else 0
        for track, end_s in ends_s.items():
            if self.now_s - end_s > _STALLED_S:
                yield Gap(sense, end_s + hold_s, self.now_s, cause, track)

    def _feed_frames(self) -> None:
        while not self._closing:
            with self._changed:
                if self._received - self._heard > _BEHIND_S * RATE:
                    self._changed.wait_for(lambda: self._closing, 0.3)
                self._changed.wait_for(lambda: self._frame or self._closing, _POLL_S)
                waiting, self._frame, gaps = self._frame, None, list(self._gaps("picture"))
            if waiting:
                time_s, pixels = waiting
                self.stream.feed(Frame(time_s, pixels()))
                self._picture_delay_s = self.now_s - time_s
                self._analysed_at.add(monotonic(), time_s)
            for gap in gaps:
                self.stream.feed(gap)

    def _feed_sound(self) -> None:
        while self._sound or not self._closing:
            with self._changed:
                self._changed.wait_for(lambda: self._sound or self._closing, _POLL_S)
                items, self._sound = [*self._sound, *self._gaps("sound")], []
            started = monotonic()
            for item in _joined(items):
                self.stream.feed(item)
                self._heard += len(item.samples) if isinstance(item, Sound) else 0
            with self._changed:
                self._changed.notify_all()
                # Resting for as long as the work took leaves time for the picture.
                rest_s = min(monotonic() - started, _LONGEST_REST_S)
                self._changed.wait_for(lambda: self._closing, rest_s)


def _joined(items: list[Sound | Gap]) -> Iterator[Sound | Gap]:
    """Sound that waited goes in as one chunk, so a busy machine takes fewer early looks."""
    by_track = sorted(items, key=lambda item: item.track)
    for (track, is_gap), run in groupby(by_track, lambda x: (x.track, isinstance(x, Gap))):
        parts: list[Any] = list(run)
        if is_gap:
            yield from parts
        else:
            yield Sound(parts[0].start_s, np.concatenate([each.samples for each in parts]), track)


def _decoded(data: bytes) -> np.ndarray:
    if max(photo_size(io.BytesIO(data)) or [0]) > _LONGEST_SIDE:
        raise InputError(f"A live frame may be at most {_LONGEST_SIDE} pixels either way.")
    return read_photo(io.BytesIO(data), longest=768)
