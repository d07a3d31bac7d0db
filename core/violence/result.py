"""The violence check's result, and how scored windows become one. No network runs here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from core.alerts.policy import AlertPolicy, rules_for
from core.alerts.signals import finding_signal, rescaled
from core.alerts.tracker import EventTracker
from core.errors import InputError
from core.media.stream import Excerpt
from core.models.speech import language_name
from core.perception.coverage import Coverage
from core.perception.sound.words import join_transcripts
from core.perception.ticks import FAINTEST, Finding, Transcript
from core.records import Record, clock
from core.taxonomy import RULES, SENSITIVITIES

# The findings that each deciding branch stands for.
BRANCHES = {
    "voice": ("shouting", "call_for_help"),
    "sound": ("scream", "gunshot", "explosion", "violent"),
    "language": ("spoken_threat",),
}
_SOUNDS = {  # In the words of their rules, such as "gunfire".
    name: RULES[name].reason.removeprefix("Heard ").removesuffix(".")
    for name in BRANCHES["voice"] + BRANCHES["sound"]
}
_VIOLENT = (*_SOUNDS, "spoken_threat")
_DOUBTFUL = SENSITIVITIES["high"]


@dataclass(frozen=True)
class Window(Record):
    """The evidence from one stretch of sound."""

    start_s: float
    end_s: float
    probability: float
    branches: dict[str, float | None]  # None where a branch had nothing to judge.
    transcript: str = ""  # In English. Empty when nobody speaks, or the words are unclear.
    language: str | None = None  # What was spoken; None when nobody speaks.
    threats: tuple[str, ...] = ()  # The sentences that read as a threat or a plea.
    sound: str | None = None  # The likeliest violent sound, however unlikely; None in silence.
    flagged: bool = False
    evidence_s: tuple[float, float] = (0, 0)  # When the likeliest evidence is heard.
    track: int = 0  # Each of a file's sound tracks has its own windows.
    findings: tuple[Finding, ...] = field(default=(), repr=False)

    @classmethod
    def of(
        cls,
        excerpt: Excerpt,
        findings: Sequence[Finding],
        branches: dict[str, float | None],
        transcript: str = "",
        language: str | None = None,
    ) -> Self:
        violent = sorted((f for f in findings if f.name in _VIOLENT), key=lambda f: -f.score)
        top = violent[0] if violent else Finding("", 0.0, excerpt.start_s, excerpt.end_s)
        said = [f for f in findings if f.name == "spoken_threat" and f.score >= 0.5]
        return cls(
            excerpt.start_s,
            excerpt.end_s,
            top.score,
            branches,
            transcript,
            language,
            threats=tuple(each.quotation for each in said),
            sound=next((_SOUNDS[each.name] for each in violent if each.name in _SOUNDS), None),
            evidence_s=(top.start_s, top.end_s),
            track=excerpt.track,
            findings=tuple(each for each in findings if each.score >= FAINTEST or each is top),
        )


@dataclass(frozen=True)
class Incident(Record):
    """One moment. What follows within seconds belongs to it."""

    start_s: float
    end_s: float
    probability: float
    reason: str


@dataclass(frozen=True)
class ViolenceResult(Record):
    """The verdict on a recording."""

    violent: bool
    probability: float
    threshold: float
    reason: str
    incidents: tuple[Incident, ...]
    calls: tuple[Incident, ...]  # Spoken calls for help that are not violent.
    branches: dict[str, float | None]
    transcript: str
    windows: tuple[Window, ...]
    notices: tuple[str, ...]  # What could not be analysed, or was analysed differently.
    models: tuple[str, ...]
    complete: bool  # False where the coverage has a gap.
    coverage: Coverage

    @property
    def duration_s(self) -> float:
        return max(window.end_s for window in self.windows)

    @property
    def is_doubtful(self) -> bool:
        """Not violent, but worth a listen: the highest sensitivity would flag it."""
        return not self.violent and self.probability >= _DOUBTFUL

    def with_threshold(self, threshold: float) -> "ViolenceResult":
        return decide(self.windows, threshold, self.coverage, self.notices, self.models)


def violence_policy(threshold: float) -> AlertPolicy:
    """The monitor's rules for violence, and a shout for help as one of them."""
    rules = [rule for rule in rules_for(["room"]) if set(rule.signals) & set(_VIOLENT)]
    return AlertPolicy([replace(rule, label="violence", threshold=threshold) for rule in rules])


