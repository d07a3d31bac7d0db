"""What the monitor reports."""

from dataclasses import dataclass, field
from typing import Any

from core.records import Box, Record

SEVERITIES = ("info", "warning", "critical")


def at_least(severity: str, least: str) -> bool:
    return SEVERITIES.index(severity) >= SEVERITIES.index(least)


@dataclass(frozen=True)
class Cause(Record):
    """The sound proposes five causes, and the picture settles on one."""

    proposed: dict[str, float]  # By the sound alone, likeliest first.
    weighed: dict[str, float]  # The same five, weighed with the picture, likeliest first.

    @property
    def label(self) -> str:
        return next(iter(self.weighed))


@dataclass(frozen=True)
class Event(Record):
    label: str
    severity: str
    start_s: float
    end_s: float
    score: float  # At its peak; 0.5 is the threshold.
    reason: str
    shares: dict[str, float] = field(default_factory=dict)  # Each method's part in the peak.
    alert_s: float = 0  # When it had lasted long enough to be reported.
    peak_s: float = 0
    box: Box | None = None  # Where it was seen.
    cause: Cause | None = None
    subject: str | None = None  # Tells apart simultaneous events with one label.
    number: int = field(default=0, repr=False)  # The same in each report on one event.
    ongoing: bool = field(default=False, repr=False)

    @property
    def is_alert(self) -> bool:
        return self.severity != "info"


TEST = Event("test_alert", "critical", 0, 0, 1, "This is only a test.", ongoing=True)


@dataclass(frozen=True)
class StoredEvent(Record):
    id: int
    time: str  # In UTC: when a live event began, or a file was analysed.
    source: str
    label: str
    severity: str
    start_s: float
    end_s: float
    score: float
    reason: str
    details: dict[str, Any]  # The event's `shares`, `cause` and `box`.
    mark: str
    keep: bool
    picture: str | None  # Paths, where there is evidence.
    clip: str | None
