"""`hearsight scan`."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from core import __version__
from core.archive.jobs import ANALYSES, Job, Journal, Row, deciding, on_cluster
from core.archive.report import Line, summed_up, write_reports
from core.engine import Engine
from core.errors import HearsightError, InputError

Tracker = Callable[[Iterable[Row], int, int], Iterable[Row]]  # Given the rows, done and total.


def scan(
    engine: Engine,
    folder: Path,
    out: Path,
    analyses: Sequence[str],
    *,
    ray: str | None = None,
    track: Tracker = lambda rows, done, total: rows,
    **options: Any,
) -> list[Line]:
    """Write the results and the report to the folder `out`. `options` are the monitor's."""
    if unknown := set(analyses) - set(ANALYSES):
        raise InputError(
            f"There is no analysis {unknown.pop()!r}. Choose from {', '.join(ANALYSES)}."
        )
    folder, out = folder.resolve(), out.resolve()
    jobs = list(_jobs(engine, _files(folder, out), analyses, options))
    if not jobs:
        raise InputError(f"{folder} holds no files.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".lock", timeout=0):
            journal = Journal(out / "results.jsonl")
            left = [job for job in jobs if not journal.has(job)]
            rows = (job.run(engine) for job in left)
            try:
                finished = on_cluster(left, engine.settings, ray) if ray and left else rows
                for row in track(finished, len(jobs) - len(left), len(jobs)):
                    journal.add(row)
            finally:  # An interrupted scan has a report too, which says how much is missing.
                journal.compact()
                lines = sorted((summed_up(row, folder) for row in journal.rows()), key=Line.order)
                done = {(line.path, line.analysis) for line in lines}
                missing = sum((str(job.file), job.analysis) not in done for job in jobs)
                write_reports(lines, out, folder.name, missing)
    except Timeout as error:
        raise InputError(f"Another scan is writing to {out}. Wait, or use --out.") from error
    except OSError as error:
        raise HearsightError(f"{out} cannot be written to ({error.strerror}).") from error
    return lines


def _files(folder: Path, out: Path) -> Iterator[Path]:
    """Every file is tried, whatever its ending. A folder that cannot be listed is reported too."""
    try:
        entries = sorted(folder.glob("[!.]*")) if any(folder.iterdir()) else []
    except OSError:
        yield folder
        return
    for path in entries:
        if path.is_dir():
            yield from () if path == out or path.is_symlink() else _files(path, out)
        elif path.is_fifo() or path.is_socket():  # Opening one would wait for ever.
            continue
        elif path.parent != out or path.stem not in ("results", "report"):
            yield path


def _jobs(
    engine: Engine, files: Iterable[Path], analyses: Sequence[str], options: dict[str, Any]
) -> Iterator[Job]:
    chosen = engine.monitor_options(**options)
    shared = __version__, deciding(engine.settings), engine.settings.checkpoints
    own = {
        "monitor": (chosen.mode, chosen.profile, chosen.zones.all),
        "scene": engine.taught_scenes(),
    }
    for file in files:
        state = (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None
        for analysis in dict.fromkeys(analyses):
            stamp = hashlib.sha256(repr((state, shared, own.get(analysis))).encode()).hexdigest()
            yield Job(file, analysis, stamp[:16], options | {"normal": chosen.profile})
