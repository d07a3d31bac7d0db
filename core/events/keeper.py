"""One live source's events on their way to the store and the notifier. Analysis never waits."""

import io
import logging
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np

from core.errors import HearsightError
from core.events.event import Event
from core.events.evidence import LONGEST_S, MARGIN_S, attach_clip, attach_picture, clip_span_s
from core.events.notifier import Notifier
from core.events.store import EventStore, StoredEvent
from core.media.pictures import Frame, read_photo
from core.media.sound import RATE
from core.media.writing import jpeg

log = logging.getLogger(__name__)
_HELD_S = LONGEST_S + 15  # An event may be confirmed, and its clip be cut, some seconds late.
_SAVE_S = 30  # A lasting event's end is brought up to date this often.


class Keeper:
    """It holds the last of the stream, so that a clip can begin before its event."""

    def __init__(
        self,
        store: EventStore,
        source: str,
        notifier: Notifier | None = None,
        announce: Callable[[Event], object] = lambda event: None,
    ) -> None:
        self.failure: str | None = None
        self._store = store
        self._source = source
        self._notifier = notifier
        self._announce = announce
        self._run = uuid.uuid4().hex
        self._writer = ThreadPoolExecutor(1, "hearsight-events")
        self._lock = threading.Lock()
        self._frames: deque[tuple[float, bytes]] = deque()
        self._sound: deque[tuple[float, np.ndarray]] = deque()
        self._sound_s = self._saved_s = 0.0
        self._unclipped: dict[int, Event] = {}

    def record_frame(self, frame: Frame) -> None:
        self._hold(self._frames, frame.time_s, jpeg(frame.pixels))

    def begin_sound(self, at_s: float) -> None:
        self._sound_s = at_s

    def record_sound(self, samples: np.ndarray) -> None:
        self._hold(self._sound, self._sound_s, samples)
        self._sound_s += len(samples) / RATE

    def report(self, event: Event, picture: np.ndarray | None) -> None:
        """An event that began, rose or ended."""
        if event.ongoing:
            self._announce(event)
            if self._notifier:
                self._notifier.send(event, self._source, picture)
        if event.is_alert and (event.ongoing or event.number in self._unclipped):
            self._unclipped[event.number] = event
        began = datetime.now(UTC) - timedelta(seconds=event.alert_s - event.start_s)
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

    def _hold(self, held: deque, time_s: float, item: object) -> None:
        with self._lock:
            held.append((time_s, item))
            while held[0][0] < time_s - _HELD_S:
                held.popleft()

    def _clip(self, event: Event) -> None:
        del self._unclipped[event.number]
        start_s, end_s = clip_span_s(event)
        with self._lock:
            frames = [pair for pair in self._frames if start_s <= pair[0] <= end_s]
            chunks = [(round((at_s - start_s) * RATE), chunk) for at_s, chunk in self._sound]
        sound, heard = np.zeros(round((end_s - start_s) * RATE), np.float32), 0
        for first, chunk in chunks:
            part = chunk[max(0, -first) : max(0, len(sound) - first)]
            sound[max(0, first) :][: len(part)] = part
            heard = max(0, first) + len(part) if len(part) else heard
        pictures = (
            Frame(at_s, read_photo(io.BytesIO(data), longest=9999)) for at_s, data in frames
        )

        def write() -> None:
            stored = self._put(event)
            attach_clip(self._store, stored, start_s, pictures, sound[:heard] if heard else None)
            self._store.prune()

        self._writer.submit(self._attempt, write)

    def _put(self, event: Event, began: datetime | None = None) -> StoredEvent:
        key = f"{self._run} {event.number}"
        return self._store.put(event, source=self._source, key=key, at=began)

    def _save(
        self,
        event: Event,
        began: datetime | None = None,
        picture: np.ndarray | None = None,
    ) -> None:
        def write() -> None:
            stored = self._put(event, began)
            if picture is not None:
                attach_picture(self._store, stored, picture)
            if not event.ongoing:
                self._store.prune()

        self._attempt(write)

    def _attempt(self, write: Callable[[], None]) -> None:
        """A full disk costs the record, and never the alert."""
        try:
            write()
            self.failure = None
        except Exception as error:
            plain = isinstance(error, HearsightError)
            log.error("An event was not stored. %s", error, exc_info=not plain)
            self.failure = f"Events are not being stored. {error if plain else ''}"
