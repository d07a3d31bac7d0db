"""Watching sources unattended."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import av

from core.errors import HearsightError
from core.events.event import Event
from core.events.keeper import Keeper
from core.events.notifier import Notifier
from core.events.store import EventStore
from core.live.capture import capture
from core.live.health import Health
from core.live.monitor import LiveMonitor
from core.live.session import Session
from core.live.sources import Source, kind_of, shown
from core.monitor.monitor import Brief, Monitor

log = logging.getLogger(__name__)
_FIRST_RETRY_S, _LAST_RETRY_S = 1.0, 30.0


class Watcher:
    """`run` ends when every source has, which only files do, or once `stop` is set."""

    def __init__(
        self,
        monitor: Monitor,
        store: EventStore,
        notifier: Notifier,
        sources: Sequence[tuple[Source, Brief]],
        announce: Callable[[str, Event], object],
    ) -> None:
        self.stop = threading.Event()
        self.sessions: dict[str, Session] = {}
        self._failures: list[str] = []
        self._threads = []
        seen: Counter[str] = Counter()
        for source, brief in sources:
            name, *_ = map(shown, filter(None, [source.address, source.microphone]))
            seen[name := source.name or name] += 1
            name += f" #{seen[name]}" * (seen[name] > 1)
            keeper = Keeper(store, name, notifier, partial(announce, name))
            parts = name, source, brief, monitor, keeper
            self._threads.append(threading.Thread(target=self._watch, args=parts, daemon=True))

    def run(self) -> None:
        for thread in self._threads:
            thread.start()
        for thread in self._threads:
            while thread.is_alive():
                thread.join(0.2)  # Briefly, so that signals are handled on every system.
        if self._failures:
            raise HearsightError(" ".join(self._failures))

    def _watch(
        self, name: str, source: Source, brief: Brief, monitor: Monitor, keeper: Keeper
    ) -> None:
        health = Health()
        session = self.sessions[name] = Session(LiveMonitor(monitor, brief, keeper, health))
        lost: set[str] = set()
        readers = [
            threading.Thread(
                target=self._read, args=(name, address, session, brief, health, lost), daemon=True
            )
            for address in filter(None, [source.address, source.microphone])
        ]
        for reader in readers:
            reader.start()
        while readers[0].is_alive() and not session.failure and not self.stop.wait(0.1):
            pass
        session.close()
        if session.failure:  # Better to be restarted than to watch with one eye shut.
            self._failures.append(f"{name}: {session.failure}")
            self.stop.set()

    def _read(
        self,
        name: str,
        address: str,
        session: Session,
        brief: Brief,
        health: Health,
        lost: set[str],
    ) -> None:
        retry_s = _FIRST_RETRY_S

        def alive() -> None:
            nonlocal retry_s
            if address in lost:
                log.info("%s: connected", name)
                lost.discard(address)
                health.is_lost, retry_s = bool(lost), _FIRST_RETRY_S

        while not self.stop.is_set():
            cause = "it ended"
            try:
                capture(address, session, brief.preset, self.stop, alive)
            except HearsightError as error:
                self._failures.append(str(error))
            except (av.FFmpegError, OSError, ValueError) as error:  # Its text holds the address.
                cause = getattr(error, "strerror", None) or "it cannot be opened"
            if kind_of(address) == "file" or self.stop.is_set():
                return
            lost.add(address)
            health.is_lost = True
            log.warning(
                "%s: lost at %.0f s (%s); next try in %g s", name, session.now_s, cause, retry_s
            )
            self.stop.wait(retry_s)
            retry_s = min(retry_s * 2, _LAST_RETRY_S)
