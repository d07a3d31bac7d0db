"""Each visitor's own files and stores, which are deleted once they have left."""

import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic, sleep

from filelock import FileLock, Timeout

from core import Engine

GRACE_S = 60  # Long enough to reload the page.
_PREFIX = "hearsight-app-"
_PRUNE_S = 3600


@dataclass
class Visit:
    folder: Path
    engine: Engine  # It stores in `folder`.
    uploads: set[str] = field(default_factory=set)
    sessions: set[str] = field(default_factory=set)  # Gradio's, one for each page.
    has_cookie: bool = False  # A program without cookies is a new visitor with each request.
    signed_in: bool = False
    connections: int = 0  # An open page always holds one.
    left_at: float = field(default_factory=monotonic)


class Visits:
    def __init__(self, engine: Engine, cache: Path, *, shared: bool) -> None:
        self.engine = engine
        _ = engine.notifier  # A mistyped address is refused at the start.
        self.shared = shared
        self.examples = cache / "examples"
        self._cache = cache
        self._visits: dict[str, Visit] = {}
        self._lock = threading.Lock()
        self._guessing = threading.Lock()

    @contextmanager
    def visiting(self, token: str, *, has_cookie: bool) -> Iterator[Visit]:
        with self._lock:
            if token not in self._visits:
                folder = self._cache / f"visit-{secrets.token_hex(16)}"
                self._visits[token] = Visit(folder, self.engine.storing_in(folder))
            visit = self._visits[token]
            visit.has_cookie |= has_cookie
            visit.connections += 1
        try:
            yield visit
        finally:
            with self._lock:
                visit.connections -= 1
                visit.left_at = monotonic()

    def may_read(self, visit: Visit, path: str) -> bool:
        with suppress(OSError, ValueError):
            file = Path(path).resolve()
            own = path in visit.uploads or file.is_relative_to(visit.folder)
            return own or file.parent == self.examples
        return False

    def may_analyse(self, visit: Visit, path: str) -> bool:
        """Without a cookie, knowing an upload's unguessable path has to do."""
        with self._lock:
            loose = any(path in v.uploads for v in self._visits.values() if not v.has_cookie)
        return loose or self.may_read(visit, path)

    def may_join(self, visit: Visit, session: str) -> bool:
        with self._lock:
            owner = next((v for v in self._visits.values() if session in v.sessions), visit)
            owner.sessions.add(session)
        return owner is visit or not owner.has_cookie

    def sign_in(self, visit: Visit, password: str) -> bool:
        wanted = self.engine.settings.password
        with self._guessing:  # One guess a second, whoever makes it.
            sleep(1)
            visit.signed_in = bool(wanted) and secrets.compare_digest(
                password.encode(), wanted.get_secret_value().encode() if wanted else b""
            )
        return visit.signed_in

    def sweep(self, grace_s: float = GRACE_S) -> None:
        with self._lock:
            tokens = [
                token
                for token, visit in self._visits.items()
                if not visit.connections
                and monotonic() - visit.left_at >= grace_s * (1 if visit.has_cookie else 10)
            ]
            gone = [self._visits.pop(token) for token in tokens]
            # Gradio keeps one copy of a file that several visitors upload.
            needed = set().union(*(visit.uploads for visit in self._visits.values()))
            for visit in gone:
                shutil.rmtree(visit.folder, ignore_errors=True)
                for path in map(Path, visit.uploads - needed):
                    with suppress(OSError):
                        path.unlink()
                        path.parent.rmdir()

    def keep_tidy(self) -> None:
        """It never returns."""
        pruned_at = -float("inf")
        while True:
            self.sweep()
            if monotonic() - pruned_at > _PRUNE_S:
                pruned_at = monotonic()
                with suppress(Exception):  # The event log says what is wrong when it is opened.
                    self.engine.events.prune()
            sleep(GRACE_S / 6)


@contextmanager
def private_cache(parent: str | None) -> Iterator[Path]:
    """A folder for uploads that only this user can read. One that a crash left is removed."""
    root = Path(parent or tempfile.gettempdir())
    root.mkdir(parents=True, exist_ok=True)
    for lock in root.glob(f"{_PREFIX}*/.lock"):
        with suppress(Timeout, OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=root, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder) / ".lock"),
    ):
        yield Path(folder).resolve()
