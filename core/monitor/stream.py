"""The monitor on one stream: ticks become signals, then decisions, then events."""

from dataclasses import dataclass, field, replace

from core.alerts.policy import (
    AlertPolicy,
    Decision,
    SignalHistory,
    check_sensitivity,
    rules_for,
    violence_threshold,
)
from core.alerts.signals import signals_of
from core.alerts.tracker import EventTracker
from core.errors import InputError
from core.events.event import Cause, Event
from core.media.recording import Contents
from core.media.stream import TimedBuffer
from core.models.catalogue import DINO, WHISPER
from core.models.detectors import Yolo
from core.models.members import MEMBERS
from core.models.runtime import Runtime
from core.monitor.anomaly.detector import AnomalyDetector, combine
from core.monitor.anomaly.profile import Profile, Scores
from core.monitor.causes import CauseEstimator, CrossModalFusion, Explanation
from core.monitor.result import Moment, MonitorResult, verdict_on
from core.perception.perception import Perception
from core.perception.picture.zones import Zones
from core.perception.presets import Preset
from core.perception.sound.words import join_transcripts
from core.perception.ticks import Tick, Transcript
from core.taxonomy import MODES

_LIVE_EVENTS = 20


@dataclass(frozen=True)
class MonitorOptions:
    preset: Preset
    mode: str = "room"
    profile: Profile | None = None
    zones: Zones = field(default_factory=Zones)
    camera: bool = False  # Whether the source itself can be lost or freeze.
    sensitivity: str | None = None  # In place of the settings'.

    def __post_init__(self) -> None:
        check_sensitivity(self.sensitivity or "normal")
        if self.mode not in MODES:
            raise InputError(f"There is no mode called {self.mode!r}. Choose {' or '.join(MODES)}.")


