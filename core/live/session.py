"""Between capture and analysis: buffers, a clock, and a worker for each sense."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

import numpy as np

from core.errors import HearsightError
from core.media.pictures import Frame
from core.media.sound import RATE

log = logging.getLogger(__name__)
_STALLED_S = 2.0  # After this long without input, a sense is no longer waited for.
_MOST_SOUND_S = 120  # Past this backlog, whoever adds sound has to wait.
_BEHIND_S = 3.0  # With more sound waiting than this, pictures give way.
_LONGEST_REST_S = 1.5
_RATE_OVER_S = 3.0


class LiveAnalysis:
    """What a session feeds. The picture's methods and the sound's are called on two threads."""

    def see(self, frame: Frame) -> None:
        """Frames come in order, but a busy machine skips some."""

    def lose_picture(self, now_s: float) -> None:
        """Called again and again while no frame comes."""

    def begin_sound(self, at_s: float) -> None:
        """What follows does not continue what was heard before."""

    def hear(self, samples: np.ndarray) -> None:
        """All the sound comes, in larger chunks on a busy machine."""

    def end_sound(self) -> None:
        """No more is expected for now."""

    def finish(self) -> None:
        """Nothing is called after this."""


@dataclass(frozen=True)
class Load:
    frames_per_s: float
    picture_delay_s: float  # From a frame's arrival to the end of its analysis.
    sound_delay_s: float  # How much sound waits to be heard.
    dropped_frames: int
    received_s: float  # Of sound.
    heard_s: float


class Session:
    """`put_frame` and `put_sound` only buffer. A stale frame is dropped; sound never is."""

    def __init__(self, analysis: LiveAnalysis) -> None:
        self.analysis = analysis
        self.failure: str | None = None
        self._changed = threading.Condition()
        self._closing = False
        self._origin: float | None = None
        self._frame: tuple[float, Callable[[], np.ndarray]] | None = None
        self._sound: deque[tuple[float | None, np.ndarray]] = deque()  # With a new start, if any.
        self._sound_end_s: float | None = None
        self._received = self._heard = self._dropped = 0
        self._picture_delay_s = 0.0
        self._seen_at: deque[float] = deque(maxlen=100)
        self._workers = [
            threading.Thread(target=self._work, args=(loop,), daemon=True, name="hearsight-live")
            for loop in (self._watch, self._listen)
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
            recent = sum(monotonic() - at < _RATE_OVER_S for at in self._seen_at)
            return Load(
                recent / _RATE_OVER_S,
                self._picture_delay_s,
                (self._received - self._heard) / RATE,
                self._dropped,
                self._received / RATE,
                self._heard / RATE,
            )

    def put_frame(self, pixels: Callable[[], np.ndarray]) -> None:
        """`pixels` gives the RGB picture. It is not called for a frame that is dropped."""
        with self._changed:
            self._dropped += self._frame is not None
            self._frame = self.now_s, pixels
            self._changed.notify_all()

    def put_sound(self, samples: np.ndarray) -> None:
        """Mono, at 16 kHz. Samples are counted, and the clock is kept in step with them."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._closing or self._received - self._heard < _MOST_SOUND_S * RATE
            )
            length_s, begin_s = len(samples) / RATE, None
            if self._sound_end_s is None or self.now_s - self._sound_end_s > length_s + _STALLED_S:
                begin_s = self._sound_end_s = max(0, self.now_s - length_s)
            self._sound_end_s += length_s
            self._origin = (self._origin or 0) - max(0, self._sound_end_s - self.now_s)
            self._sound.append((begin_s, samples))
            self._received += len(samples)
            self._changed.notify_all()

    def close(self) -> None:
        """Analyse what is buffered, and finish."""
        self._stop()
        for worker in self._workers:
            worker.join()
        self.analysis.finish()

    def _stop(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def _work(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception as error:  # A worker that died quietly would look like a quiet room.
            if not isinstance(error, HearsightError):
                log.exception("Live analysis failed")
            self.failure = (
                str(error) if isinstance(error, HearsightError) else "The analysis failed."
            )
            self._stop()

    def _watch(self) -> None:
        while not self._closing:
            with self._changed:
                if self._received - self._heard > _BEHIND_S * RATE:
                    self._changed.wait_for(lambda: self._closing, 0.3)
                self._changed.wait_for(lambda: self._frame or self._closing, _STALLED_S / 2)
                waiting, self._frame = self._frame, None
            if waiting:
                time_s, pixels = waiting
                self.analysis.see(Frame(time_s, pixels()))
                with self._changed:
                    self._picture_delay_s = self.now_s - time_s
                    self._seen_at.append(monotonic())
            elif self._origin:
                self.analysis.lose_picture(self.now_s)

    def _listen(self) -> None:
        while self._sound or not self._closing:
            with self._changed:
                if not self._changed.wait_for(lambda: self._sound or self._closing, _STALLED_S):
                    self._sound_end_s = None
                begin_s = self._sound[0][0] if self._sound else None
                chunks: list[np.ndarray] = []
                while self._sound and (not chunks or self._sound[0][0] is None):
                    chunks.append(self._sound.popleft()[1])
            if begin_s is not None or not chunks:
                self.analysis.end_sound()
            if begin_s is not None:
                self.analysis.begin_sound(begin_s)
            if chunks:
                started, samples = monotonic(), np.concatenate(chunks)
                self.analysis.hear(samples)
                with self._changed:
                    self._heard += len(samples)
                    self._changed.notify_all()
                    # Resting for as long as the work took gathers more sound into each window.
                    rest_s = min(monotonic() - started, _LONGEST_REST_S)
                    self._changed.wait_for(lambda: self._closing, rest_s)
        self.analysis.end_sound()
