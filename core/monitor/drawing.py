"""Drawing a result on frames. Analysis never pays for this."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

import cv2
import numpy as np
from supervision import ColorPalette

from core.events.event import Event
from core.features.motion import optical_flow, small_grey
from core.media.pictures import Frame
from core.monitor.masks import Masks
from core.monitor.result import Heat, MonitorResult, Overlays, Track
from core.monitor.zones import Zones
from core.records import clock, in_words

_TRAIL_S = 2.0
_ARROW_S = 0.2  # An arrow shows this much of the movement.
_BLUR_MARGIN_S = 0.7  # A person is in view a little before and after being tracked.
_ALARM = (225, 29, 72)
ZONE_COLOURS = {"watch": (45, 212, 191), "hide": (148, 163, 184), "keep-out": (251, 191, 36)}


class Painter:
    """Paints one clip's frames, in order."""

    def __init__(
        self,
        tracks: Sequence[Track],
        overlays: Overlays,
        masks: Masks,
        *,
        heat: Callable[[float], Heat] = lambda time_s: {},
        zones: Zones | None = None,
    ) -> None:
        self._heat = heat
        self._zones = zones or Zones()
        self._tracks = tracks
        self._overlays = overlays
        self._masks = masks
        self._before: tuple[float, np.ndarray] | None = None

    @classmethod
    def of(cls, result: MonitorResult, overlays: Overlays, masks: Masks) -> "Painter":
        """It shows a hazard only while that is an event: not in the other mode, nor for a blink."""
        seen = [(moment.time_s, moment.seen.heat) for moment in result.timeline if moment.seen]

        def heat(time_s: float) -> Heat:
            latest = seen[max(0, bisect_right(seen, time_s + 1e-3, key=lambda pair: pair[0]) - 1)][
                1
            ]
            now = {e.label for e in result.events if e.start_s - 0.01 <= time_s <= e.end_s}
            return {name: values for name, values in latest.items() if name in now}

        return cls(result.tracks, overlays, masks, heat=heat, zones=Zones(result.zones))

    def paint(self, frame: Frame) -> Frame:
        frame = self._zones.hide(frame)
        canvas, overlays, time_s = frame.pixels.copy(), self._overlays, frame.time_s
        size = np.tile(canvas.shape[1::-1], 2)
        if overlays.blur_people:
            for track in self._tracks:
                if (
                    track.label == "person"
                    and (box := track.box_at(time_s, margin_s=_BLUR_MARGIN_S)) is not None
                ):
                    _blur(canvas, box * size)
        if overlays.hazards:
            _show_heat(canvas, self._heat(time_s))
        for zone in self._zones.all:
            left, top, right, bottom = (size * zone.box).astype(int).tolist()
            cv2.rectangle(canvas, (left, top), (right, bottom), ZONE_COLOURS[zone.kind], 1)
        if overlays.flow:
            self._arrows(canvas, frame)
        for track in self._tracks:
            if (box := track.box_at(time_s)) is None:
                continue
            colour = ColorPalette.DEFAULT.by_idx(track.id).as_rgb()
            left, top, right, bottom = (box * size).astype(int).tolist()
            if outlines := self._masks.get(track.id):
                _, outline = min(outlines, key=lambda key: abs(key[0] - time_s))
                _tint(canvas[top:bottom, left:right], outline, colour)
            if overlays.boxes:
                cv2.rectangle(canvas, (left, top), (right, bottom), colour, 2)
            if overlays.ids:
                past = (
                    track.box_at(time_s - age, margin_s=0) for age in np.arange(0, _TRAIL_S, 0.1)
                )
                feet = [((b[0] + b[2]) / 2, b[3]) * size[:2] for b in past if b is not None]
                cv2.polylines(
                    canvas, [np.array(feet, np.int32).reshape(-1, 2)], False, colour, 2, cv2.LINE_AA
                )
            words = [track.label] * overlays.boxes + [f"#{track.id}"] * overlays.ids
            if words:
                caption(canvas, " ".join(words), (left, top), colour)
        return Frame(time_s, canvas)

    def _arrows(self, canvas: np.ndarray, frame: Frame) -> None:
        before, grey = self._before, small_grey(frame.pixels)
        self._before = frame.time_s, grey
        if before is None or frame.time_s <= before[0]:
            return
        moves = optical_flow(before[1], grey) * _ARROW_S / (frame.time_s - before[0])
        scale = canvas.shape[1] / grey.shape[1]
        for y, x in np.argwhere(np.hypot(*moves[4::8, 4::8].T).T > 1.5) * 8 + 4:
            start, end = (np.array([(x, y), (x, y) + moves[y, x]]) * scale).astype(int).tolist()
            cv2.arrowedLine(canvas, start, end, (80, 255, 120), 1, cv2.LINE_AA, tipLength=0.3)


def _show_heat(canvas: np.ndarray, heat: Heat) -> None:
    """Tint each hazard, in a colour that no flame has, and name it."""
    for name, values in heat.items():
        strength = cv2.resize(values, canvas.shape[1::-1]).astype(np.float32) * (0.4 / 255)
        tint = cv2.merge([np.full(strength.shape, value, np.uint8) for value in (255, 0, 200)])
        canvas[:] = cv2.blendLinear(tint, canvas, strength, 1 - strength)
        left, top, *_ = cv2.boundingRect((strength > 0.24).astype(np.uint8))
        caption(canvas, in_words(name), (left, top), _ALARM)


def mark_event(canvas: np.ndarray, event: Event) -> np.ndarray:
    if event.box:
        edges = (np.tile(canvas.shape[1::-1], 2) * event.box).astype(int).tolist()
        cv2.rectangle(canvas, edges[:2], edges[2:], _ALARM, 2)
    words = f"{event.severity}: {in_words(event.label)} at {clock(event.start_s)}"
    caption(canvas, words, (0, len(canvas)), _ALARM)
    return canvas


def caption(
    canvas: np.ndarray, text: str, corner: tuple[int, int], colour: tuple[int, int, int]
) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)
    left, bottom = corner[0], max(corner[1], height + 6)
    cv2.rectangle(
        canvas, (left, bottom - height - 6), (left + width + 6, bottom), colour, cv2.FILLED
    )
    ink = (0, 0, 0) if np.dot(colour, (0.3, 0.6, 0.1)) > 140 else (255, 255, 255)
    cv2.putText(
        canvas, text, (left + 3, bottom - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.45, ink, 1, cv2.LINE_AA
    )


def _blur(canvas: np.ndarray, box: np.ndarray) -> None:
    margin = (box[2:] - box[:2]) * 0.15
    left, top, right, bottom = (
        np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0).astype(int)
    )
    if (region := canvas[top:bottom, left:right]).size:
        region[:] = cv2.resize(
            cv2.resize(region, (4, 7), interpolation=cv2.INTER_AREA), region.shape[1::-1]
        )


def _tint(region: np.ndarray, outline: np.ndarray, colour: tuple[int, int, int]) -> None:
    if region.size:
        inside = cv2.resize(outline, region.shape[1::-1]) > 0
        region[inside] = region[inside] // 2 + np.array(colour, np.uint8) // 2
