"""Areas of the picture that the user has given a meaning."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from core.errors import InputError
from core.features.regions import crop
from core.media.pictures import Frame
from core.records import Box, Record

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
        self._watched, self._hidden, self._kept_out = (
            np.array([zone.box for zone in self.all if zone.kind == kind]).reshape(-1, 4)
            for kind in KINDS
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

    def watches(self, boxes: np.ndarray) -> np.ndarray:
        return _entered(boxes, self._watched) | (not len(self._watched))

    def keeps_out(self, boxes: np.ndarray) -> np.ndarray:
        return _entered(boxes, self._kept_out)


def _entered(boxes: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """Per box, whether its feet or its middle are in a zone, be that a floor or a doorway."""
    x = (boxes[:, [0]] + boxes[:, [2]]) / 2
    across = (zones[:, 0] <= x) & (x <= zones[:, 2])
    middle, feet = (boxes[:, [1]] + boxes[:, [3]]) / 2, boxes[:, [3]]
    return (across & (zones[:, 1] <= feet) & (middle <= zones[:, 3])).any(axis=1)
