"""Everything that is seen in one stream of frames."""

from dataclasses import dataclass

import numpy as np
from supervision import Detections

from core.features.motion import optical_flow, small_grey
from core.media.pictures import Frame
from core.monitor.detection import HybridDetector
from core.monitor.presets import Preset
from core.monitor.stopwatch import Stopwatch
from core.monitor.tracking import Tracker


@dataclass(frozen=True)
class View:
    """One analysed frame."""

    frame: Frame
    grey: np.ndarray
    speed: np.ndarray  # Per pixel of `grey`, in picture lengths per second.
    objects: Detections


class Sight:
    def __init__(
        self, detector: HybridDetector, tracker: Tracker, preset: Preset, watch: Stopwatch
    ) -> None:
        self.tracker = tracker
        self._detector = detector
        self._preset = preset
        self._watch = watch
        self._last: View | None = None

    def see(self, frame: Frame) -> View:
        with self._watch("optical flow"):
            grey = small_grey(frame.pixels)
            flow, speed = None, np.zeros(grey.shape, np.float32)
            if self._last:
                flow = optical_flow(self._last.grey, grey, method=self._preset.flow)
                elapsed_s = max(frame.time_s - self._last.frame.time_s, 1e-3)
                speed = np.hypot(flow[..., 0], flow[..., 1]) / (max(grey.shape) * elapsed_s)
        found = self._detector.update(frame, grey, flow)
        with self._watch("tracking"):
            tracked = self.tracker.update(found, frame.time_s)
        objects = tracked if self._last else found[np.asarray(found.confidence) >= 0.5]
        self._last = View(frame, grey, speed, objects)
        return self._last