def decide(
    windows: Sequence[Window],
    threshold: float,
    coverage: Coverage,
    notices: Sequence[str] = (),
    models: Sequence[str] = (),
) -> ViolenceResult:
    windows = tuple(
        replace(window, flagged=window.probability >= check_threshold(threshold))
        for window in sorted(windows, key=lambda window: (window.start_s, window.track))
    )
    findings = sorted((f for window in windows for f in window.findings), key=lambda f: f.start_s)
    incidents, calls = _incidents(findings, violence_policy(threshold)), _calls(findings, threshold)
    reasons = [_reason(windows, incidents), *(each.reason for each in calls[:1])]
    reasons.append("" if incidents else coverage.doubt)
    return ViolenceResult(
        violent=bool(incidents),
        probability=max(window.probability for window in windows),
        threshold=threshold,
        reason=" ".join(filter(None, reasons)) or "The sound is silent.",
        incidents=incidents,
        calls=calls,
        branches=_branches(windows),
        transcript=join_transcripts(
            Transcript(w.start_s, w.end_s, w.transcript, w.track) for w in windows
        ),
        windows=windows,
        notices=tuple(dict.fromkeys([*coverage.notices, *notices, *_speech_notices(windows)])),
        models=tuple(models),
        complete=coverage.complete,
        coverage=coverage,
    )


def check_threshold(threshold: float) -> float:
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Choose one between 0 and 1.")
    return threshold


def _incidents(findings: Sequence[Finding], policy: AlertPolicy) -> tuple[Incident, ...]:
    tracker, reports, threshold = EventTracker(), [], policy.rules[0].threshold
    for finding in findings:
        if finding.score >= threshold:
            reports += tracker.update(finding.start_s, policy.decide([finding_signal(finding)]))
    return tuple(
        Incident(event.start_s, event.end_s, rescaled(event.score, 1 - threshold), event.reason)
        for event in [*reports, *tracker.finish(0)]
        if not event.ongoing
    )


def _branches(windows: Sequence[Window]) -> dict[str, float | None]:
    """Each branch's highest score, among the windows that it could judge."""
    return {
        name: max((score for w in windows if (score := w.branches[name]) is not None), default=None)
        for name in windows[0].branches
    }


def _reason(windows: Sequence[Window], incidents: Sequence[Incident]) -> str:
    if incidents:
        top, more = max(incidents, key=lambda each: each.probability), len(incidents) - 1
        when = f" at {clock(top.start_s)}" if len(windows) > 1 else ""
        rest = "There is 1 more incident." if more == 1 else f"There are {more} more incidents."
        return " ".join([f"{top.reason.removesuffix('.')}{when}.", *([rest] if more else [])])
    if not any(window.sound for window in windows):
        return ""
    if (best := max(windows, key=lambda window: window.probability)).probability >= _DOUBTFUL:
        when = f" at {clock(best.evidence_s[0])}" if len(windows) > 1 else ""
        return f"Something{when} may be violent, but the evidence is under the threshold."
    if any(window.transcript for window in windows):
        return "Heard no threat in the words, and no shouting, screaming or violent sound."
    if any(window.language for window in windows):
        return "Heard no shouting, screaming or violent sound, but could not make out the words."
    return "Heard no speech, and no screaming or violent sound."


def _calls(findings: Sequence[Finding], threshold: float) -> tuple[Incident, ...]:
    """Someone who has fallen is not violent, but whoever reads the verdict must know."""
    threats = {f.quotation for f in findings if f.name == "spoken_threat" and f.score >= threshold}
    calls = [f for f in findings if f.name == "spoken_call" and f.quotation not in threats]
    return _incidents(calls, AlertPolicy([replace(RULES["spoken_call"], threshold=threshold)]))


def _speech_notices(windows: Sequence[Window]) -> list[str]:
    notices = []
    if unclear := [window for window in windows if window.language and not window.transcript]:
        where = f", first at {clock(unclear[0].start_s)}," if len(windows) > 1 else ""
        notices.append(f"Speech that could not be made out{where} was judged by its sound alone.")
    if foreign := {str(w.language) for w in windows if w.transcript} - {"en"}:
        notices.append(
            f"Speech in {', '.join(sorted(map(language_name, foreign)))} was translated into "
            "English. The translation is rough, and can lose a threat."
        )
    return notices
