"""Instance masks on key frames. They take about a second each, so they are made only on request."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from core.media.pictures import Frame
from core.models.segmenter import MOST_BOXES, Segmenter
from core.monitor.result import Track

_KEY_S, _MOST_KEYS = 2.0, 15
_SIDE = 96
# Per track id, the time of each key frame and the object's outline within its box there.
Masks = dict[int, list[tuple[float, np.ndarray]]]


def key_interval_s(duration_s: float) -> float:
    return max(_KEY_S, duration_s / _MOST_KEYS)


def key_masks(segmenter: Segmenter, key_frames: Iterable[Frame], tracks: Sequence[Track]) -> Masks:
    masks: Masks = defaultdict(list)
    for frame in key_frames:
        present = [track for track in tracks if track.box_at(frame.time_s) is not None]
        present = sorted(present, key=lambda track: -track.score)[:MOST_BOXES]
        if present:
            boxes = np.array([track.box_at(frame.time_s) for track in present])
            for track, box, logits in zip(
                present, boxes, segmenter.masks(frame.pixels, boxes), strict=True
            ):
                left, top, right, bottom = np.minimum(box * len(logits), len(logits) - 1).astype(
                    int
                )
                inside = cv2.resize(logits[top : bottom + 1, left : right + 1], (_SIDE, _SIDE))
                masks[track.id].append((frame.time_s, inside))
    return dict(masks)
