"""Fire, smoke, leaks and structural damage in a picture, and where they are."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from scipy.special import expit

from core.features.motion import changed_share
from core.features.regions import crop, glow, peak_of, square_around
from core.media.pictures import Frame
from core.models.head import Head
from core.models.picture_encoder import PictureEncoder, pooled
from core.monitor.zones import Zones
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
_ZOOM_DOUBT = 1.0  # Log odds. A closer look is one more chance to be wrong, so it must be surer.


@dataclass(frozen=True)
class HazardModel:
    patches: Head  # Finds what is small, and says where.
    whole: Head  # Knows a sunset by its horizon, and a lamp by its room.

    @classmethod
    def load(cls, find: Callable[[str], Path]) -> Self:
        return cls(**{name: Head.load(find(file)) for name, file in HAZARD_HEADS.items()})

    def logits(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per hazard, with 0 as the threshold; and per patch: (16, 16, hazards)."""
        patches = self.patches.logits(tokens[1:])
        local = np.sort(patches, axis=0)[-TOP_PATCHES:].mean(axis=0)
        both = LOCAL_SHARE * local + (1 - LOCAL_SHARE) * self.whole.logits(pooled(tokens))
        return both, patches.reshape(16, 16, -1)


@dataclass(frozen=True)
class Look:
    scores: dict[str, float]
    heat: dict[str, np.ndarray]  # For each hazard over the threshold: bytes, over the whole frame.
    embedding: np.ndarray


class Lookout:
    """One stream's hazards. It looks again sooner when in doubt, and later when nothing moves."""

    def __init__(self, encoder: PictureEncoder, model: HazardModel, zones: Zones) -> None:
        self._encoder = encoder
        self._model = model
        self._zones = zones
        self._last: tuple[float, np.ndarray, Look] | None = None
        self._zoomed_s = -np.inf

    def look(self, frame: Frame, grey: np.ndarray) -> Look:
        change, suspicious = None, False
        if self._last:
            looked_s, saw, look = self._last
            suspicious = max(look.scores.values()) >= _SUSPICIOUS
            waited_s = frame.time_s - looked_s + 0.03
            if waited_s < (_SUSPICIOUS_S if suspicious else _LOOK_S) or (
                waited_s < _STILL_S and changed_share(saw, grey) == 0
            ):
                return look
            change = None if suspicious else cv2.absdiff(saw, grey)
        self._last = frame.time_s, grey, self._examine(frame, change)
        return self._last[2]

    def _examine(self, frame: Frame, change: np.ndarray | None) -> Look:
        pixels, box = self._zones.watched_only(frame.pixels), self._zones.watched_box
        tokens = self._encoder.tokens(crop(pixels, box))
        logits, patches = self._model.logits(tokens)
        maps = [(box, patches[..., index]) for index in range(len(HAZARDS))]
        due = change is None or frame.time_s - self._zoomed_s >= _ZOOM_S - 0.03
        if (
            logits[_FIRE] < 0
            and due
            and (near := _flame_like(pixels, change, *maps[_FIRE])) is not None
        ):
            self._zoomed_s = frame.time_s
            closer, patches = self._model.logits(self._encoder.tokens(crop(pixels, near)))
            if closer[_FIRE] - _ZOOM_DOUBT > logits[_FIRE]:
                logits[_FIRE], maps[_FIRE] = (
                    closer[_FIRE] - _ZOOM_DOUBT,
                    (near, patches[..., _FIRE]),
                )
        return Look(
            dict(zip(HAZARDS, expit(logits).astype(float).round(4).tolist(), strict=True)),
            {name: _heat(*maps[i]) for i, name in enumerate(HAZARDS) if logits[i] >= 0},
            pooled(tokens),
        )


def _flame_like(
    pixels: np.ndarray, change: np.ndarray | None, box: np.ndarray, patches: np.ndarray
) -> np.ndarray | None:
    """The box around the spot that glows, has changed as no lamp does, and most looks the part."""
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
