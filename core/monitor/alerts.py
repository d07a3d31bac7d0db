"""From findings to events: confirmed over time, and merged, so that one fire is one event."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from core.events.event import Cause, Event, at_least
from core.monitor.findings import Finding
from core.monitor.result import TICK_S

_SAME_S = 3.0  # An `info` event this young was the start of the alert that follows it.


@dataclass
class _Streak:
    """Support for an event that is not confirmed yet. A tick against takes back a tick for."""

    event: Event
    finding: Finding
    seconds: float = 0.0
    ticks: int = 0


class Alerter:
    """Reports an event when it begins, if its severity rises, and when it ends."""

    def __init__(self) -> None:
        self._streaks: dict[tuple[str, str], _Streak] = {}
        self._open: dict[str, tuple[Event, float]] = {}  # With the gap that ends it.
        self._numbers = count()

    @property
    def ongoing(self) -> list[Event]:
        return [event for event, _ in self._open.copy().values()]

    def take(
        self, finding: Finding, now_s: float, shares: dict[str, float], cause: Cause | None = None
    ) -> Iterator[Event]:
        rule = finding.rule
        key = rule.label, f"{rule.severity} {rule.signal or rule.tags}"
        streak = self._streaks.get(key)
        if finding.score < 0.5:
            if streak:
                streak.seconds -= TICK_S
                if streak.seconds <= 0:
                    del self._streaks[key]
            return
        start_s, end_s = round(finding.start_s, 2), round(finding.end_s, 2)
        event = Event(rule.label, rule.severity, start_s, end_s, finding.score, rule.reason, shares)
        event = replace(event, peak_s=start_s, box=finding.box, cause=cause, ongoing=True)
        held, gap_s = self._open.get(rule.label, (None, 0.0))
        if held and at_least(held.severity, rule.severity):
            if event.is_alert or not held.is_alert:  # Mere `info` keeps no alert alive.
                self._open[rule.label] = _merged(held, event), gap_s
            return
        streak = self._streaks.setdefault(key, _Streak(event, finding))
        streak.event, streak.finding = _merged(streak.event, event), finding
        streak.seconds += TICK_S
        streak.ticks += 1
        if streak.seconds >= rule.confirm_s:
            yield from self._confirm(self._streaks.pop(key), now_s)

    def advance(self, now_s: float) -> Iterator[Event]:
        for key, streak in list(self._streaks.items()):
            if now_s - streak.event.end_s > streak.finding.rule.gap_s:
                del self._streaks[key]
        for label, (event, gap_s) in list(self._open.items()):
            if now_s - event.end_s > gap_s:
                yield self._close(label)

    def finish(self, *, ticks: int | None = None) -> Iterator[Event]:
        """What lasted through all the `ticks` of a photo or a brief clip is confirmed too."""
        for streak in list(self._streaks.values()):
            if streak.ticks == ticks and not self._outranked(streak.event):
                yield from self._confirm(streak, streak.event.end_s)
        self._streaks.clear()
        yield from map(self._close, list(self._open))

    def _outranked(self, event: Event) -> bool:
        held = self._open.get(event.label)
        return bool(held and at_least(held[0].severity, event.severity))

    def _confirm(self, streak: _Streak, now_s: float) -> Iterator[Event]:
        event = replace(streak.event, alert_s=round(max(now_s, streak.event.start_s), 2))
        held, _ = self._open.get(event.label, (None, 0.0))
        if held and not held.is_alert and event.start_s - held.start_s > _SAME_S:
            yield self._close(event.label)
            held = None
        if held is None:
            event = replace(event, number=next(self._numbers))
        else:
            event = replace(_merged(event, held), number=held.number)
            event = replace(event, alert_s=held.alert_s) if held.is_alert else event
        self._open[event.label] = event, streak.finding.rule.gap_s
        yield event

    def _close(self, label: str) -> Event:
        return replace(self._open.pop(label)[0], ongoing=False)


def _merged(event: Event, more: Event) -> Event:
    """It keeps its severity, and is explained by its highest score at that severity."""
    peak = more if more.severity == event.severity and more.score > event.score else event
    return replace(
        peak,
        start_s=min(event.start_s, more.start_s),
        end_s=max(event.end_s, more.end_s),
        alert_s=event.alert_s,
        number=event.number,
    )
