"""Drawing objects, hazards, zones and events on frames, and writing annotated copies."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import supervision as sv
from PIL import Image

from core.annotate.overlays import Annotations, Overlays
from core.errors import InputError
from core.events.event import Event
from core.features.pictures import crop, optical_flow, small_grey
from core.media.container import Progress
from core.media.recording import Recording, contents_of
from core.media.sound import mixed_sound
from core.media.stream import Frame
from core.media.writing import write_video
from core.models.pictures import MOST_BOXES, Segmenter
from core.models.runtime import Runtime
from core.perception.picture.zones import Zones
from core.perception.ticks import Heat, Track
from core.records import clock, in_words

# Per track id, the time of each key frame and the object's outline within its box there.
Masks = dict[int, list[tuple[float, np.ndarray]]]
_TRAIL_FRAMES = 40
_ARROW_S = 0.2  # An arrow shows this much of the movement.
_BLUR_S = 0.7  # A person is in view a little before and after being tracked.
# Supervision takes frames for BGR. Ours are RGB, so these give blue first.
_ALARM = sv.Color(72, 29, 225)
_ZONE_COLOURS = {
    "watch": sv.Color(191, 212, 45),
    "hide": sv.Color(184, 163, 148),
    "keep-out": sv.Color(36, 191, 251),
}
_LIGHT = sv.ColorPalette.from_hex(
    ["#38bdf8", "#a3e635", "#fbbf24", "#e879f9", "#5eead4", "#fdba74"]
)
_BY_TRACK: dict[str, Any] = {"color": _LIGHT, "color_lookup": sv.ColorLookup.TRACK}
_TEXT: dict[str, Any] = {"text_scale": 0.45, "text_padding": 3, "smart_position": True}
LONGEST_SIDE = 960
_KEY_S, _MOST_KEYS = 2.0, 15  # A frame's masks take about a second, so only key frames get them.


class Annotator:
    """Draws on one stream's frames, in order."""

    def __init__(self, overlays: Overlays, zones: Zones, masks: Masks | None = None) -> None:
        self._overlays, self._zones, self._masks = overlays, zones, masks or {}
        self._trails = sv.TraceAnnotator(
            position=sv.Position.BOTTOM_CENTER, trace_length=_TRAIL_FRAMES, **_BY_TRACK
        )
        self._before: tuple[float, np.ndarray] | None = None

    def draw_recorded(self, frame: Frame, found: Annotations) -> Frame:
        people = [track for track in found.tracks if track.label == "person"]
        blurred = objects_at(people if self._overlays.blur_people else (), frame.time_s, _BLUR_S)
        latest = bisect_right(found.heat, frame.time_s + 1e-3, key=lambda pair: pair[0]) - 1
        objects = objects_at(found.tracks, frame.time_s)
        heat = found.heat[max(0, latest)][1] if found.heat else {}
        return self.draw(self._zones.hide(frame), objects, heat, blurred.xyxy)

    def draw(self, frame: Frame, objects: sv.Detections, heat: Heat, blurred: Any = ()) -> Frame:
        """`objects` have boxes from 0 to 1, ids, and a `class_name`. `blurred` are more boxes."""
        canvas, overlays, boxes = frame.pixels.copy(), self._overlays, np.reshape(blurred, (-1, 4))
        margins = np.tile(boxes[:, 2:] - boxes[:, :2], 2) * [-0.15, -0.15, 0.15, 0.15]
        sv.PixelateAnnotator().annotate(canvas, sv.Detections((boxes + margins) * _size(canvas)))
        if overlays.hazards:
            _show_heat(canvas, heat)
        for zone in self._zones.all:
            outline = sv.Rect.from_xyxy(tuple(zone.box * _size(canvas)))
            sv.draw_rectangle(canvas, outline, _ZONE_COLOURS[zone.kind], 1)
        if overlays.flow:
            self._show_flow(canvas, frame)
        ids = np.asarray(objects.tracker_id)
        scaled = sv.Detections(objects.xyxy * _size(canvas), tracker_id=ids)
        if self._masks and len(objects):
            scaled.mask = np.zeros((len(objects), *canvas.shape[:2]), bool)
            for mask, box, number in zip(scaled.mask, objects.xyxy, ids, strict=True):
                if outlines := self._masks.get(number):
                    _, logits = min(outlines, key=lambda key: abs(key[0] - frame.time_s))
                    crop(mask, box)[:] = cv2.resize(logits, crop(mask, box).shape[::-1]) > 0
            sv.MaskAnnotator(**_BY_TRACK).annotate(canvas, scaled)
        if overlays.boxes:
            sv.BoxAnnotator(**_BY_TRACK).annotate(canvas, scaled)
        if overlays.ids:
            self._trails.annotate(canvas, scaled)
        if overlays.boxes or overlays.ids:
            labels = [
                f"{name if overlays.boxes else ''} {f'#{number}' if overlays.ids else ''}".strip()
                for name, number in zip(objects.data["class_name"], ids, strict=True)
            ]
            captions = sv.LabelAnnotator(**_BY_TRACK, **_TEXT, text_color=sv.Color.BLACK)
            captions.annotate(canvas, scaled, labels)
        return Frame(frame.time_s, canvas)

    def _show_flow(self, canvas: np.ndarray, frame: Frame) -> None:
        before, grey = self._before, small_grey(frame.pixels)
        self._before = frame.time_s, grey
        if before is None or frame.time_s <= before[0]:
            return
        moves = optical_flow(before[1], grey) * _ARROW_S / (frame.time_s - before[0])
        scale = canvas.shape[1] / grey.shape[1]
        for y, x in np.argwhere(np.hypot(*moves[4::8, 4::8].T).T > 1.5) * 8 + 4:
            start, end = (np.array([(x, y), (x, y) + moves[y, x]]) * scale).astype(int).tolist()
            cv2.arrowedLine(canvas, start, end, (80, 255, 120), 1, cv2.LINE_AA, tipLength=0.3)


