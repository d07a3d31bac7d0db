"""When each detector runs, and what stands in for it between runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from time import perf_counter
from typing import Protocol

import numpy as np
from supervision import Detections

from core.features.motion import changed_share, denoise
from core.media.pictures import Frame
from core.monitor.presets import Preset
from core.monitor.stopwatch import Stopwatch

WEAK = 0.25  # From here, a detection can continue a track; only a sure one starts it.
CARRIED = "carried"  # Marks the boxes that flow moved, and no detector found, in this frame.
_STILL = 0.0003  # The share of the picture that may change while nothing moves.
_DOUBT = (0.35, 0.6)
_DOUBT_CHECK_S = 1.0
# Live, a detector rests this many times as long as it took, so a busy machine detects less often.
_REST, _LONGEST_REST_S = 8, 2.0


class Detector(Protocol):
    def detect(self, pixels: np.ndarray, *, least: float) -> Detections: ...


def merge(lead: Detections, check: Detections) -> Detections:
    """Cross-detector NMS. One detector's own boxes are kept: they may be two people in a crowd."""
    if not len(lead) or not len(check):
        return lead if len(lead) else check
    return Detections.merge([lead, check]).with_nms(0.5)


def carry(boxes: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Move each box with the flow in its middle, where the object is and the background is not."""
    size = np.array(flow.shape[1::-1])
    moved = boxes.copy()
    for box in moved:
        inset = (box[2:] - box[:2]) / 4
        left, top = np.minimum((box[:2] + inset) * size, size - 1).astype(int)
        right, bottom = ((box[2:] - inset) * size).astype(int)
        middle = flow[top : bottom + 1, left : right + 1].reshape(-1, 2)
        box += np.tile(np.median(middle[:: 1 + len(middle) // 200], axis=0) / size, 2)
    return moved.clip(0, 1)


@dataclass
class _Member:
    detector: Detector
    found: Detections = field(default_factory=Detections.empty)
    ran_s: float = -np.inf
    rest_s: float = 0.0
    saw: np.ndarray | None = None  # The small grey picture that it last ran on.

    def is_due(self, time_s: float, every_s: float, grey: np.ndarray) -> bool:
        if self.saw is None:
            return True
        return (
            time_s - self.ran_s >= max(every_s, self.rest_s) - 0.03
            and changed_share(self.saw, grey) > _STILL
        )


class HybridDetector:
    """One stream's objects. The first detector leads; a second checks key frames and doubts."""

    def __init__(
        self, detectors: Sequence[Detector], preset: Preset, watch: Stopwatch, *, live: bool = False
    ) -> None:
        self._live = live
        self._members = [_Member(detector) for detector in detectors]
        self._lead = self._members[0]
        self._preset = preset
        self._watch = watch

    def update(
        self, frame: Frame, grey: np.ndarray, flow: np.ndarray | None, *, least: float = WEAK
    ) -> Detections:
        pixels = None
        for member in self._members:
            if member.is_due(frame.time_s, self._interval_s(member), grey):
                if pixels is None:
                    pixels = self._cleaned(frame.pixels)
                started = perf_counter()
                with self._watch("detection"):
                    member.found = member.detector.detect(pixels, least=least)
                member.found[CARRIED] = np.zeros(len(member.found), bool)
                member.ran_s, member.saw = frame.time_s, grey
                member.rest_s = (
                    min((perf_counter() - started) * _REST, _LONGEST_REST_S) * self._live
                )
            elif len(member.found):
                boxes = member.found.xyxy if flow is None else carry(member.found.xyxy, flow)
                member.found = replace(
                    member.found, xyxy=boxes, data={CARRIED: np.ones(len(boxes), bool)}
                )
        return reduce(merge, (member.found for member in self._members))

    def _interval_s(self, member: _Member) -> float:
        if member is self._lead:
            return self._preset.detect_s
        scores = np.asarray(self._lead.found.confidence)
        doubtful = ((scores > _DOUBT[0]) & (scores < _DOUBT[1])).any()
        return min(self._preset.check_s or np.inf, _DOUBT_CHECK_S if doubtful else np.inf)

    def _cleaned(self, pixels: np.ndarray) -> np.ndarray:
        if not self._preset.denoise:
            return pixels
        with self._watch("denoising"):
            return denoise(pixels)
