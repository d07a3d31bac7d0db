"""Events in SQLite, with their evidence in folders by day and label."""

import json
import os
import sqlite3
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from core.errors import HearsightError, InputError
from core.events.event import SEVERITIES, Event, StoredEvent
from core.records import spreadsheet
from core.settings import Settings

FORMAT = 1
MARKS = ("", "confirmed", "false")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, source TEXT NOT NULL,
    label TEXT NOT NULL, severity TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    score REAL NOT NULL, reason TEXT NOT NULL, details TEXT NOT NULL,
    mark TEXT NOT NULL DEFAULT '', keep INTEGER NOT NULL DEFAULT 0,
    key TEXT NOT NULL UNIQUE, stem TEXT NOT NULL, bytes INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS retention (name TEXT PRIMARY KEY, value REAL NOT NULL)
"""
_RANK = " ".join(f"WHEN '{name}' THEN {rank}" for rank, name in enumerate(SEVERITIES))
_RANK = f"CASE severity {_RANK} END"
_ORDERS = {
    "newest": "time DESC, id DESC",
    "oldest": "time, id",
    "severity": f"{_RANK} DESC, score DESC",
    "score": "score DESC",
    "label": "label, time DESC",
}
_SUFFIXES = {"picture": ".jpg", "clip": ".mp4"}


class EventStore:
    """Any number of threads and processes may share a folder. Nothing is created until needed."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.orders = list(_ORDERS)
        self._file = folder / "events.sqlite"
        self._settings = settings

    @property
    def retention(self) -> str:
        days, gb = self._limits()
        return (
            f"Events are deleted after {days:g} days, and the oldest go first once their "
            f"evidence passes {gb:g} GB. Those marked to keep are spared."
        )

    def _limits(self) -> tuple[float, float]:
        """The log stores the last limits that were set, for processes without the setting."""
        limits = self._settings.model_dump(include={"keep_days", "keep_gb"})
        chosen = {name: limits[name] for name in self._settings.model_fields_set & set(limits)}
        if self._file.exists():
            with self._database() as database:
                held = dict(map(tuple, database.execute("SELECT name, value FROM retention")))
                database.executemany(
                    "REPLACE INTO retention VALUES (?, ?)", chosen.items() - held.items()
                )
            limits |= held | chosen
        return limits["keep_days"], limits["keep_gb"]

    def put(
        self, event: Event, *, source: str, key: str, at: datetime | None = None
    ) -> StoredEvent:
        """Add an event, or bring the one with this `key` up to date. Its marks stay."""
        at = (at or datetime.now(UTC)).astimezone(UTC)
        stem = f"{at:%Y-%m-%d}/{event.label}/{at:%H%M%S}-{uuid.uuid4().hex[:8]}"
        values = event.to_dict()
        values["details"] = json.dumps({name: values[name] for name in ("shares", "cause", "box")})
        readable = source.encode(errors="replace").decode()  # A file's name may be in any encoding.
        values |= {"time": _stamp(at), "source": readable, "key": key, "stem": stem}
        changing = ("severity", "start_s", "end_s", "score", "reason", "details")
        columns = (*changing, "time", "source", "label", "key", "stem")
        with self._database() as database:
            database.execute(
                f"INSERT INTO events ({', '.join(columns)}) VALUES (:{', :'.join(columns)}) "
                f"ON CONFLICT (key) DO UPDATE SET {', '.join(f'{c} = :{c}' for c in changing)}",
                values,
            )
            (row,) = database.execute("SELECT * FROM events WHERE key = ?", (key,))
        return self._stored(row)

    def keyed(self, prefix: str) -> dict[str, StoredEvent]:
        """The events whose keys begin with `prefix`, oldest first."""
        if not self._file.exists():
            return {}
        with self._database() as database:
            query = "SELECT * FROM events WHERE instr(key, ?) = 1 ORDER BY id"
            return {row["key"]: self._stored(row) for row in database.execute(query, (prefix,))}

    def attach(self, number: int, kind: str, write: Callable[[Path], object]) -> StoredEvent:
        """Add a `picture` or a `clip`, which `write` puts at a path. It appears whole, or not."""
        target = self.folder / (self._row(number)["stem"] + _SUFFIXES[kind])
        draft = target.with_stem(f"{target.stem}.{uuid.uuid4().hex[:8]}.draft")
        with self._failures():
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                write(draft)
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
            size = sum(file.stat().st_size for file in target.parent.glob(f"{target.stem}.???"))
        with self._database() as database:
            database.execute("UPDATE events SET bytes = ? WHERE id = ?", (size, number))
        return self.get(number)

    def get(self, number: int) -> StoredEvent:
        return self._stored(self._row(number))

    def find(
        self,
        *,
        severity: str = "info",
        text: str = "",
        mark: str | None = None,
        order: str = "newest",
        limit: int = -1,
    ) -> list[StoredEvent]:
        """Events from `severity` up, whose label, source or reason holds `text`."""
        _check("severity", severity, SEVERITIES)
        _check("order", order, self.orders)
        if not self._file.exists():
            return []
        with self._database() as database:
            database.create_function("fold", 1, lambda words: words.casefold().replace("_", " "))
            rows = database.execute(
                f"SELECT * FROM events WHERE {_RANK} >= ? AND mark = coalesce(?, mark) "
                "AND instr(fold(label || ' ' || source || ' ' || reason), fold(?)) "
                f"ORDER BY {_ORDERS[order]} LIMIT ?",
                (SEVERITIES.index(severity), mark, text.strip(), limit),
            ).fetchall()
        return list(map(self._stored, rows))

    def export(self, kind: str, **query: Any) -> bytes:
        """What `find` finds, as `csv` or `json`. Evidence goes by its place within the folder."""
        _check("format", kind, ("csv", "json"))
        rows = [event.to_dict() for event in self.find(**query)]
        for row in rows:
            row |= {name: row[name] and "/".join(Path(row[name]).parts[-3:]) for name in _SUFFIXES}
        if kind == "json":
            return json.dumps(rows, indent=2).encode()
        cells = [(row | {"details": json.dumps(row["details"])}).values() for row in rows]
        return spreadsheet([[each.name for each in fields(StoredEvent)], *cells])

    def mark(
        self, number: int, *, mark: str | None = None, keep: bool | None = None
    ) -> StoredEvent:
        _check("mark", mark or "", MARKS)
        with self._database() as database:
            database.execute(
                "UPDATE events SET mark = coalesce(?, mark), keep = coalesce(?, keep) WHERE id = ?",
                (mark, keep, number),
            )
        return self.get(number)

    def prune(self) -> None:
        """Apply the retention. Kept events do not count, or they would crowd out every new one."""
        if not self._file.exists():
            return
        days, gb = self._limits()
        oldest = _stamp(datetime.now(UTC) - timedelta(days=min(days, 36_500)))
        with self._database() as database:
            database.execute("BEGIN IMMEDIATE")  # Nobody may mark one to keep in the meantime.
            rows = database.execute(
                "SELECT id, stem FROM (SELECT id, stem, time, bytes, "
                "sum(bytes) OVER (ORDER BY id DESC) AS held FROM events WHERE NOT keep) "
                "WHERE time < ? OR (held > ? AND held > bytes)",
                (oldest, gb * 1e9),
            ).fetchall()
            database.executemany("DELETE FROM events WHERE id = ?", [(row["id"],) for row in rows])
            for stem in (self.folder / row["stem"] for row in rows):
                for file in stem.parent.glob(f"{stem.name}.*"):  # With any draft that a crash left.
                    file.unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs(stem.parent)

    def _row(self, number: int) -> sqlite3.Row:
        with self._database() as database:
            row = database.execute("SELECT * FROM events WHERE id = ?", (number,)).fetchone()
        if row is None:
            raise InputError(f"There is no event {number}. It may have passed the retention limit.")
        return row

    def _stored(self, row: sqlite3.Row) -> StoredEvent:
        values: dict[str, Any] = dict(row)
        values |= {"details": json.loads(row["details"]), "keep": bool(row["keep"])}
        for kind, suffix in _SUFFIXES.items():
            file = self.folder / (row["stem"] + suffix)
            values[kind] = str(file) if file.exists() else None
        return StoredEvent(*(values[each.name] for each in fields(StoredEvent)))

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction. SQLite's default journal makes it durable, even on a shared folder."""
        with self._failures():
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with closing(sqlite3.connect(self._file, timeout=30)) as database, database:
                database.row_factory = sqlite3.Row
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise HearsightError(
                        f"{self._file} was written by a newer Hearsight. Upgrade to open it."
                    )
                if not version:
                    database.executescript(f"{_SCHEMA}; PRAGMA user_version = {FORMAT}")
                yield database

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise HearsightError(
                f"The event log cannot be used ({getattr(error, 'strerror', None) or error}). "
                f"Check that {self.folder} is writable and has free space."
            ) from error


def _stamp(at: datetime) -> str:
    return at.isoformat(timespec="seconds")


def _check(noun: str, value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise InputError(
            f"There is no {noun} {value!r}. Choose from {', '.join(filter(None, allowed))}."
        )
