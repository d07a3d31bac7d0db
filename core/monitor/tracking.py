"""Giving detections stable ids, and collecting each object's path."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from supervision import Detections
from trackers import ByteTrackTracker

from core.monitor.result import Track

_SCALE = 1000  # The tracker's filter is tuned for pixels.
_ROW = 7  # Time, box, confidence and class.


class Tracker:
    def __init__(self, names: Sequence[str], *, frame_s: float) -> None:
        self._names = names
        self._bytetrack = ByteTrackTracker(
            lost_track_buffer=45,  # In thirtieths of a second.
            frame_rate=1 / frame_s,
            track_activation_threshold=0.6,
            high_conf_det_threshold=0.5,
            minimum_iou_threshold=0.2,
        )
        self._rows: dict[int, array] = defaultdict(lambda: array("d"))
        self._first: tuple[float, Detections] | None = None
        self._last_s = 0.0

    def update(self, found: Detections, time_s: float) -> Detections:
        """The detections that belong to a track."""
        self._first = self._first or (time_s, found)
        self._last_s = time_s
        tracked = self._bytetrack.update(replace(found, xyxy=found.xyxy * _SCALE), timestamp=time_s)
        tracked = tracked[tracked.tracker_id >= 0]
        tracked.xyxy = tracked.xyxy / _SCALE
        for box, _, confidence, kind, number, _ in tracked:
            self._rows[number].extend([time_s, *box, confidence, kind])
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
            paths = [np.array(rows).reshape(-1, _ROW) for rows in self._rows.values()]
            paths = [path for path in paths if np.ptp(path[:, 0]) >= shortest_s]
        return tuple(self._track(number, path) for number, path in enumerate(paths, 1))

    def _track(self, number: int, path: np.ndarray) -> Track:
        times = path[:, 0].round(3).tolist()
        votes = np.bincount(path[:, 6].astype(int), path[:, 5])
        return Track(
            id=number,
            label=self._names[int(votes.argmax())],
            score=float(path[:, 5].mean()),
            start_s=times[0],
            end_s=times[-1],
            times_s=tuple(times),
            boxes=tuple(map(tuple, path[:, 1:5].round(4).tolist())),
        )
