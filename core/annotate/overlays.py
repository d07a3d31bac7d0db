"""What to draw. Light to import, unlike the drawing itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.perception.picture.zones import Zone
from core.perception.ticks import Heat, Track


@dataclass(frozen=True)
class Overlays:
    """What to draw on the annotated copy."""

    boxes: bool = True
    ids: bool = True  # With trails.
    flow: bool = False
    masks: bool = False
    blur_people: bool = False
    hazards: bool = True  # As a heat map.


@dataclass(frozen=True)
class Annotations:
    """What was found in a whole recording."""

    tracks: Sequence[Track] = ()
    heat: Sequence[tuple[float, Heat]] = ()  # Each from its time until the next.
    zones: Sequence[Zone] = ()
    duration_s: float = 0
