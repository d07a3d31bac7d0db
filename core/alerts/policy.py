"""What signals mean. This is the only code that picks a severity."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from core.alerts import gates
from core.alerts.signals import Signal, rescaled
from core.events.event import Event
from core.taxonomy import RULES, Rule

MEMORY_S = gates.CLIP_S  # How far back the policy looks.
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


def rules_for(modes: Collection[str], violence: float, *, camera: bool = False) -> list[Rule]:
    """One source's own copy of the rules, with its threshold for `violence`."""
    return [
        replace(rule, threshold=violence) if rule.label == "violence" else rule
        for rule in RULES.values()
        if set(modes) & set(rule.modes) and (camera or not rule.cameras_only)
    ]


def is_remembered(signal: Signal) -> bool:
    """Whether it must be among the `earlier` signals of later calls."""
    return signal.score >= 0.5 or signal.name in gates.VIOLENCE


@dataclass(frozen=True)
class AlertPolicy:
    """One source's rules and profile. It holds no state, and reads no clock."""

    rules: Sequence[Rule]
    learned: Collection[str] = ()  # The senses for which a profile says what is normal.
    expected: Collection[str] = ()  # The labels that the profile's recordings raised.

    def decide(
        self, signals: Sequence[Signal], earlier: Sequence[Signal] = (), heard_s: float = 0
    ) -> list[Decision]:
        """`earlier` are those of the last `MEMORY_S` seconds, and `heard_s` is for the gates."""
        found = [each for each in (*earlier, *signals) if each.score >= 0.5 and each.measured]
        decisions = []
        for signal in signals:
            for rule in self.rules:
                if signal.name not in rule.signals or signal.sense != rule.sense:
                    continue
                if _is_explained(rule, signal, found):
                    continue
                severity, reason = rule.severity, rule.reason
                if severity != "info" and gates.holds_back(rule, signal, earlier, heard_s):
                    if signal.provisional or signal.final:  # These can only raise an alert.
                        continue
                    severity, reason = "info", rule.doubtful_reason or reason
                elif self._is_normal(rule, signal, found):
                    severity = "info"
                decisions.append(Decision(rule, signal, _event(rule, signal, severity, reason)))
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


def _event(rule: Rule, signal: Signal, severity: str, reason: str) -> Event:
    start_s, end_s = round(max(0, signal.start_s - signal.lasted_s), 2), round(signal.end_s, 2)
    score, reason = rescaled(signal.score, rule.threshold), reason.format(signal.detail)
    event = Event(
        rule.label, severity, start_s, end_s, score, reason, peak_s=round(signal.start_s, 2)
    )
    return replace(event, box=signal.box, subject=signal.subject)
