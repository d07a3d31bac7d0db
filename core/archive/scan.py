"""`hearsight scan`, and its report: a spreadsheet, and one page with the most urgent first."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from core import __version__
from core.archive.jobs import ANALYSES, Job, Journal, Row, deciding, on_cluster
from core.engine import Engine
from core.errors import HearsightError, InputError
from core.records import clock, in_words, spreadsheet

_URGENCY = ("critical", "warning", "review", "unreadable", "incomplete", "clear")
_COLUMNS = ("file", "analysis", "urgency", "verdict", "score", "reason", "details", "transcript")
_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
:root { color-scheme: light dark; } table { width: 100%; border-collapse: collapse; }
th, td { padding: .5rem; text-align: left; vertical-align: top; border-bottom: 1px solid #8884; }
td:nth-child(2) { overflow-wrap: anywhere; } small { display: block; opacity: .75; }
b { padding: .1rem .5rem; border-radius: 4px; color: #fff; background: #64748b; }
.critical { background: #c81e3a; } .warning, .review { background: #a15c07; }
.clear { background: #0f766e; }
"""
Tracker = Callable[[Iterable[Row], int, int], Iterable[Row]]  # Given the rows, done and total.


@dataclass(frozen=True)
class Line:
    path: str
    file: str  # Within the scanned folder.
    analysis: str
    urgency: str
    verdict: str
    score: float | None
    reason: str
    details: str = ""
    transcript: str = ""

    def order(self) -> tuple[int, bool, float, str]:
        return _URGENCY.index(self.urgency), self.analysis == "scene", -(self.score or 0), self.file


def summed_up(row: Row, folder: Path) -> Line:
    path = Path(row["file"])
    name = path.relative_to(folder) if path.is_relative_to(folder) else path
    head = row["file"], str(name), row["analysis"]
    if "error" in row:
        return Line(*head, "unreadable", "not analysed", None, row["error"])
    notices = " ".join(row["notices"])
    calm = "clear" if row.get("complete", True) else "incomplete"  # Older scene rows lack it.
    if row["analysis"] == "scene":
        verdict, score = (
            in_words(row["label"] or "not sure"),
            row["probabilities"].get(row["label"]),
        )
        return Line(*head, calm, verdict, score, row["reason"], notices)
    if row["analysis"] == "violence":
        windows = [window for window in row["windows"] if window["flagged"]]
        # Older rows have no incidents, and may have flagged windows without being violent.
        moments = [*row.get("incidents", windows), *row.get("calls", ())]
        flagged = [clock(start_s) for start_s in sorted(each["start_s"] for each in moments)]
        urgency = "critical" if row["violent"] else "review" if flagged else calm
        verdict = (
            "violent" if row["violent"] else "not violent" if row["complete"] else "not cleared"
        )
        details = f"Flagged at {', '.join(flagged)}. {notices}".strip() if flagged else notices
        return Line(
            *head, urgency, verdict, row["probability"], row["reason"], details, row["transcript"]
        )
    alerts = [event for event in row["events"] if event["severity"] != "info"]
    verdict = ", ".join(dict.fromkeys(in_words(event["label"]) for event in alerts)) or "no alert"
    score = max((event["score"] for event in alerts), default=None)
    details = ", ".join(f"{in_words(e['label'])} at {clock(e['start_s'])}" for e in alerts)
    return Line(*head, row["verdict"], verdict, score, row["reason"], details, row["transcript"])


def write_reports(lines: Sequence[Line], out: Path, title: str, missing: int) -> None:
    cells = [[getattr(line, column) for column in _COLUMNS] for line in lines]
    (out / "results.csv").write_bytes(spreadsheet([_COLUMNS, *cells]))
    counts = Counter(line.urgency for line in lines)
    summary = [f"{counts[urgency]} {urgency}" for urgency in _URGENCY if counts[urgency]]
    summary += [f"{missing} not scanned yet"] if missing else []
    page = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>Hearsight: {escape(title)}</title><style>{_STYLE}</style>"
        f"<h1>Hearsight scan of {escape(title)}</h1><p>{', '.join(summary)}. This is a screening "
        "aid for a person to review, not proof of what happened.</p><table><tr><th>Urgency<th>File"
        f"<th>Analysis<th>Verdict<th>Score<th>Why</tr>{''.join(map(_row, lines))}</table></html>"
    )
    (out / "report.html").write_text(page, "utf-8", "replace")


def _row(line: Line) -> str:
    score = "" if line.score is None else f"{min(line.score, 0.99):.0%}"
    said = f"<details><summary>Transcript</summary>{escape(line.transcript)}</details>"
    return (
        f'<tr><td><b class="{line.urgency}">{line.urgency}</b>'
        f'<td><a href="{escape(Path(line.path).as_uri())}">{escape(line.file)}</a>'
        f"<td>{line.analysis}<td>{escape(line.verdict)}<td>{score}<td>{escape(line.reason)}"
        f"<small>{escape(line.details)}</small>{said if line.transcript else ''}</tr>"
    )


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
