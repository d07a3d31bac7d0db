"""From decisions to events: confirmed over time, and merged, so that one fire is one event."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from core.alerts.policy import Decision
from core.alerts.signals import Signal
from core.events.event import Event, at_least
from core.taxonomy import Rule

_SAME_S = 3.0  # An `info` event this young was the start of the alert that follows it.
_ROUNDING_S = 0.02
_Key = tuple[str, str | None]  # A label and a subject.


@dataclass
class _Streak:
    """Support for an event that is not confirmed yet."""

    event: Event
    rule: Rule
    seconds: float = 0.0

    def left_at(self, time_s: float) -> float:
        """Each second without support subtracts one from the streak."""
        pause_s = max(0, time_s - self.event.end_s)
        return 0 if self.rule.unbroken and pause_s > _ROUNDING_S else self.seconds - pause_s


class EventTracker:
    """Reports an event when it begins, if its severity rises, and when it ends.

    It counts the seconds that signals span, so the number of frames or windows does not matter.
    """

    def __init__(self) -> None:
        self._streaks: dict[tuple[_Key, str, tuple[str, ...]], _Streak] = {}
        self._open: dict[_Key, tuple[Event, float]] = {}  # With the gap that ends it.
        self._quoted: dict[_Key, Signal] = {}  # The words in each open event's reason.
        self._numbers = count()

    @property
    def ongoing(self) -> list[Event]:
        return [event for event, _ in self._open.copy().values()]

    def update(self, time_s: float, decisions: Iterable[Decision]) -> list[Event]:
        self._streaks = {key: s for key, s in self._streaks.items() if s.left_at(time_s) > 0}
        over = [key for key, (event, gap_s) in self._open.items() if time_s - event.end_s > gap_s]
        reports = list(map(self._close, over))
        for decision in decisions:
            if decision.supports:
                reports += self._take(decision)
        return reports

    def finish(self, duration_s: float) -> list[Event]:
        """What lasted through the whole of a photo or a brief clip is confirmed too."""
        reports: list[Event] = []
        for streak in self._streaks.values():
            is_whole = streak.seconds >= duration_s - 0.1 and not streak.rule.unbroken
            if is_whole and not self._is_outranked(streak.event):
                reports += self._confirm(streak)
        self._streaks.clear()
        return [*reports, *map(self._close, list(self._open))]

    def _take(self, decision: Decision) -> Iterator[Event]:
        rule, event = decision.rule, replace(decision.event, ongoing=True)
        key = event.label, event.subject
        if self._is_outranked(event):
            held, gap_s = self._open[key]
            if event.is_alert or not held.is_alert:  # `info` does not extend an alert.
                merged = _merged(held, event)
                if self._takes_quotation(key, decision.signal):
                    merged = replace(merged, reason=event.reason)
                elif key in self._quoted:
                    merged = replace(merged, reason=held.reason)
                self._open[key] = merged, gap_s
            return
        name, since_s = (
            (key, event.severity, tuple(rule.signals)),
            round(decision.signal.start_s, 2),
        )
        streak = self._streaks.setdefault(name, _Streak(replace(event, end_s=since_s), rule))
        added_s = max(0, event.end_s - max(since_s, streak.event.end_s))
        streak.seconds = max(0, streak.left_at(since_s)) + added_s
        streak.event = _merged(streak.event, event)
        if streak.seconds >= rule.confirm_s - _ROUNDING_S:
            yield from self._confirm(self._streaks.pop(name))
            self._takes_quotation(key, decision.signal)

    def _takes_quotation(self, key: _Key, signal: Signal) -> bool:
        """Words say more than a sound. The first ones stay, as they are heard most fully."""
        held = self._quoted.get(key)
        is_fuller = held is None or (
            signal.start_s < held.end_s
            and signal.end_s > held.start_s
            and len(signal.detail) > len(held.detail)
        )
        if signal.is_quoted and is_fuller:
            self._quoted[key] = signal
        return signal.is_quoted and is_fuller

    def _is_outranked(self, event: Event) -> bool:
        held = self._open.get((event.label, event.subject))
        return bool(held and at_least(held[0].severity, event.severity))

    def _confirm(self, streak: _Streak) -> Iterator[Event]:
        event, surplus_s = streak.event, max(0, streak.seconds - streak.rule.confirm_s)
        event = replace(event, alert_s=round(event.end_s - surplus_s, 2))
        held, _ = self._open.get(key := (event.label, event.subject), (None, 0.0))
        if held and not held.is_alert and event.start_s - held.start_s > _SAME_S:
            yield self._close(key)
            held = None
        if held is None:
            event = replace(event, number=next(self._numbers))
        else:
            event = replace(_merged(event, held), number=held.number)
            event = replace(event, alert_s=held.alert_s) if held.is_alert else event
        self._open[key] = event, streak.rule.gap_s
        yield event

    def _close(self, key: _Key) -> Event:
        self._quoted.pop(key, None)
        return replace(self._open.pop(key)[0], ongoing=False)


def _merged(event: Event, more: Event) -> Event:
    """The joined span, with the first's severity and the details of the top score at it."""
    peak = more if more.severity == event.severity and more.score > event.score else event
    return replace(
        peak,
        start_s=min(event.start_s, more.start_s),
        end_s=max(event.end_s, more.end_s),
        alert_s=event.alert_s,
        number=event.number,
    )
