"""Motion and tracked objects, frame by frame."""

from dataclasses import dataclass

import numpy as np
from supervision import Detections

from core.features.motion import bodily_speed, changed_share, optical_flow, small_grey
from core.media.pictures import Frame
from core.monitor.detection import HybridDetector
from core.monitor.presets import Preset
from core.monitor.stopwatch import Stopwatch
from core.monitor.tracking import Tracker

_STILL = np.zeros((1, 1), np.float32)


@dataclass(frozen=True)
class Motion:
    frame: Frame  # With its hidden zones blacked out.
    grey: np.ndarray
    flow: np.ndarray | None  # None where nothing has changed.
    speed: np.ndarray  # Across the picture, in picture lengths per second.


@dataclass(frozen=True)
class View(Motion):
    """One analysed frame."""

    objects: Detections


class Follower:
    """`measure` needs no network, so it can run ahead of `follow`, on another thread."""

    def __init__(
        self, detector: HybridDetector, tracker: Tracker, preset: Preset, watch: Stopwatch
    ) -> None:
        self.tracker = tracker
        self.last: View | None = None
        self._detector = detector
        self._preset = preset
        self._watch = watch
        self._measured: Motion | None = None

    def measure(self, frame: Frame) -> Motion:
        with self._watch("optical flow"):
            before, grey, flow, speed = self._measured, small_grey(frame.pixels), None, _STILL
            if before and changed_share(before.grey, grey) > 0:
                flow = optical_flow(before.grey, grey, method=self._preset.flow)
                elapsed_s = max(frame.time_s - before.frame.time_s, 1e-3)
                speed = bodily_speed(flow, before.grey, grey) / (max(grey.shape) * elapsed_s)
        self._measured = Motion(frame, grey, flow, speed)
        return self._measured

    def follow(self, motion: Motion) -> View:
        found = self._detector.update(motion.frame, motion.grey, motion.flow)
        with self._watch("tracking"):
            tracked = self.tracker.update(found, motion.frame.time_s)
        objects = tracked if self.last else found[np.asarray(found.confidence) >= 0.5]
        self.last = View(**vars(motion), objects=objects)
        return self.last
