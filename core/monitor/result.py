"""What the monitor returns."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from core.events.event import Cause, Event
from core.monitor.zones import Zone
from core.records import Box, Record

TICK_S = 0.5  # The timeline has one moment this often.
Heat = dict[str, np.ndarray]  # Per hazard, a square of bytes that covers the frame.


@dataclass(frozen=True)
class Track(Record):
    """One object, followed through the clip."""

    id: int
    label: str
    score: float  # Mean confidence; 0.5 is the detector's threshold.
    start_s: float
    end_s: float
    times_s: tuple[float, ...]
    boxes: tuple[Box, ...]

    def box_at(self, time_s: float, *, margin_s: float = 0.2) -> np.ndarray | None:
        """Between analysed frames, and through a brief occlusion, the box moves evenly."""
        if not self.start_s - margin_s <= time_s <= self.end_s + margin_s:
            return None
        after = bisect_left(self.times_s, time_s)
        near = slice(max(0, after - 1), after + 1)
        edges = zip(*self.boxes[near], strict=True)
        return np.array([np.interp(time_s, self.times_s[near], edge) for edge in edges])


@dataclass(frozen=True)
class Seen(Record):
    objects: int
    motion: float  # Mean optical flow, in picture lengths per second.
    wavelet_energy: tuple[float, float]  # Fine and coarse detail.
    hazards: dict[str, float]  # Each with 0.5 as its threshold.
    heat: Heat = field(repr=False, compare=False)  # Where those over it are.


@dataclass(frozen=True)
class Heard(Record):
    tags: dict[str, float]  # The likeliest five, also when they are under the threshold of 0.5.
    loudness_db: float
    zero_crossing_rate: float
    centroid_hz: float
    bandwidth_hz: float
    rolloff_hz: float

    @property
    def label(self) -> str:
        return next(
            (tag for tag, probability in self.tags.items() if probability >= 0.5), "nothing"
        )


@dataclass(frozen=True)
class Moment(Record):
    """A frame, and the sound centred on it. A missing sense is None."""

    time_s: float
    seen: Seen | None
    heard: Heard | None
    score: float  # The methods combined; 0.5 is the threshold.
    methods: dict[str, float | None]  # On the same scale; None where a method cannot tell.
    cause: Cause | None  # Of the last two seconds of sound.
    moving: float | None  # The probability that something in the picture moves.


@dataclass(frozen=True)
class MonitorResult(Record):
    verdict: str  # `critical`, `warning`, `clear`, or `incomplete` if it could not be judged.
    reason: str
    events: tuple[Event, ...]
    mode: str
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


@dataclass(frozen=True)
class Overlays:
    """What to draw on the annotated copy."""

    boxes: bool = True
    ids: bool = True  # With trails.
    flow: bool = False
    masks: bool = False
    blur_people: bool = False
    hazards: bool = True  # As a heat map.
