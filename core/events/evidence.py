"""What is kept of an alert: a picture and a clip. A live source's is recorded as it happens."""

import io
import logging
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np

from core.errors import HearsightError
from core.events.event import Event, StoredEvent
from core.events.notifier import Notifier
from core.events.store import EventStore
from core.media.pictures import read_photo
from core.media.stream import Frame, Item, Sound, SoundBuffer, TimedBuffer
from core.media.writing import jpeg, write_sound, write_video

MARGIN_S = 5.0
LONGEST_S = 60.0  # Of a longer event, the clip holds the beginning.
log = logging.getLogger(__name__)
_HELD_S = LONGEST_S + 15  # An event may be confirmed, and its clip be cut, some seconds late.
_SAVE_S = 30  # A lasting event's end is brought up to date this often.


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


class EventRecorder:
    """Stores and sends one live source's events in the background, so analysis never waits.

    It holds the last of the stream, so that a clip can begin before its event.
    """

    def __init__(
        self,
        store: EventStore,
        source: str,
        notifier: Notifier | None = None,
        on_event: Callable[[Event], object] = lambda event: None,
    ) -> None:
        self.failure: str | None = None
        self._store = store
        self._source = source
        self._notifier = notifier
        self._on_event = on_event
        self._run = uuid.uuid4().hex
        self._writer = ThreadPoolExecutor(1, "hearsight-events")
        self._frames: TimedBuffer[tuple[float, bytes]] = TimedBuffer(_HELD_S)
        self._sound = SoundBuffer(_HELD_S)
        self._saved_s = 0.0
        self._unclipped: dict[int, Event] = {}

    def hold(self, item: Item) -> None:
        if isinstance(item, Frame):
            self._frames.add(item.time_s, (item.time_s, jpeg(item.pixels)))
        elif isinstance(item, Sound):
            self._sound.add(item.start_s, item)

    def report(self, event: Event, picture: np.ndarray | None, now_s: float) -> None:
        """An event that began, rose or ended."""
        if event.ongoing:
            self._on_event(event)
            if self._notifier:
                self._notifier.send(event, self._source, picture)
        if event.is_alert and (event.ongoing or event.number in self._unclipped):
            self._unclipped[event.number] = event
        began = datetime.now(UTC) - timedelta(seconds=max(0, now_s - event.start_s))
        self._writer.submit(self._save, event, began, picture)

    def advance(self, now_s: float, ongoing: Iterable[Event]) -> None:
        due = now_s - self._saved_s >= _SAVE_S
        self._saved_s = now_s if due else self._saved_s
        for event in ongoing:
            if event.number in self._unclipped:
                self._unclipped[event.number] = event
            if due:
                self._writer.submit(self._save, event)
        for event in list(self._unclipped.values()):
            over = not event.ongoing and now_s >= event.end_s + MARGIN_S
            if over or now_s >= clip_span_s(event)[0] + LONGEST_S:
                self._clip(event)

    def close(self) -> None:
        """Finish the evidence with what there is."""
        for event in list(self._unclipped.values()):
            self._clip(event)
        self._writer.shutdown()

    def _clip(self, event: Event) -> None:
        del self._unclipped[event.number]
        start_s, end_s = clip_span_s(event)
        frames, chunks = self._frames.between(start_s, end_s), self._sound.between(end_s=end_s)
        heard_s = min(end_s, max((chunk.end_s for chunk in chunks), default=0))
        sound = self._sound.samples(start_s, heard_s) if heard_s > start_s + 0.01 else None
        pictures = (
            Frame(at_s, read_photo(io.BytesIO(data), longest=9999)) for at_s, data in frames
        )

        def write() -> None:
            stored = self._put(event)
            attach_clip(self._store, stored, start_s, pictures, sound)
            self._store.prune()

        self._writer.submit(self._attempt, write)

    def _put(self, event: Event, began: datetime | None = None) -> StoredEvent:
        key = f"{self._run} {event.number}"
        return self._store.put(event, source=self._source, key=key, at=began)

    def _save(
        self, event: Event, began: datetime | None = None, picture: np.ndarray | None = None
    ) -> None:
        def write() -> None:
            stored = self._put(event, began)
            if picture is not None:
                attach_picture(self._store, stored, picture)
            if not event.ongoing:
                self._store.prune()

        self._attempt(write)

    def _attempt(self, write: Callable[[], None]) -> None:
        """A failure to store is logged, and does not stop the alert."""
        try:
            write()
            self.failure = None
        except Exception as error:
            plain = isinstance(error, HearsightError)
            log.error("An event was not stored. %s", error, exc_info=not plain)
            self.failure = f"Events are not being stored. {error if plain else ''}"
