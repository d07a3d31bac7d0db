"""The violence check on one stream."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from core.alerts.policy import violence_threshold
from core.alerts.signals import finding_signal
from core.alerts.tracker import EventTracker
from core.events.event import Event
from core.media.stream import Gap, Sound, TimedBuffer
from core.models.catalogue import MPNET, WHISPER
from core.models.runtime import Runtime
from core.perception.sound.windows import EDGE_S, SoundPerception, SoundWindow
from core.perception.stream import Stream
from core.violence.fusion import ViolenceScorer
from core.violence.result import ViolenceResult, Window, check_threshold, decide, violence_policy

_LIVE_S = 24  # The windows that end within this time hold the last half minute.


class ViolenceStream(Stream[ViolenceResult | None]):
    """The result is None until there is a window. Live, it is on the last half minute."""

    def __init__(
        self,
        runtime: Runtime,
        threshold: float | None = None,
        sensitivity: str | None = None,
        live: bool = False,
        on_event: Callable[[Event], object] = lambda event: None,
    ) -> None:
        super().__init__(_LIVE_S if live else math.inf)
        self._runtime, self._on_event = runtime, on_event
        self._scorer = runtime.shared(ViolenceScorer)
        default = violence_threshold(runtime.settings, sensitivity)
        self._threshold = check_threshold(default if threshold is None else threshold)
        self._sound = SoundPerception(runtime, self.stopwatch, None, live=live, batched=not live)
        self._windows: TimedBuffer[Window] = TimedBuffer(self.keep_s)
        # One provisional window until a regular one catches up: the last to alert, or to be calm.
        self._early: list[Window] = []
        self._policy, self._tracker = violence_policy(self._threshold), EventTracker()

    @property
    def events(self) -> list[Event]:
        """Those that are going on."""
        return self._tracker.ongoing

    def result(self) -> ViolenceResult | None:
        if not (windows := [*self._windows.between(), *self._early]):
            return None
        encoder = self._sound.encoder
        models = [str(WHISPER), "silero-vad", str(MPNET), self._runtime.describe("violence")]
        models += ["google"] if encoder.used_google else []
        return decide(windows, self._threshold, self.log.coverage(), encoder.notices, models)

    def _hear(self, item: Sound | Gap) -> None:
        self._take(self._sound.feed(item))

    def _flush(self) -> None:
        self._take(self._sound.finish())

    def _take(self, windows: Iterable[SoundWindow]) -> None:
        for heard in windows:
            window = self._scorer.score(heard)
            decisions = self._policy.decide(list(map(finding_signal, window.findings)))
            if not heard.excerpt.provisional:
                self._windows.add(window.end_s, window)
                judged_s = math.inf if heard.excerpt.is_last else window.end_s - EDGE_S
                self._early = [w for w in self._early if w.flagged and w.evidence_s[1] > judged_s]
            elif any(each.supports for each in decisions):
                self._early = [replace(window, flagged=True)]
            elif window.probability < self._threshold and not any(w.flagged for w in self._early):
                self._early = [window]
            for event in self._tracker.update(window.end_s, decisions):
                if event.ongoing:
                    self._on_event(event)
