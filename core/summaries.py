"""Results as a few lines of plain text."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from core.records import clock

if TYPE_CHECKING:
    from core.monitor.result import MonitorResult
    from core.scene.result import SceneResult
    from core.violence.result import ViolenceResult


def violence(result: "ViolenceResult") -> Iterator[str]:
    yield f"{'VIOLENT' if result.violent else 'not violent'} ({result.probability:.0%})"
    yield result.reason
    yield ", ".join(
        f"{name} {'none' if score is None else format(score, '.0%')}"
        for name, score in result.branches.items()
    )
    if len(result.windows) > 1 and (flagged := [w for w in result.windows if w.flagged]):
        yield "Flagged: " + ", ".join(f"{clock(w.start_s)}-{clock(w.end_s)}" for w in flagged)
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


def monitor(result: "MonitorResult") -> Iterator[str]:
    yield f"{clock(result.duration_s)} analysed in {sum(result.seconds.values()):.1f} s"
    if any(moment.seen for moment in result.timeline):
        counts = Counter(track.label for track in result.tracks).most_common()
        yield "Saw: " + (", ".join(f"{label} ({count})" for label, count in counts) or "no objects")
    if any(moment.heard for moment in result.timeline):
        yield "Heard: " + (
            ", ".join(f"{tag} {p:.0%}" for tag, p in result.sounds.items()) or "nothing"
        )
    if result.transcript:
        yield f"Transcript: {result.transcript}"
