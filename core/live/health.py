"""Noticing that a source is lost, frozen or covered: silence from it must not pass for safety."""

from collections.abc import Iterator

import cv2
import numpy as np

from core.features.motion import shrink, small_grey
from core.media.pictures import Frame
from core.monitor.findings import Finding
from core.taxonomy import RULES

_PATIENCE_S = {"source_lost": 2.0, "camera_covered": 4.0, "camera_frozen": 15.0}
_CHECK_S = 0.5
_FAINTEST_EDGE = 3  # A hand or a cloth shows shades and noise, but no edges.
_CODEC_NOISE = 2  # A real sensor, however still the room, soon differs by more than this.


class Health:
    def __init__(self) -> None:
        self.is_lost = False  # Set by whoever reads the source.
        self._since_s: dict[str, float] = {}
        self._checked_s = -np.inf
        self._still: np.ndarray | None = None

    def findings(self, now_s: float, frame: Frame | None) -> Iterator[Finding]:
        """Call it with each frame, and without one while none comes."""
        if now_s - self._checked_s < _CHECK_S:
            return
        self._checked_s = now_s
        fault = "source_lost" if self.is_lost else self._fault_in(frame)
        self._since_s = {fault: self._since_s.get(fault, now_s)} if fault else {}
        for name, since_s in self._since_s.items():
            if now_s - since_s >= _PATIENCE_S[name]:
                yield Finding(RULES[name], 1.0, since_s, now_s)

    def _fault_in(self, frame: Frame | None) -> str | None:
        if frame is None:  # The sound goes on, but a picture that there was has stopped.
            return None if self._still is None else "camera_frozen"
        grey, still = small_grey(frame.pixels), self._still
        same = still is not None and cv2.absdiff(still, grey).max() <= _CODEC_NOISE
        self._still = still if same else grey
        small = shrink(grey, longest=64).astype(np.float32)
        if np.quantile(np.abs(small - cv2.blur(small, (5, 5))), 0.98) < _FAINTEST_EDGE:
            return "camera_covered"
        return "camera_frozen" if same else None
