"""Objects: when each detector runs, what stands in for it between runs, and their tracks."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from supervision import Detections
from trackers import BIoU, ByteTrackTracker

from core.features.pictures import changed_share, denoise
from core.media.stream import Frame
from core.models.detectors import SURE, Detr, Yolo
from core.models.members import load_member
from core.models.runtime import Runtime
from core.perception.presets import Preset
from core.perception.stream import Stopwatch
from core.perception.ticks import Track

WEAK = 0.25  # From here, a detection can continue a track; only a sure one starts it.
CARRIED = "carried"  # Marks the boxes that flow moved, and no detector found, in this frame.
_STILL = 0.0003  # The share of the picture that may change while nothing moves.
_DOUBT = (0.35, 0.6)
_DOUBT_CHECK_S = 1.0
_SCALE = 1000  # The tracker's filter is tuned for pixels.
_FAMILIES = (1, 9, 14, 24, 29, 39, 46, 56, 62, 68, 73)  # Where COCO's supercategories begin.
_TOO_LONG_S = 0.9  # After this long without a frame, a walker has left their last box.
_ROW = 8  # Time, box, confidence, class, and whether the box was carried.


def detectors_for(runtime: Runtime, preset: Preset) -> list[Yolo | Detr]:
    """The leading detector, and the one that checks it, if any."""
    detr = Detr(runtime.network(preset.detector), short_side=preset.detr_side)
    if (yolo := runtime.shared(load_member, "yolo")) is None:
        return [detr]
    return [Yolo(yolo), detr] if preset.check_s else [Yolo(yolo)]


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
class _Scheduled:
    detector: Yolo | Detr
    found: Detections = field(default_factory=Detections.empty)
    ran_s: float = -np.inf
    saw: np.ndarray | None = None  # The small grey picture that it last ran on.

    def is_due(self, time_s: float, every_s: float, grey: np.ndarray) -> bool:
        if self.saw is None:
            return True
        return time_s - self.ran_s >= every_s - 0.03 and changed_share(self.saw, grey) > _STILL


class HybridDetector:
    """One stream's objects. The first detector leads; a second checks key frames and doubts."""

    def __init__(
        self, detectors: Sequence[Yolo | Detr], preset: Preset, stopwatch: Stopwatch
    ) -> None:
        self._members = [_Scheduled(detector) for detector in detectors]
        self._lead = self._members[0]
        self._preset = preset
        self._stopwatch = stopwatch

    def update(
        self, frame: Frame, grey: np.ndarray, flow: np.ndarray | None, *, least: float = WEAK
    ) -> Detections:
        pixels = frame.pixels
        for member in self._members:
            if member.is_due(frame.time_s, self._interval_s(member), grey):
                if self._preset.denoise and pixels is frame.pixels:
                    with self._stopwatch("denoising"):
                        pixels = denoise(pixels)
                with self._stopwatch("detection"):
                    member.found = member.detector.detect(pixels, least=least)
                member.found[CARRIED] = np.zeros(len(member.found), bool)
                member.ran_s, member.saw = frame.time_s, grey
            elif len(member.found):
                boxes = member.found.xyxy if flow is None else carry(member.found.xyxy, flow)
                member.found = replace(
                    member.found, xyxy=boxes, data={CARRIED: np.ones(len(boxes), bool)}
                )
        return reduce(merge, (member.found for member in self._members))

    def _interval_s(self, member: _Scheduled) -> float:
        if member is self._lead:
            return self._preset.detect_s
        scores = np.asarray(self._lead.found.confidence)
        doubtful = ((scores > _DOUBT[0]) & (scores < _DOUBT[1])).any()
        return min(self._preset.check_s or np.inf, _DOUBT_CHECK_S if doubtful else np.inf)


