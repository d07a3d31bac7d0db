"""What is kept of an alert: a picture, and a clip of the time around it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from core.events.event import Event
from core.events.store import EventStore, StoredEvent
from core.media.pictures import Frame
from core.media.writing import jpeg, write_sound, write_video

MARGIN_S = 5.0
LONGEST_S = 60.0  # Of a longer event, the clip holds the beginning.


def clip_span_s(event: Event) -> tuple[float, float]:
    start_s = max(0, event.start_s - MARGIN_S)
    return start_s, min(event.end_s + MARGIN_S, start_s + LONGEST_S)


def attach_picture(store: EventStore, stored: StoredEvent, pixels: np.ndarray) -> StoredEvent:
    return store.attach(stored.id, "picture", lambda file: file.write_bytes(jpeg(pixels)))


def attach_clip(
    store: EventStore,
    stored: StoredEvent,
    start_s: float,
    frames: Iterable[Frame],
    sound: np.ndarray | None,
) -> StoredEvent:
    """`sound` begins at `start_s`. Either sense may be missing."""
    moved = (replace(frame, time_s=max(0, frame.time_s - start_s)) for frame in frames)
    first = next(moved, None)

    def write(file: Path) -> None:
        if first:
            write_video(file, chain([first], moved), None if sound is None else [sound])
        elif sound is not None:
            write_sound(file, sound, container="mp4", codec="aac", bit_rate=48_000)

    return store.attach(stored.id, "clip", write) if first or sound is not None else stored