def objects_at(tracks: Sequence[Track], time_s: float, margin_s: float = 0.2) -> sv.Detections:
    boxes = [(track, track.box_at(time_s, margin_s=margin_s)) for track in tracks]
    present = [(track, box) for track, box in boxes if box is not None]
    return sv.Detections(
        np.reshape([box for _, box in present], (-1, 4)),
        confidence=np.array([track.score for track, _ in present]),
        tracker_id=np.array([track.id for track, _ in present], int),
        data={"class_name": np.array([track.label for track, _ in present])},
    )


def _show_heat(canvas: np.ndarray, heat: Heat) -> None:
    """Tint each hazard, in a colour that no flame has, and name it."""
    for name, values in heat.items():
        strength = cv2.resize(values, canvas.shape[1::-1]).astype(np.float32) * (0.4 / 255)
        tint = cv2.merge([np.full(strength.shape, value, np.uint8) for value in (255, 0, 200)])
        canvas[:] = cv2.blendLinear(tint, canvas, strength, 1 - strength)
        left, top, *_ = cv2.boundingRect((strength > 0.24).astype(np.uint8))
        _caption(canvas, in_words(name), left, top)


def mark_event(canvas: np.ndarray, event: Event) -> np.ndarray:
    if event.box:
        sv.draw_rectangle(canvas, sv.Rect.from_xyxy(tuple(event.box * _size(canvas))), _ALARM)
    words = f"{event.severity}: {in_words(event.label)} at {clock(event.start_s)}"
    _caption(canvas, words, 0, len(canvas))
    return canvas


def _caption(canvas: np.ndarray, text: str, left: int, bottom: int) -> None:
    corner = sv.Detections(np.array([[left, bottom, left, bottom]], float))
    labels = sv.LabelAnnotator(_ALARM, sv.ColorLookup.INDEX, **_TEXT)
    labels.annotate(canvas, corner, [text])


def _size(pixels: np.ndarray) -> np.ndarray:
    """What turns a box from 0 to 1 into pixels."""
    return np.tile(pixels.shape[1::-1], 2)


def render(
    runtime: Runtime,
    path: Path,
    found: Annotations,
    target: Path,
    overlays: Overlays,
    progress: Progress,
) -> None:
    def frames(every_s: float) -> Iterator[Frame]:
        for frame in Recording(path, every_s=every_s, longest=LONGEST_SIDE).pictures():
            if isinstance(frame, Frame):
                progress(frame.time_s, found.duration_s)
                yield frame

    contents = contents_of(path)
    if not contents.picture:
        raise InputError(f"{path.name} has no picture to draw on.")
    endings = (".jpg", ".jpeg", ".png") if contents.photo else (".mp4",)
    if target.suffix.lower() not in endings:
        raise InputError(f"The annotated copy of {path.name} needs a name ending in {endings[0]}.")
    if target.exists() and target.samefile(path):
        raise InputError(f"The annotated copy would replace {path.name}. Give it another name.")

    keys = frames(max(_KEY_S, found.duration_s / _MOST_KEYS)) if overlays.masks else ()
    annotator = Annotator(overlays, Zones(found.zones), _masks(Segmenter(runtime), keys, found))
    drawn = (annotator.draw_recorded(frame, found) for frame in frames(1 / 31))
    draft = target.with_stem(f".{target.stem}.draft")
    try:
        if contents.photo:
            Image.fromarray(next(drawn).pixels).save(draft, quality=90)
        else:
            write_video(draft, drawn, mixed_sound(path) if contents.sound else None)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _masks(segmenter: Segmenter, key_frames: Iterable[Frame], found: Annotations) -> Masks:
    masks: Masks = defaultdict(list)
    for frame in key_frames:
        objects = objects_at(found.tracks, frame.time_s)
        surest = np.argsort(-np.asarray(objects.confidence))[:MOST_BOXES]
        boxes, ids = objects.xyxy[surest], np.asarray(objects.tracker_id)[surest]
        outlines = segmenter.masks(frame.pixels, boxes) if len(boxes) else ()
        for number, box, logits in zip(ids, boxes, outlines, strict=True):
            masks[number].append((frame.time_s, crop(logits, box).copy()))
    return masks
