"""Fire, smoke, leaks and structural damage in a picture, and where they are."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.special import expit

from core.features.pictures import changed_share, crop, glow, peak_of, square_around
from core.media.stream import Frame
from core.models.checkpoints import Head
from core.models.pictures import PictureEncoder, pooled
from core.models.runtime import Runtime
from core.perception.picture.zones import Zones
from core.taxonomy import HAZARDS

HAZARD_HEADS = {name: f"monitor/hazard-{name}.safetensors" for name in ("patches", "whole")}
TOP_PATCHES = 3
LOCAL_SHARE = np.array([0.8, 0.75, 0.3, 0.75])  # Per hazard. A wet floor shows in no single patch.
_FIRE = HAZARDS.index("fire")
_HEAT = 48  # The heat map's side.
_LOOK_S, _SUSPICIOUS_S, _STILL_S, _ZOOM_S = 1.0, 0.5, 5.0, 2.0
_SUSPICIOUS = 0.3
_ZOOM = 1 / 3
_GLOWING = 0.2
_ZOOM_DOUBT = 1.0  # Log odds. Subtracted from a zoomed score, which is one more chance of error.


@dataclass(frozen=True)
class HazardModel:
    patches: Head  # Scores each patch, so it finds small hazards and gives the heat map.
    whole: Head  # Scores the whole picture, whose context tells a sunset or a lamp from a fire.

    @classmethod
    def load(cls, runtime: Runtime) -> Self:
        return cls(*(Head.load(runtime.checkpoint(file)) for file in HAZARD_HEADS.values()))

    def logits(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per hazard, with 0 as the threshold; and per patch: (16, 16, hazards)."""
        patches = self.patches.logits(tokens[1:])
        local = np.sort(patches, axis=0)[-TOP_PATCHES:].mean(axis=0)
        both = LOCAL_SHARE * local + (1 - LOCAL_SHARE) * self.whole.logits(pooled(tokens))
        return both, patches.reshape(16, 16, -1)


@dataclass(frozen=True)
class Hazards:
    scores: dict[str, float]
    heat: dict[str, np.ndarray]  # For each hazard over the threshold: bytes, over the whole frame.
    embedding: np.ndarray


class HazardDetector:
    """One stream's hazards. It looks again sooner when in doubt, and later when nothing moves."""

    def __init__(self, runtime: Runtime, zones: Zones) -> None:
        self._encoder, self._model = PictureEncoder(runtime), runtime.shared(HazardModel.load)
        self._zones = zones
        self._last: tuple[float, np.ndarray, Hazards] | None = None
        self._zoomed_s = -np.inf

    def detect(self, frame: Frame, grey: np.ndarray) -> Hazards:
        change, suspicious = None, False
        if self._last:
            looked_s, saw, found = self._last
            suspicious = max(found.scores.values()) >= _SUSPICIOUS
            waited_s = frame.time_s - looked_s + 0.03
            if waited_s < (_SUSPICIOUS_S if suspicious else _LOOK_S) or (
                waited_s < _STILL_S and changed_share(saw, grey) == 0
            ):
                return found
            change = None if suspicious else cv2.absdiff(saw, grey)
        self._last = frame.time_s, grey, self._examine(frame, change)
        return self._last[2]

    def _examine(self, frame: Frame, change: np.ndarray | None) -> Hazards:
        pixels, box = self._zones.watched_only(frame.pixels), self._zones.watched_box
        tokens = self._encoder.tokens(crop(pixels, box))
        logits, patches = self._model.logits(tokens)
        maps = [(box, patches[..., index]) for index in range(len(HAZARDS))]
        due = change is None or frame.time_s - self._zoomed_s >= _ZOOM_S - 0.03
        near = _flame_like(pixels, change, *maps[_FIRE]) if due and logits[_FIRE] < 0 else None
        if near is not None:
            self._zoomed_s = frame.time_s
            closer, patches = self._model.logits(self._encoder.tokens(crop(pixels, near)))
            if closer[_FIRE] - _ZOOM_DOUBT > logits[_FIRE]:
                logits[_FIRE] = closer[_FIRE] - _ZOOM_DOUBT
                maps[_FIRE] = near, patches[..., _FIRE]
        return Hazards(
            dict(zip(HAZARDS, expit(logits).astype(float).round(4).tolist(), strict=True)),
            {name: _heat(*maps[i]) for i, name in enumerate(HAZARDS) if logits[i] >= 0},
            pooled(tokens),
        )


def _flame_like(
    pixels: np.ndarray, change: np.ndarray | None, box: np.ndarray, patches: np.ndarray
) -> np.ndarray | None:
    """A box around the glowing spot that scores highest. A spot that has not changed is a lamp."""
    spots = glow(pixels)
    if change is not None:
        spots *= cv2.dilate(change, np.ones((5, 5), np.uint8)) > 12
    if spots.max() <= _GLOWING:
        return None
    spots *= cv2.resize(_heat(box, patches), spots.shape[::-1]) + np.float32(50)
    return square_around(peak_of(spots), pixels.shape, _ZOOM)


def _heat(box: np.ndarray, patches: np.ndarray) -> np.ndarray:
    heat, odds = np.zeros((_HEAT, _HEAT), np.uint8), expit(patches).astype(np.float32)
    spot = crop(heat, box)
    spot[:] = cv2.resize(odds / odds.max(), spot.shape[::-1]) * 255
    return heat
