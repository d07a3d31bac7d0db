"""One analysis of one file, here or on a Ray cluster, and the journal of those that are done."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from core.engine import Engine
from core.errors import HearsightError, InputError, ModelError
from core.settings import Settings

log = logging.getLogger(__name__)
FORMAT = 1
ANALYSES = ("violence", "scene", "monitor")
Row = dict[str, Any]
_RETRIES = 3
# What decides a result. Folders and secrets stay each machine's own.
_TRAVELLING = {
    *("sensitivity", "violence_threshold", "scene_recipe", "preset", "flow", "denoise", "weights"),
    *("max_gb", "max_hours", "max_megapixels"),
}


@dataclass(frozen=True)
class Job:
    file: Path
    analysis: str
    stamp: str  # Changes when the file or the options do.
    options: dict[str, Any] = field(default_factory=dict)  # Of the monitor.

    def row(self, **outcome: Any) -> Row:
        head = {"format": FORMAT, "file": str(self.file), "analysis": self.analysis}
        return head | {"stamp": self.stamp} | outcome

    def run(self, engine: Engine) -> Row:
        """A file that cannot be analysed gives a row with an `error`."""
        analyse: Any = {
            "violence": engine.check_violence,
            "scene": engine.classify_scene,
            "monitor": lambda file: engine.monitor(file, **self.options),
        }[self.analysis]
        try:
            return self.row(**analyse(self.file).to_dict())
        except InputError as error:
            return self.row(error=str(error))
        except ModelError:
            raise
        except Exception as error:  # One odd file must not cost a night's work.
            log.exception("%s could not be analysed", self.file)
            return self.row(error=f"The analysis failed ({type(error).__name__}).")


class Journal:
    """A scan's results as JSON Lines: a line is added per job, so that a scan can resume."""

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


def deciding(settings: Settings) -> str:
    return settings.model_dump_json(include=_TRAVELLING)


@cache
def _engine(settings: str) -> Engine:
    """One per worker process, which Ray keeps between jobs. It has one core and no GPU."""
    return Engine(Settings(**json.loads(settings), threads=1, runtime="openvino"))


def _run(job: Job, settings: str) -> Row:
    return job.run(_engine(settings))


def on_cluster(jobs: Sequence[Job], settings: Settings, address: str) -> Iterator[Row]:
    """Each job's row, once, as it finishes. Ray gives a lost worker's job to another."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False)
    except (ConnectionError, ValueError) as error:
        raise HearsightError(f"No Ray cluster answers at {address}: {error}") from error
    task: Any = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run)
    waiting = iter(jobs)
    running: dict[Any, Job] = {}
    try:
        while True:
            room = 2 * max(1, int(ray.cluster_resources().get("CPU", 1))) - len(running)
            for job in islice(waiting, max(0, room)):
                running[task.remote(job, deciding(settings))] = job
            if not running:
                return
            (done,), _ = ray.wait(list(running))
            job = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayTaskError as error:
                raise HearsightError(f"A worker cannot analyse: {error.cause}") from error
            except ray.exceptions.RayError:
                yield job.row(error=f"Its worker stopped {_RETRIES + 1} times in a row.")
    finally:
        ray.shutdown()
