"""Everything that is seen in one stream, frame by frame."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from PIL import Image, ImageOps
from supervision import Detections

from core.features.pictures import crop, has_edges, motion_between, small_grey, wavelet_energy
from core.media.stream import Frame, TimedBuffer
from core.models.detectors import class_names
from core.models.runtime import Runtime
from core.perception.picture.hazards import HazardDetector, Hazards
from core.perception.picture.objects import HybridDetector, ObjectTracker, detectors_for
from core.perception.picture.zones import Zones
from core.perception.presets import Preset
from core.perception.stream import Stopwatch
from core.perception.ticks import CELLS, THUMB, TICK_S, Heat, PictureTick, Seen, tick_of

_RECENT_S = 2.0
_PERSON = 0
_CODEC_NOISE = 2  # A real sensor, however still the room, soon differs by more than this.


@dataclass(frozen=True)
class MeasuredFrame(Frame):
    """With its hidden zones blacked out."""

    grey: np.ndarray
    flow: np.ndarray | None  # None where nothing has changed.
    speed: np.ndarray  # Across the picture, in picture lengths per second.


@dataclass(frozen=True)
class AnalysedFrame(MeasuredFrame):
    objects: Detections  # With their tracks' ids.


@dataclass
class _OpenTick:
    first: AnalysedFrame
    hazards: Hazards
    paces: list[np.ndarray] = field(default_factory=list)  # Of each frame.


class PicturePerception:
    """Objects and motion come from every frame, and hazards from the first of each tick."""

    def __init__(
        self, runtime: Runtime, preset: Preset, zones: Zones, stopwatch: Stopwatch, keep_s: float
    ) -> None:
        self.detectors = detectors_for(runtime, preset)
        self.tracker = ObjectTracker(class_names(), frame_s=preset.frame_s, keep_s=keep_s)
        self.recent: TimedBuffer[AnalysedFrame] = TimedBuffer(_RECENT_S)
        self.lack = ""  # Why there is nothing to see in the latest tick.
        self.heat: Heat = {}  # Of that tick.
        self._objects = HybridDetector(self.detectors, preset, stopwatch)
        self._hazards = HazardDetector(runtime, zones)
        self._preset, self._zones, self._stopwatch = preset, zones, stopwatch
        self._measured: MeasuredFrame | None = None
        self._open: _OpenTick | None = None
        self._step_s = TICK_S  # Between the last two ticks.
        self._unchanged: np.ndarray | None = None  # The picture when it last changed.
        shown = zones.hide(Frame(0, np.ones(THUMB, np.uint8))).pixels
        self._shown = cv2.erode(shown, np.ones((7, 7), np.uint8)) > 0
        self._watched = cv2.erode(zones.watched_only(shown), np.ones((3, 3), np.uint8)) > 0
        fine = zones.hide(Frame(0, zones.watched_only(np.ones((480, 640), np.uint8)))).pixels
        self._is_hidden = not fine.any()

    def measure(self, frame: Frame) -> MeasuredFrame:
        """It needs no network, so it can run ahead of `feed`, on another thread."""
        if isinstance(frame, MeasuredFrame):
            return frame
        before, pixels = self._measured, frame.pixels
        if before and pixels.shape != before.pixels.shape:  # A phone was turned, for instance.
            pixels = np.asarray(ImageOps.pad(Image.fromarray(pixels), before.pixels.shape[1::-1]))
        pixels = self._zones.hide(Frame(frame.time_s, pixels)).pixels
        with self._stopwatch("optical flow"):
            grey = small_grey(pixels)
            previous, since_s = (before.grey, before.time_s) if before else (grey, 0)
            flow, speed = motion_between(previous, grey, frame.time_s - since_s, self._preset.flow)
        self._measured = MeasuredFrame(frame.time_s, pixels, grey, flow, speed)
        return self._measured

    def feed(self, frame: Frame) -> PictureTick | None:
        """Returns the previous tick, if this frame begins a new one."""
        measured, finished = self.measure(frame), None
        found = self._objects.update(measured, measured.grey, measured.flow)
        with self._stopwatch("tracking"):
            objects = self.tracker.update(found, frame.time_s)
        self.recent.add(frame.time_s, analysed := AnalysedFrame(**vars(measured), objects=objects))
        if self._open and (ticks := tick_of(frame.time_s) - tick_of(self._open.first.time_s)) > 0:
            self._step_s = ticks * TICK_S
            finished = self.end(0)
        if self._open is None:
            with self._stopwatch("hazards"):
                self._open = _OpenTick(analysed, self._hazards.detect(analysed, analysed.grey))
            self.heat = self._open.hazards.heat
            is_blank = not has_edges(analysed.grey, self._shown)
            self.lack = "hidden" if self._is_hidden else "blank" if is_blank else ""
        self._open.paces.append(_pace(analysed.speed))
        return finished

    def end(self, end_s: float) -> PictureTick | None:
        """Finish the open tick. It lasts until `end_s`, and at least as long as the last step."""
        tick, self._open = self._open, None
        if tick is None:
            return None
        first, hazards, objects = tick.first, tick.hazards, tick.first.objects
        with self._stopwatch("wavelets"):
            energy = wavelet_energy(first.grey)
        people = objects[objects.class_id == _PERSON] if len(objects) else Detections.empty()
        people = people[np.argsort(-np.asarray(people.confidence))]
        rows = np.column_stack([people.xyxy, np.asarray(people.confidence)])
        watching = list(self._zones.entered(people, "watch").values())
        watched = rows[np.any(watching, axis=0)] if watching else rows
        return PictureTick(
            first.time_s,
            max(end_s, tick_of(first.time_s) * TICK_S + self._step_s),
            Seen(len(objects), float(first.speed.mean()), energy, hazards.scores, hazards.heat),
            self.lack,
            self._is_frozen(first.grey),
            _contrast(first.grey),
            np.median(tick.paces, axis=0),  # A cut, or a light switch, jolts a single frame.
            hazards.embedding,
            float(np.mean(objects.confidence)) if len(objects) else 0.0,
            watched,
            {zone: rows[each] for zone, each in self._zones.entered(people, "keep-out").items()},
            self._watched,
            _without(self._watched, watched[:, :4]),
        )

    def _is_frozen(self, grey: np.ndarray) -> bool:
        if self._unchanged is None or cv2.absdiff(self._unchanged, grey).max() > _CODEC_NOISE:
            self._unchanged = grey
        return self._unchanged is not grey


def _pace(speed: np.ndarray) -> np.ndarray:
    rows, columns = CELLS
    smooth = cv2.resize(speed, (columns * 5, rows * 5))
    return smooth.reshape(rows, 5, columns, 5).max(axis=(1, 3))


def _contrast(grey: np.ndarray) -> np.ndarray:
    small = cv2.resize(grey, THUMB[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    light = np.log(small + 8)
    return light - cv2.blur(light, (9, 9))


def _without(mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    mask = mask.copy()
    for box in boxes:
        margin = (box[2:] - box[:2]) * 0.25
        crop(mask, np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0, 1))[:] = False
    return mask
