"""Sending alerts through Apprise, in the background. No address is ever logged."""

import logging
import queue
import threading
from collections.abc import Sequence
from time import monotonic
from typing import Any

import numpy as np

from core.errors import InputError
from core.events.event import TEST, Event, at_least
from core.media.writing import jpeg
from core.records import in_words
from core.settings import Settings

log = logging.getLogger(__name__)
RETRY_AFTER_S = (1, 3, 10, 30, 60, 120)
_WAITING = 100
_TYPES = {"info": "info", "warning": "warning", "critical": "failure"}


class Notifier:
    """Each address has its own queue, so one that is down holds up no other."""

    def __init__(self, settings: Settings, retry_after_s: Sequence[float] = RETRY_AFTER_S) -> None:
        self.undelivered = 0
        self._settings = settings
        self._retry_after_s = retry_after_s
        self._sent_at: dict[tuple[str, str, str], float] = {}
        self._closing = threading.Event()
        self._queues: list[tuple[queue.Queue, threading.Thread]] = []
        for number, address in enumerate(settings.notify, 1):
            waiting: queue.Queue = queue.Queue()
            parts = _service(address.get_secret_value(), number), number, waiting
            self._queues.append(
                (waiting, threading.Thread(target=self._work, args=parts, daemon=True))
            )
            self._queues[-1][1].start()

    def send(self, event: Event, source: str, picture: np.ndarray | None = None) -> None:
        key, now = (source, event.label, event.severity), monotonic()
        cooling = now - self._sent_at.get(key, -np.inf) < self._settings.notify_cooldown_s
        if event is not TEST and (
            cooling or not at_least(event.severity, self._settings.notify_from)
        ):
            return
        self._sent_at[key] = now
        message = {
            "title": f"Hearsight {event.severity}: {in_words(event.label)}",
            "body": f"{source}: {event.reason}",
            "notify_type": _TYPES[event.severity],
        }
        for waiting, _ in self._queues:
            if waiting.qsize() >= _WAITING:  # Drop the oldest.
                waiting.get()
            waiting.put((message, None if picture is None else jpeg(picture)))

    def close(self, timeout_s: float = 15) -> None:
        """Give what is waiting one more try."""
        self._closing.set()
        deadline = monotonic() + timeout_s
        for waiting, _ in self._queues:
            waiting.put(None)
        for _, worker in self._queues:
            worker.join(max(0, deadline - monotonic()))

    def _work(self, service: Any, number: int, waiting: queue.Queue) -> None:
        from apprise.attachment.memory import AttachMemory

        for message, picture in iter(waiting.get, None):
            for pause_s in (0, *self._retry_after_s):
                last = self._closing.wait(pause_s)
                attach = picture and AttachMemory(picture, "alert.jpg", "image/jpeg")
                if delivered := service.notify(**message, attach=attach, body_format="text"):
                    break
                if last:
                    break
            if not delivered:
                self.undelivered += 1
                log.error("Notification address %d did not take: %s", number, message["title"])


def _service(address: str, number: int) -> Any:
    import apprise  # It loads over a hundred services.

    logging.getLogger("apprise").disabled = True  # Its messages can hold an address's secrets.
    service = apprise.Apprise()
    if not service.add(address):
        raise InputError(
            f"Notification address {number} is not one that Apprise knows. "
            "It looks like ntfy://host/topic, json://host/path or mailto://user:password@host."
        )
    return service
