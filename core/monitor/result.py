"""What the monitor returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.annotate.overlays import Annotations, Overlays
from core.events.event import SEVERITIES, Cause, Event
from core.perception.coverage import Coverage
from core.perception.picture.zones import Zone
from core.perception.ticks import TICK_S, Heard, Heat, Seen, Track
from core.records import Record, clock

__all__ = ["TICK_S", "Moment", "MonitorResult", "Overlays", "verdict_on"]


@dataclass(frozen=True)
class Moment(Record):
    """A frame, and the sound at that time. A missing sense is None."""

    time_s: float
    seen: Seen | None
    heard: Heard | None
    score: float  # The methods combined; 0.5 is the threshold.
    methods: dict[str, float | None]  # On the same scale; None where a method cannot tell.
    cause: Cause | None  # Of the last two seconds of sound.
    moving: float | None  # The probability that something in the picture moves.


@dataclass(frozen=True)
class MonitorResult(Record):
    verdict: str  # `critical`, `warning`, `clear`, or `incomplete` if the coverage has a gap.
    reason: str
    events: tuple[Event, ...]
    mode: str
    sensitivity: str
    normal: str | None  # The profile's name; None where the monitor adapted as it watched.
    zones: tuple[Zone, ...]
    preset: str
    duration_s: float  # 0 for a photo.
    timeline: tuple[Moment, ...]
    tracks: tuple[Track, ...]
    sounds: dict[str, float]  # Each tag that passed the threshold, and its highest probability.
    transcript: str
    seconds: dict[str, float]  # The time that each stage took.
    notices: tuple[str, ...]
    models: tuple[str, ...]
    missing_models: tuple[str, ...]  # Ensemble members that could not be loaded.
    coverage: Coverage

    def annotations(self) -> Annotations:
        """A hazard is drawn only while it is an event: not in the other mode, nor for a blink."""

        def shown(time_s: float, heat: Heat) -> Heat:
            now = (e.label for e in self.events if e.start_s - 0.01 <= time_s <= e.end_s)
            return {name: heat[name] for name in heat.keys() & now} if heat else {}

        heat = [(m.time_s, shown(m.time_s, m.seen.heat)) for m in self.timeline if m.seen]
        return Annotations(self.tracks, heat, self.zones, self.duration_s)


def verdict_on(events: Sequence[Event], coverage: Coverage, *, timed: bool) -> tuple[str, str]:
    """The verdict and its reason. A photo is not `timed`."""
    if alerts := [event for event in events if event.is_alert]:
        worst = max(alerts, key=lambda event: (SEVERITIES.index(event.severity), -event.start_s))
        sentences = [worst.reason, f"It begins at {clock(worst.start_s)}." if timed else ""]
        if (more := len(alerts) - 1) > 0:
            sentences += [
                "There is 1 more alert." if more == 1 else f"There are {more} more alerts."
            ]
        return worst.severity, " ".join(filter(None, sentences))
    if not coverage.complete:
        return "incomplete", coverage.doubt
    senses = [sense for sense in ("picture", "sound") if getattr(coverage, sense)]
    return "clear", f"Found nothing in the {' or the '.join(senses)} that calls for an alert."
