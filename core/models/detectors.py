"""Object detectors, made alike: COCO classes, boxes from 0 to 1, and 0.5 as the threshold."""

import json
from functools import cache

import cv2
import numpy as np
from supervision import Detections, xcycwh_to_xyxy

from core.models.catalogue import DETR
from core.models.runtime import Network

# DETR's output keeps places for eleven classes that COCO never labelled.
COCO_IDS = [i for i in range(91) if i not in (0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
SURE = 0.7
_MOST_BOXES = 1000  # Before NMS, whose time grows with their square.


@cache
def class_names() -> list[str]:
    names = json.loads(DETR.file("config.json").read_bytes())["id2label"]
    return [names[str(index)] for index in COCO_IDS]


class Detr:
    _CONFIDENCE = 0.9, 0.97

    def __init__(self, network: Network, *, short_side: int) -> None:
        self.network = network
        self._short_side = short_side

    def detect(self, pixels: np.ndarray, *, least: float) -> Detections:
        height, width, _ = pixels.shape
        scale = self._short_side / max(min(height, width), max(height, width) * 0.6)
        scores, boxes = self.network(_resized(pixels, scale)[None])
        return _detections(scores[:, COCO_IDS], boxes, self._CONFIDENCE, least)


class Yolo:
    _CONFIDENCE = 0.3, 0.45
    _IOU, _SIDE = 0.5, 640

    def __init__(self, network: Network) -> None:
        self.network = network

    def detect(self, pixels: np.ndarray, *, least: float) -> Detections:
        fitted = _resized(pixels, self._SIDE / max(pixels.shape))
        height, width, _ = fitted.shape
        square = np.full((1, self._SIDE, self._SIDE, 3), 114, np.uint8)
        square[0, :height, :width] = fitted
        scores, boxes = self.network(square)
        boxes = boxes * self._SIDE / [width, height, width, height]
        return _detections(scores, boxes, self._CONFIDENCE, least).with_nms(self._IOU)


def _resized(pixels: np.ndarray, scale: float) -> np.ndarray:
    size = [max(32, round(side * scale)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def _detections(
    scores: np.ndarray, boxes: np.ndarray, marks: tuple[float, float], least: float
) -> Detections:
    """`marks` are the detector's own threshold, and the score from which it is sure."""
    confidence = np.interp(scores.max(axis=1), [0, *marks, 1], [0, 0.5, SURE, 1])
    usable = np.flatnonzero((confidence >= least) & np.isfinite(boxes).all(axis=1))
    kept = np.sort(usable[np.argsort(-confidence[usable])[:_MOST_BOXES]])
    return Detections(
        xcycwh_to_xyxy(boxes[kept].astype(np.float32)).clip(0, 1),
        confidence=confidence[kept],
        class_id=scores[kept].argmax(axis=1),
    )