class ObjectTracker:
    def __init__(self, names: Sequence[str], *, frame_s: float, keep_s: float = math.inf) -> None:
        """Each track's history reaches back `keep_s` seconds."""
        self.names = names
        self._keep_s = keep_s
        self._bytetrack = ByteTrackTracker(
            lost_track_buffer=45,  # In thirtieths of a second.
            frame_rate=1 / frame_s,
            track_activation_threshold=SURE,
            high_conf_det_threshold=0.5,
            minimum_iou_threshold=0.05,
            iou=BIoU(0.3),  # Widened boxes: a small, quick object leaves its own between frames.
        )
        self._rows: dict[int, array] = defaultdict(lambda: array("d"))
        self._first: tuple[float, Detections] | None = None
        self._last_s = -math.inf

    def update(self, found: Detections, time_s: float) -> Detections:
        """The detections that belong to a track. Where frames are too far apart, the sure ones."""
        found = found.with_nms(0.45)  # DETR sometimes finds one object twice.
        self._first = self._first or (time_s, found)
        elapsed_s, self._last_s = time_s - self._last_s, time_s
        # ByteTrack ignores classes. With each family in a region of its own, a car can turn out to
        # be a truck, but a person cannot turn into a table.
        regions = 2 * np.searchsorted(_FAMILIES, found.class_id, "right")[:, None]
        apart = replace(found, xyxy=(found.xyxy + regions) * _SCALE)
        tracked = self._bytetrack.update(apart, timestamp=time_s)
        tracked = tracked[tracked.tracker_id >= 0]
        tracked.xyxy = tracked.xyxy / _SCALE % 2
        tracked.tracker_id = tracked.tracker_id + 1
        for box, _, confidence, kind, number, notes in tracked:
            rows = self._rows[number]
            # Drop carried boxes between two detections: passers-by drag the flow along.
            if len(rows) > _ROW and rows[-1]:
                del rows[-_ROW:]
            rows.extend([time_s, *box, confidence, kind, notes[CARRIED]])
        if self._keep_s < math.inf:
            self._forget(time_s - self._keep_s)
        return tracked if elapsed_s < _TOO_LONG_S else found[np.asarray(found.confidence) >= 0.5]

    def _forget(self, before_s: float) -> None:
        for number, rows in list(self._rows.items()):
            del rows[: _ROW * bisect_left(rows[::_ROW], before_s)]
            if not rows:
                del self._rows[number]

    def tracks(self, *, shortest_s: float) -> tuple[Track, ...]:
        """A track under `shortest_s` rests on one detection, and is dropped if there were more."""
        if self._first is None:
            return ()
        first_s, first = self._first
        if self._last_s - first_s <= shortest_s:  # Too brief to follow anything, as in a photo.
            sure = first[np.asarray(first.confidence) >= 0.5]
            rows = [np.array([[first_s, *box, score, kind]]) for box, _, score, kind, *_ in sure]
            return tuple(self._track(number, path) for number, path in enumerate(rows, 1))
        paths = {n: _while_sure(np.reshape(rows, (-1, _ROW))) for n, rows in self._rows.items()}
        return tuple(
            self._track(int(number), path)
            for number, path in paths.items()
            if np.ptp(path[:, 0]) >= shortest_s
        )

    def _track(self, number: int, path: np.ndarray) -> Track:
        times = path[:, 0].round(3).tolist()
        votes = np.bincount(path[:, 6].astype(int), path[:, 5])
        return Track(
            id=number,
            label=self.names[int(votes.argmax())],
            score=float(path[:, 5].mean()),
            start_s=times[0],
            end_s=times[-1],
            times_s=tuple(times),
            boxes=tuple(map(tuple, path[:, 1:5].round(4).tolist())),
        )


def _while_sure(path: np.ndarray) -> np.ndarray:
    """Weak detections bridge an occlusion, but can also keep a track alive on a shadow."""
    sure = path[path[:, 5] >= SURE, 0]
    return path[path[:, 0] <= sure.max(initial=path[0, 0])]
