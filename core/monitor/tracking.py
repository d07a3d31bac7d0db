"""Giving detections stable ids, and collecting each object's path."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from supervision import Detections
from trackers import BIoU, ByteTrackTracker

from core.models.detectors import SURE
from core.monitor.detection import CARRIED
from core.monitor.result import Track

_SCALE = 1000  # The tracker's filter is tuned for pixels.
_FAMILIES = (1, 9, 14, 24, 29, 39, 46, 56, 62, 68, 73)  # Where COCO's supercategories begin.
_ROW = 8  # Time, box, confidence, class, and whether the box was carried.


class Tracker:
    def __init__(self, names: Sequence[str], *, frame_s: float, paths: bool = True) -> None:
        """Without `paths` it keeps no history, as a stream that never ends requires."""
        self.names = names
        self._paths = paths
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
        self._last_s = 0.0

    def update(self, found: Detections, time_s: float) -> Detections:
        """The detections that belong to a track."""
        found = found.with_nms(0.45)  # DETR sometimes finds one object twice.
        self._first = self._first or (time_s, found)
        self._last_s = time_s
        # ByteTrack ignores classes. With each family in a region of its own, a car can turn out to
        # be a truck, but a person cannot turn into a table.
        regions = 2 * np.searchsorted(_FAMILIES, found.class_id, "right")[:, None]
        apart = replace(found, xyxy=(found.xyxy + regions) * _SCALE)
        tracked = self._bytetrack.update(apart, timestamp=time_s)
        tracked = tracked[tracked.tracker_id >= 0]
        tracked.xyxy = tracked.xyxy / _SCALE % 2
        for box, _, confidence, kind, number, notes in tracked if self._paths else ():
            rows = self._rows[number]
            # In hindsight, a line between two detections beats flow, which passers-by drag along.
            if len(rows) > _ROW and rows[-1]:
                del rows[-_ROW:]
            rows.extend([time_s, *box, confidence, kind, notes[CARRIED]])
        return tracked

    def tracks(self, *, shortest_s: float) -> tuple[Track, ...]:
        """A track under `shortest_s` rests on one detection, and is dropped if there were more."""
        if self._first is None:
            return ()
        first_s, first = self._first
        if self._last_s - first_s <= shortest_s:  # Too brief to follow anything, as in a photo.
            paths = [np.array([[first_s, *box, score, kind]]) for box, _, score, kind, *_ in first]
            paths = [path for path in paths if path[0, 5] >= 0.5]
        else:
            paths = [_while_sure(np.array(rows).reshape(-1, _ROW)) for rows in self._rows.values()]
            paths = [path for path in paths if np.ptp(path[:, 0]) >= shortest_s]
        return tuple(self._track(number, path) for number, path in enumerate(paths, 1))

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
