"""What scene classification returns."""

from dataclasses import dataclass, field

from core.media.pictures import Frame
from core.records import Record

OTHER = "other"  # The probability of a place that is not known.
Probabilities = dict[str, float]  # Likeliest first.


@dataclass(frozen=True)
class Segment(Record):
    """A stretch of the clip with one answer."""

    start_s: float
    end_s: float
    label: str | None
    probability: float


@dataclass(frozen=True)
class SceneResult(Record):
    label: str | None  # None when unsure.
    probabilities: Probabilities
    branches: dict[str, Probabilities | None]  # "image" and "audio"; None for a missing sense.
    timeline: tuple[Segment, ...]
    reason: str
    disagreement: str | None
    notices: tuple[str, ...]
    models: tuple[str, ...]
    frames: tuple[Frame, ...] = field(default=(), repr=False, compare=False)  # A few of those used.
