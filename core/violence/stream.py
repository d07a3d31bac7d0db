"""The violence check on one stream."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from core.alerts.policy import AlertPolicy, rules_for
from core.alerts.signals import Signal, violence_signal
from core.alerts.tracker import EventTracker
from core.events.event import Event
from core.media.stream import Gap, Sound, TimedBuffer
from core.models.catalogue import MPNET, WHISPER
from core.models.runtime import Runtime
from core.perception.sound.windows import SoundPerception, SoundWindow
from core.perception.stream import Stream
from core.perception.ticks import Window
from core.violence.fusion import ViolenceScorer
from core.violence.result import ViolenceResult, check_threshold, decide

_LIVE_S = 24  # The windows that end within this time hold the last half minute.


class ViolenceStream(Stream[ViolenceResult | None]):
    """The result is None until there is a window. Live, it is on the last half minute."""

    def __init__(
        self,
        runtime: Runtime,
        threshold: float | None = None,
        live: bool = False,
        on_event: Callable[[Event], object] = lambda event: None,
    ) -> None:
        super().__init__(_LIVE_S if live else math.inf)
        self._runtime, self._on_event = runtime, on_event
        default, score = runtime.settings.violence_threshold, runtime.shared(ViolenceScorer).score
        self._threshold = threshold = check_threshold(default if threshold is None else threshold)
        self._sound = SoundPerception(
            runtime, self.stopwatch, None, score, live=live, batched=not live
        )
        self._windows: TimedBuffer[Window] = TimedBuffer(self.keep_s)
        self._early: list[Window] = []  # The latest provisional one, until a regular one comes.
        self._policy, self._tracker = AlertPolicy(rules_for(["room"], threshold)), EventTracker()
        self._signals: TimedBuffer[Signal] = TimedBuffer(_LIVE_S)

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
        for window in filter(None, (each.violence for each in windows)):
            if not window.provisional:
                self._windows.add(window.end_s, window)
            self._early = [window] if window.provisional else []
            signal = replace(violence_signal(window), final=not window.provisional)
            decisions = self._policy.decide([signal], self._signals.between())
            self._signals.add(window.end_s, signal)
            for event in self._tracker.update(window.end_s, decisions):
                if event.ongoing:
                    self._on_event(event)
