"""Everything that is seen in one stream of frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from core.features.motion import (
    wavelet_energy,
)
from core.features.regions import crop
from core.media.pictures import Frame
from core.monitor.following import Follower, Motion, View
from core.monitor.hazards import Look, Lookout
from core.monitor.result import Heat, Seen
from core.monitor.stopwatch import Stopwatch
from core.monitor.zones import Zones

THUMB = (48, 64)
CELLS = (12, 16)
_PERSON = 0


@dataclass(frozen=True)
class Sighting:
    """One tick of the picture, as the anomaly methods and the rules need it."""

    seen: Seen
    thumb: np.ndarray  # Contrast, whatever the lighting.
    pace: np.ndarray  # Per cell, the speed of its fastest part.
    embedding: np.ndarray
    confidence: float  # Of the objects, on average.
    people: np.ndarray  # The boxes of those in the watched zones.
    intruders: np.ndarray
    watched: np.ndarray  # Per pixel of `thumb`.

    @property
    def unpeopled(self) -> np.ndarray:
        """What is watched, less the people and a margin around each."""
        mask = self.watched.copy()
        for box in self.people:
            margin = (box[2:] - box[:2]) * 0.25
            crop(mask, np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0, 1))[:] = False
        return mask


class Sight:
    def __init__(
        self, follower: Follower, lookout: Lookout, zones: Zones, watch: Stopwatch
    ) -> None:
        self.follower = follower
        self.heat: Heat = {}  # Of the latest look.
        self._lookout = lookout
        self._zones = zones
        self._watch = watch
        shown = zones.hide(Frame(0, zones.watched_only(np.ones(THUMB, np.uint8)))).pixels
        self._watched = cv2.erode(shown, np.ones((3, 3), np.uint8)) > 0

    def measure(self, frame: Frame) -> Motion:
        return self.follower.measure(self._zones.hide(frame))

    def look(self, view: View) -> Look:
        with self._watch("hazards"):
            look = self._lookout.look(view.frame, view.grey)
        self.heat = look.heat
        return look

    def sum_up(self, first: View, look: Look, paces: Sequence[np.ndarray]) -> Sighting:
        """A tick, from its first frame and the pace of each."""
        with self._watch("wavelets"):
            energy = wavelet_energy(first.grey)
        objects = first.objects
        people = objects.xyxy[objects.class_id == _PERSON].reshape(-1, 4)
        return Sighting(
            Seen(len(objects), float(first.speed.mean()), energy, look.scores, look.heat),
            _contrast(first.grey),
            np.median(paces, axis=0),  # A cut, or a light switch, jolts a single frame.
            look.embedding,
            float(np.mean(objects.confidence)) if len(objects) else 0.0,
            people[self._zones.watches(people)],
            people[self._zones.keeps_out(people)],
            self._watched,
        )


def pace_of(view: View) -> np.ndarray:
    rows, columns = CELLS
    smooth = cv2.resize(view.speed, (columns * 5, rows * 5))
    return smooth.reshape(rows, 5, columns, 5).max(axis=(1, 3))


def _contrast(grey: np.ndarray) -> np.ndarray:
    small = cv2.resize(grey, THUMB[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    light = np.log(small + 8)
    return light - cv2.blur(light, (9, 9))
