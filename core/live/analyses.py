"""The violence check and the scene, live. Each keeps a `result` on the last few seconds."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from core.events.event import Event
from core.live.session import LiveAnalysis
from core.media.pictures import Frame
from core.media.sound import RATE
from core.media.windows import Excerpt
from core.models.transcripts import join_transcripts
from core.scene.classifier import SceneReader
from core.scene.reading import STEP_S, Observer
from core.scene.result import SceneResult
from core.scene.timeline import Opinion
from core.violence.analyser import HOP_S, Scorer, ViolenceAnalyser
from core.violence.result import ViolenceResult, Window
from core.violence.verdict import check_threshold, decide

RECENT_S = 6
_VERDICT_HOPS = 5
_SCENE_STEPS = 3


class Listens(LiveAnalysis):
    """Keeps the last of the sound, to draw."""

    recent = np.zeros(0, np.float32)

    def hear(self, samples: np.ndarray) -> None:
        self.recent = np.concatenate([self.recent, samples])[-RECENT_S * RATE :]


class LiveViolence(Listens):
    def __init__(
        self, scorer: Scorer, threshold: float, announce: Callable[[Event], object]
    ) -> None:
        self._announce = announce
        self.result: ViolenceResult | None = None
        self._analyser = ViolenceAnalyser(scorer, live=True)
        self._threshold = check_threshold(threshold)
        # Per hop, the likeliest window and the last: a file has one window per hop too.
        self._hops: deque[tuple[Window, Window]] = deque(maxlen=_VERDICT_HOPS)

    def begin_sound(self, at_s: float) -> None:
        self._analyser.windower.restart(at_s)

    def hear(self, samples: np.ndarray) -> None:
        super().hear(samples)
        self._take(self._analyser.windower.feed(samples))

    def end_sound(self) -> None:
        self._take(self._analyser.windower.finish())

    def _take(self, excerpts: Iterable[Excerpt]) -> None:
        for window in self._analyser.score(excerpts):
            peak = window
            if self._hops and self._hops[-1][1].end_s // HOP_S == window.end_s // HOP_S:
                peak = max(self._hops.pop()[0], window, key=lambda each: each.probability)
            self._hops.append((peak, window))
            peaks, lasts = zip(*self._hops, strict=True)
            result = decide(peaks, self._threshold, notices=self._analyser.listener.notices)
            if result.violent and not (self.result and self.result.violent):
                span_s = window.evidence_s
                self._announce(
                    Event("violence", "critical", *span_s, result.probability, result.reason)
                )
            self.result = replace(result, transcript=join_transcripts(lasts))


class LiveScene(Listens):
    def __init__(self, reader: SceneReader) -> None:
        self.result: SceneResult | None = None
        self._reader = reader
        self._observer = Observer(reader.recipe, live=True)
        self._seen: tuple[Opinion, ...] = ()
        self._heard: tuple[Opinion, ...] = ()
        self._waiting: list[np.ndarray] = []

    def see(self, frame: Frame) -> None:
        if not self._seen or frame.time_s - self._seen[-1].time_s >= STEP_S / 2:
            opinion = self._reader.opinion(self._observer.see(frame))
            self._seen = (*self._seen, opinion)[-_SCENE_STEPS:]
            self._conclude()

    def begin_sound(self, at_s: float) -> None:
        self._observer.windower.restart(at_s)

    def hear(self, samples: np.ndarray) -> None:
        super().hear(samples)
        self._waiting.append(samples)
        if sum(map(len, self._waiting)) >= STEP_S * RATE:
            chunk, self._waiting = np.concatenate(self._waiting), []
            if heard := tuple(map(self._reader.opinion, self._observer.hear(chunk))):
                self._heard = heard
                self._conclude()

    def _conclude(self) -> None:
        """The latest opinions, laid out as a short clip."""
        steps = max(1, len(self._seen))
        opinions = [replace(each, time_s=step * STEP_S) for step, each in enumerate(self._seen)]
        opinions += [
            replace(each, time_s=(step + 0.5) * STEP_S)
            for step in range(steps)
            for each in self._heard
        ]
        self.result = self._reader.result(opinions, steps * STEP_S)
