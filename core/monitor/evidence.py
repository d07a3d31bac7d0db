"""Keeping a file's events, with evidence that is cut from the file."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from core.annotate.drawing import LONGEST_SIDE, Annotator, mark_event
from core.events.event import Event, StoredEvent, at_least
from core.events.evidence import attach_clip, attach_picture, clip_span_s
from core.events.store import EventStore
from core.media.container import Progress
from core.media.pictures import VideoTrack
from core.media.recording import contents_of, frame_at
from core.media.sound import read_sound
from core.monitor.result import MonitorResult, Overlays
from core.perception.picture.zones import Zones

_FRAME_S = 1 / 15


def keep_recorded(
    store: EventStore, path: Path, result: MonitorResult, progress: Progress
) -> list[StoredEvent]:
    """Analysing a file again adds no second copy of an event."""
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(1 << 20))
    digest.update(repr((path.name, path.stat().st_size, result.zones)).encode())
    keys = event_keys(result.events, digest.hexdigest(), store.keyed(digest.hexdigest()))
    kept = [
        store.put(event, source=path.name, key=key)
        for event, key in zip(result.events, keys, strict=True)
    ]
    for index, event in enumerate(result.events):
        if event.is_alert and not kept[index].clip:
            progress(event.start_s, result.duration_s)
            kept[index] = _with_evidence(store, kept[index], event, path, result)
    store.prune()
    return kept


def event_keys(events: Sequence[Event], digest: str, held: Mapping[str, StoredEvent]) -> list[str]:
    """`held` is what earlier analyses of the file stored.

    Another release or sensitivity may find the same event a moment earlier or later, and it then
    takes the stored one's key. It must be as severe, or it could hide an alert.
    """
    keys = [" ".join(filter(None, (digest, e.label, str(e.start_s), e.subject))) for e in events]
    for index, event in enumerate(events):
        if keys[index] not in held and not event.subject:
            same = (
                key
                for key, old in held.items()
                if key not in keys
                and old.label == event.label
                and at_least(event.severity, old.severity)
                and (old.start_s < event.end_s and event.start_s < old.end_s)
            )
            keys[index] = next(same, keys[index])
    return keys


def _with_evidence(
    store: EventStore, stored: StoredEvent, event: Event, path: Path, result: MonitorResult
) -> StoredEvent:
    contents, span_s = contents_of(path), clip_span_s(event)
    if frame := frame_at(path, event.peak_s - 0.01, longest=LONGEST_SIDE):
        annotator = Annotator(Overlays(ids=False), Zones(result.zones))
        pixels = annotator.draw_recorded(frame, result.annotations()).pixels
        stored = attach_picture(store, stored, mark_event(pixels, event))
    video = VideoTrack(path, every_s=_FRAME_S, longest=LONGEST_SIDE, span_s=span_s)
    frames = map(Zones(result.zones).hide, video if contents.video else ())
    sound = read_sound(path, span_s) if contents.sound else None
    return attach_clip(store, stored, span_s[0], frames, sound)
