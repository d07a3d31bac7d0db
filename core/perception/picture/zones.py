"""Areas of the picture that the user has given a meaning."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from core.errors import InputError
from core.features.pictures import crop
from core.media.stream import Frame
from core.records import Box, Record

if TYPE_CHECKING:
    from supervision import Detections, PolygonZone

_GRID = 500  # Supervision's zones are masks of whole pixels.
KINDS = ("watch", "hide", "keep-out")


@dataclass(frozen=True)
class Zone(Record):
    """`watch` restricts alerts to it, `hide` blacks it out, and `keep-out` flags who enters."""

    kind: str
    box: Box

    def __post_init__(self) -> None:
        left, top, right, bottom = self.box
        if self.kind not in KINDS or not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise _malformed(str(self))

    def __str__(self) -> str:
        return f"{self.kind}:{','.join(f'{edge:g}' for edge in self.box)}"

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, edges = text.partition(":")
        try:
            left, top, right, bottom = map(float, edges.split(","))
        except ValueError as error:
            raise _malformed(text) from error
        return cls(kind.strip(), (left, top, right, bottom))


def _malformed(text: str) -> InputError:
    return InputError(
        f"\u201c{text}\u201d is not a zone. Give {', '.join(KINDS)}, then its left, top, right and "
        "bottom from 0 to 1, as in hide:0,0,0.5,0.25."
    )


class Zones:
    def __init__(self, zones: Iterable[Zone | str] = ()) -> None:
        self.all = tuple(Zone.parse(zone) if isinstance(zone, str) else zone for zone in zones)
        self._watched, self._hidden = (
            np.array([zone.box for zone in self.all if zone.kind == kind]).reshape(-1, 4)
            for kind in ("watch", "hide")
        )
        watched = self._watched if len(self._watched) else np.array([[0.0, 0, 1, 1]])
        self.watched_box = np.concatenate([watched[:, :2].min(0), watched[:, 2:].max(0)])

    def hide(self, frame: Frame) -> Frame:
        if not len(self._hidden):
            return frame
        pixels = frame.pixels.copy()
        for box in self._hidden:
            crop(pixels, box)[:] = 0
        return Frame(frame.time_s, pixels)

    def watched_only(self, image: np.ndarray) -> np.ndarray:
        """Zero outside the watched zones, if there are any."""
        if not len(self._watched):
            return image
        kept = np.zeros_like(image)
        for box in self._watched:
            crop(kept, box)[:] = crop(image, box)
        return kept

    def entered(self, objects: "Detections", kind: str) -> dict[str, np.ndarray]:
        """For each zone of a kind, by name: whether each object's middle or feet are in it."""
        on_grid = replace(objects, xyxy=objects.xyxy * _GRID, tracker_id=None)
        return {
            f"zone {number}": polygon.trigger(on_grid)
            for number, (zone, polygon) in enumerate(zip(self.all, self._polygons, strict=True), 1)
            if zone.kind == kind
        }

    @cached_property
    def _polygons(self) -> list["PolygonZone"]:
        from supervision import PolygonZone, Position, xyxy_to_polygons  # Slow to import.

        corners = xyxy_to_polygons(np.reshape([zone.box for zone in self.all], (-1, 4)) * _GRID)
        anchors = Position.CENTER, Position.BOTTOM_CENTER
        return [PolygonZone(each.round().astype(int), anchors, False) for each in corners]
