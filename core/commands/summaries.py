"""Results as a few lines of plain text."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from core.records import clock, in_words

if TYPE_CHECKING:
    from core.archive.scan import Line
    from core.events.event import Event, StoredEvent
    from core.monitor.result import MonitorResult
    from core.scene.result import SceneResult
    from core.violence.result import ViolenceResult


def violence(result: "ViolenceResult") -> Iterator[str]:
    calm = "not violent" if result.complete else "incomplete"
    yield f"{'VIOLENT' if result.violent else calm} ({result.probability:.0%})"
    yield result.reason
    yield ", ".join(
        f"{name} {'none' if score is None else format(score, '.0%')}"
        for name, score in result.branches.items()
    )
    for each in result.incidents if len(result.windows) > 1 else ():
        yield f"{clock(each.start_s)}-{clock(each.end_s)} ({each.probability:.0%}) {each.reason}"
    if result.transcript:
        yield f"Transcript: {result.transcript}"


def scene(result: "SceneResult") -> Iterator[str]:
    yield (
        f"{result.label} ({result.probabilities[result.label]:.0%})" if result.label else "not sure"
    )
    yield " ".join(filter(None, [result.reason, result.disagreement]))
    for sense, probabilities in result.branches.items():
        top = list((probabilities or {}).items())[:3]
        yield f"{sense}: " + (", ".join(f"{label} {share:.0%}" for label, share in top) or "none")
    if len(result.timeline) > 1:
        yield ", ".join(
            f"{clock(part.start_s)} {part.label or 'not sure'}" for part in result.timeline
        )


def event(found: "Event | StoredEvent") -> str:
    when = f"{clock(found.start_s)}-{clock(found.end_s)}"
    return f"{found.severity} {in_words(found.label)} {when} ({found.score:.0%}). {found.reason}"


def scan(lines: Sequence["Line"], out: Path, as_json: bool) -> Iterator[str]:
    if as_json:
        yield from (json.dumps(vars(line)) for line in lines)
        return
    yield from (
        f"Not analysed: {line.file}: {line.reason}"
        for line in lines
        if line.urgency == "unreadable"
    )
    counts = Counter(line.urgency for line in lines)
    yield ", ".join(f"{count} {urgency}" for urgency, count in counts.items())
    yield f"The report is {out / 'report.html'}, beside results.csv and results.jsonl."


def monitor(result: "MonitorResult") -> Iterator[str]:
    yield f"{result.verdict.upper()}. {result.reason}"
    yield from map(event, result.events)
    yield f"{clock(result.duration_s)} analysed in the {result.mode} mode"
    if any(moment.seen for moment in result.timeline):
        counts = Counter(track.label for track in result.tracks).most_common()
        yield "Saw: " + (", ".join(f"{label} ({count})" for label, count in counts) or "no objects")
    if any(moment.heard for moment in result.timeline):
        yield "Heard: " + (
            ", ".join(f"{tag} {p:.0%}" for tag, p in result.sounds.items()) or "nothing"
        )
    if result.transcript:
        yield f"Transcript: {result.transcript}"
