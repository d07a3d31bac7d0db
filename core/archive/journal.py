"""A scan's results as JSON Lines: a line is added per job, so that a scan can resume."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from core.archive.job import FORMAT, Job, Row
from core.errors import InputError


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._latest: dict[tuple[str, str], tuple[int, str | None]] = {}  # Offset, and stamp.
        path.touch()
        with path.open("r+b") as file:
            offset = 0
            for line in file:
                if not line.endswith(b"\n") and b'{"format'.startswith(line[:8]):
                    file.truncate(offset)  # The line that a crash cut short.
                    break
                self._note(self._parsed(line), offset)
                offset += len(line)

    def has(self, job: Job) -> bool:
        """A file that failed is tried again: it may have been locked, or still being written."""
        return self._latest.get((str(job.file), job.analysis), (0, None))[1] == job.stamp

    def add(self, row: Row) -> None:
        with self._path.open("ab") as file:
            self._note(row, file.tell())
            file.write(json.dumps(row).encode() + b"\n")

    def compact(self) -> None:
        """Keep one line per file and analysis, in order of name."""
        draft, latest = self._path.with_suffix(".draft"), {}
        with self._path.open("rb") as old, draft.open("wb") as new:
            for key, (offset, stamp) in sorted(self._latest.items()):
                old.seek(offset)
                latest[key] = new.tell(), stamp
                new.write(old.readline())
            new.flush()
            os.fsync(new.fileno())
        draft.replace(self._path)
        self._latest = latest

    def rows(self) -> Iterator[Row]:
        with self._path.open("rb") as file:
            yield from map(json.loads, file)

    def _note(self, row: Row, offset: int) -> None:
        self._latest[row["file"], row["analysis"]] = (
            offset,
            None if "error" in row else row["stamp"],
        )

    def _parsed(self, line: bytes) -> Row:
        try:
            row = json.loads(line)
            if row["format"] <= FORMAT:
                return row
        except (ValueError, LookupError, TypeError):
            pass
        raise InputError(
            f"{self._path} was not written by a scan, or is from a newer Hearsight. "
            "Choose another folder with --out."
        )
