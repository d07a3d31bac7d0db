"""What signals mean. This is the only code that picks a severity."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from core.alerts.signals import Signal, rescaled
from core.errors import InputError
from core.events.event import Event
from core.media.stream import TimedBuffer
from core.settings import Settings
from core.taxonomy import RULES, SENSITIVITIES, Rule

_MEMORY_S = 20  # How far back the policy looks.
# Early looks give a sound more chances than a file does. What falls short waits for its window.
_EARLY_SCORE = 0.85
_LINGER_S = 2.5  # People are missed in single frames, and fall silent between words.
_DEVIATIONS = {"picture": ["unusual_picture"], "sound": ["unusual_sound", "sudden_silence"]}


@dataclass(frozen=True)
class Decision:
    """What one rule makes of one signal. From a score of 0.5 it supports an event."""

    rule: Rule
    signal: Signal
    event: Event

    @property
    def supports(self) -> bool:
        return self.event.score >= 0.5


def check_sensitivity(name: str) -> str:
    if name not in SENSITIVITIES:
        choices = ", ".join(SENSITIVITIES)
        raise InputError(f"There is no sensitivity called {name!r}. Choose from {choices}.")
    return name


def violence_threshold(settings: Settings, sensitivity: str | None = None) -> float:
    """The settings' own, unless a sensitivity is asked for that is not theirs."""
    name = check_sensitivity(sensitivity or settings.sensitivity)
    own = settings.violence_threshold if name == settings.sensitivity else None
    return own or SENSITIVITIES[name]


def rules_for(
    modes: Collection[str],
    sensitivity: str = "normal",
    violence: float | None = None,
    *,
    camera: bool = False,
) -> list[Rule]:
    """One source's own copy of the rules. `violence` is a threshold for that label alone."""
    rules = []
    for rule in RULES.values():
        if set(modes) & set(rule.modes) and (camera or not rule.cameras_only):
            threshold = SENSITIVITIES[sensitivity] if rule.calibrated else rule.threshold
            if violence is not None and rule.label == "violence":
                threshold = violence
            rules.append(replace(rule, threshold=threshold))
    return rules


class SignalHistory(TimedBuffer[Signal]):
    """The earlier signals of one stream that the policy may need."""

    def __init__(self) -> None:
        super().__init__(_MEMORY_S)

    def remember(self, time_s: float, signals: Sequence[Signal]) -> None:
        for signal in signals:
            if signal.score >= 0.5:
                self.add(time_s, signal)


@dataclass(frozen=True)
class AlertPolicy:
    """One source's rules and profile. It holds no state, and reads no clock."""

    rules: Sequence[Rule]
    learned: Collection[str] = ()  # The senses for which a profile says what is normal.
    expected: Collection[str] = ()  # The labels that the profile's recordings raised.

    def decide(self, signals: Sequence[Signal], earlier: Sequence[Signal] = ()) -> list[Decision]:
        """`earlier` is what a `SignalHistory` holds."""
        found = [each for each in (*earlier, *signals) if each.score >= 0.5 and each.measured]
        decisions = []
        for signal in signals:
            for rule in self.rules:
                if signal.name not in rule.signals or signal.sense != rule.sense:
                    continue
                if _is_explained(rule, signal, found):
                    continue
                severity = "info" if self._is_normal(rule, signal, found) else rule.severity
                event = _event(rule, signal, severity)
                if not signal.provisional or event.score >= _EARLY_SCORE:
                    decisions.append(Decision(rule, signal, event))
        # What is known to be wrong needs no second event for being unusual.
        known = {
            each.rule.sense
            for each in decisions
            if each.supports
            and each.event.is_alert
            and each.signal.measured
            and not each.rule.anomaly
        }
        return [each for each in decisions if not (each.rule.anomaly and each.rule.sense in known)]

    def _is_normal(self, rule: Rule, signal: Signal, found: Sequence[Signal]) -> bool:
        if rule.needs and not _any_since(found, [rule.needs], signal.start_s):
            return True
        if rule.anomaly:
            return rule.sense not in self.learned
        if rule.label not in self.expected or rule.never_normal:
            return False
        return not _any_since(found, _DEVIATIONS[rule.sense], signal.start_s)


def _is_explained(rule: Rule, signal: Signal, found: Sequence[Signal]) -> bool:
    if rule.cause:
        seen = (each for each in found if each.name == "seen_cause" and each.end_s > signal.start_s)
        if any(max(each.context, key=each.context.__getitem__) != rule.cause for each in seen):
            return True
    return bool(rule.unless) and _any_since(found, rule.unless, signal.start_s - _LINGER_S)


def _any_since(signals: Sequence[Signal], names: Sequence[str], since_s: float) -> bool:
    return any(each.end_s > since_s and each.name in names for each in signals)


def _event(rule: Rule, signal: Signal, severity: str) -> Event:
    start_s, end_s = round(max(0, signal.start_s - signal.lasted_s), 2), round(signal.end_s, 2)
    score, reason = rescaled(signal.score, rule.threshold), rule.reason.format(signal.detail)
    event = Event(
        rule.label, severity, start_s, end_s, score, reason, peak_s=round(signal.start_s, 2)
    )
    return replace(event, box=signal.box, subject=signal.subject)
