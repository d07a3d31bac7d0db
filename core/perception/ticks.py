"""What perception finds. Light to import, as results are made of these."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from core.media.stream import Gap
from core.records import Box, Record

TICK_S = 0.5
FAINTEST = 0.01  # A lower score is not worth keeping.
THUMB = (48, 64)  # The grid on which appearance is compared,
CELLS = (12, 16)  # and the one on which speed is.
Heat = dict[str, np.ndarray]  # Per hazard, a square of bytes that covers the frame.
Tags = dict[str, float]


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
class Finding:
    """A sound, an alarm's pattern or a sentence that may be an emergency."""

    name: str
    score: float  # 0.5 is its measured threshold.
    start_s: float
    end_s: float
    quotation: str = ""
    provisional: bool = False  # From an early look at live sound that will be heard again.


@dataclass(frozen=True)
class Transcript:
    start_s: float
    end_s: float
    transcript: str
    track: int = 0


@dataclass(frozen=True)
class PictureTick:
    """From one frame until the next tick's. In a time-lapse that is a long time."""

    time_s: float
    end_s: float
    seen: Seen
    lack: str  # `blank` or `hidden` where there is nothing to see.
    is_frozen: bool
    thumb: np.ndarray  # Contrast, whatever the lighting.
    pace: np.ndarray  # Per cell, the speed of its fastest part.
    embedding: np.ndarray
    confidence: float  # Of the objects, on average.
    people: np.ndarray  # In the watched zones, surest first: a box and a score in each row.
    intruders: dict[str, np.ndarray]  # The same for each keep-out zone.
    watched: np.ndarray  # Per pixel of `thumb`.
    unpeopled: np.ndarray  # The same, less the people and a margin around each.


@dataclass(frozen=True)
class SoundTick:
    heard: Heard
    tags: Tags  # All of them, from the models that we measured.
    lasted_s: Tags  # For how long before each was already about as high, as this window hears it.
    member_tags: Tags  # From the other members of the ensemble.
    texture: np.ndarray | None  # How the embedding varies over two seconds; None in silence.
    spectrum: np.ndarray  # Over the same time, whatever the gain.


@dataclass
class Tick:
    """Half a second of every sense."""

    start_s: float
    picture: PictureTick | None = None
    sounds: dict[int, SoundTick] = field(default_factory=dict)  # By track.
    findings: list[Finding] = field(default_factory=list)  # Live, they may be of earlier ticks.
    transcripts: list[Transcript] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)  # Of a live source.

    @property
    def sound(self) -> SoundTick | None:
        """The loudest track."""
        return max(self.sounds.values(), key=lambda each: each.heard.loudness_db, default=None)


def tick_of(time_s: float) -> int:
    return int(time_s / TICK_S + 1e-3)