class MonitorStream(Perception):
    """Without a file's `contents` it is live, and its result is on the last minute."""

    def __init__(
        self, runtime: Runtime, options: MonitorOptions, contents: Contents | None = None
    ) -> None:
        self._is_photo = bool(contents and contents.photo)
        preset = options.preset.for_photo() if self._is_photo else options.preset
        super().__init__(runtime, preset, options.zones, contents, None, words=True)
        settings, profile = runtime.settings, options.profile
        self.options, self._runtime = options, runtime
        self.timeline: TimedBuffer[Moment] = TimedBuffer(self.keep_s)
        self.transcripts: TimedBuffer[Transcript] = TimedBuffer(0 if self._is_live else self.keep_s)
        self._weights = settings.weights.model_dump()
        self._anomalies = AnomalyDetector(profile, self._weights)
        self._causes = CauseEstimator(runtime.shared(CrossModalFusion), preset.fusion)
        self._sensitivity = options.sensitivity or settings.sensitivity
        violence = violence_threshold(settings, options.sensitivity)
        self._policy = AlertPolicy(
            rules_for([options.mode], self._sensitivity, violence, camera=options.camera),
            profile.senses if profile else (),
            profile.expected if profile else (),
        )
        self._signals = SignalHistory()
        self._tracker = EventTracker()
        self._events: dict[int, Event] = {}

    @property
    def events(self) -> list[Event]:
        """In order of their start. Live, only the latest few."""
        events = self._events | {event.number: event for event in self._tracker.ongoing}
        return sorted(events.values(), key=lambda event: (event.start_s, event.label))

    @property
    def notices(self) -> list[str]:
        coverage = self.log.coverage()
        notices = [*coverage.notices, *self.sound.encoder.notices]
        senses = [sense for sense in ("picture", "sound") if getattr(coverage, sense)]
        unknown = [sense for sense in senses if sense not in self._policy.learned]
        if unknown and not self._is_photo:
            notices.append(
                f"No profile says what is normal for the {' and the '.join(unknown)}, so the "
                "monitor adapts as it watches. Known hazards are reported from the start."
            )
        return notices

    def result(self) -> MonitorResult:
        options, coverage, duration_s = self.options, self.log.coverage(), self.log.duration_s
        events = [replace(e, end_s=min(e.end_s, round(duration_s, 2))) for e in self.events]
        timeline, picture, (models, missing) = self.timeline.between(), self.picture, self._models()
        lacking = f"Analysed without {', '.join(missing)}, which could not be loaded."
        return MonitorResult(
            *verdict_on(events, coverage, timed=not self._is_photo),
            events=tuple(events),
            mode=options.mode,
            sensitivity=self._sensitivity,
            normal=options.profile.name if options.profile else None,
            zones=options.zones.all,
            preset=options.preset.name,
            duration_s=duration_s,
            timeline=tuple(timeline),
            tracks=picture.tracker.tracks(shortest_s=options.preset.detect_s) if picture else (),
            sounds=_loudest_tags(timeline),
            transcript=join_transcripts(self.transcripts.between()),
            seconds=dict(self.stopwatch.seconds),
            notices=(*self.notices, *([lacking] if missing else [])),
            models=(*models, self._runtime.describe("monitor")),
            missing_models=tuple(missing),
            coverage=coverage,
        )

    def _models(self) -> tuple[list[str], list[str]]:
        """Those in use, and the titles of members that could not be loaded."""
        used, missing = [], []
        if self.picture:
            used += [*(each.network.source for each in self.picture.detectors), DINO]
            missing += [] if isinstance(self.picture.detectors[0], Yolo) else ["yolo"]
        if self.tagger:
            used += [WHISPER, *(member.source for member in self.tagger.members.values())]
            missing += self.tagger.missing
        return list(map(str, used)), [MEMBERS[name].title for name in missing]

    def _on_tick(self, tick: Tick) -> None:
        for transcript in tick.transcripts:
            self.transcripts.add(tick.start_s, transcript)
        with self.stopwatch("cross-modal fusion"):
            why = self._causes.explain(tick) if tick.picture or tick.sound else Explanation()
        with self.stopwatch("anomaly methods"):
            methods = self._anomalies.scores(tick)
            signals = [*signals_of(tick), *self._anomalies.signals(tick, methods)]
            signals += why.signals(tick.start_s)
            decisions = self._policy.decide(signals, self._signals.between())
            self._signals.remember(tick.start_s, signals)
            known = [d.event.score for d in decisions if d.event.is_alert and not d.rule.anomaly]
            methods["known_events"] = worst = max(known, default=0.0)
            if worst < 0.5:  # What is known to be wrong must never become normal.
                self._anomalies.learn(tick)
        supported = [self._explained(d, methods, why.cause) for d in decisions if d.supports]
        for event in self._tracker.update(tick.start_s, supported):
            self._report(event)
        if tick.picture or tick.sound:
            self.timeline.add(tick.start_s, self._moment(tick, methods, why))

    def _explained(self, decision: Decision, methods: Scores, cause: Cause | None) -> Decision:
        shares = dict(decision.signal.context)
        if not decision.rule.anomaly:
            _, shares = combine(methods | {"known_events": decision.event.score}, self._weights)
        return replace(decision, event=replace(decision.event, shares=shares, cause=cause))

    def _moment(self, tick: Tick, methods: Scores, why: Explanation) -> Moment:
        return Moment(
            tick.picture.time_s if tick.picture else tick.start_s,
            tick.picture.seen if tick.picture else None,
            tick.sound.heard if tick.sound else None,
            round(combine(methods, self._weights)[0], 6),
            {name: score and round(score, 6) for name, score in methods.items()},
            why.cause,
            why.moving,
        )

    def _flush(self) -> None:
        super()._flush()
        for event in self._tracker.finish(self.log.duration_s):
            self._report(event)

    def _report(self, event: Event) -> None:
        """An event that began, rose or ended."""
        self._events[event.number] = event
        if self._is_live and len(self._events) > _LIVE_EVENTS:
            del self._events[next(iter(self._events))]


def _loudest_tags(timeline: list[Moment]) -> dict[str, float]:
    heard = [pair for moment in timeline if moment.heard for pair in moment.heard.tags.items()]
    best = dict(sorted(heard, key=lambda pair: pair[1]))
    return {tag: best[tag] for tag in sorted(best, key=lambda tag: -best[tag]) if best[tag] >= 0.5}
