"""A scan as a spreadsheet, and as one page that needs no other file, most urgent first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from core.archive.jobs import Row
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
        flagged = [clock(window["start_s"]) for window in row["windows"] if window["flagged"]]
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
