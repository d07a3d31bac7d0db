"""Which sense covered which span. A result with any gap is incomplete, and never clear."""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from core.media.container import Span
from core.media.stream import Gap
from core.records import Record, clock

# Each cause of a gap, as a notice.
_NOTICES = {
    "cut_off": "The recording is cut off at {start}, and was analysed that far.",
    "joined": "Another file is joined on at {start}, and was not analysed. Give the parts singly.",
    "damaged": "{track} is damaged near {start}. Only what could be decoded was analysed.",
    "undecodable": "{track} cannot be decoded. Export it again in a common format.",
    "skipped": "{track} was not analysed. Save it as a file of its own.",
    "lost": "The source could not be reached {when}.",
    "missing": "{track} is missing {when}.",
    "silent": "{track} is silent {when}; check the microphone.",
    "blank": "{track} is blank {when}; check the camera.",
    "hidden": "The zones hide all of the watched picture.",
}
# These are no gap if they are shorter than this, as a pause in a call or a fade from black is,
# nor if another track covers them. Any other cause is a gap whatever its length.
_TOLERATED_S = {"missing": 0.0, "blank": 4.0, "silent": 10.0}
_COVERED = ""


@dataclass(frozen=True)
class Coverage(Record):
    picture: tuple[Span, ...] | None = None  # None where there is none, or it is not analysed.
    sound: tuple[Span, ...] | None = None
    gaps: tuple[Gap, ...] = ()

    @property
    def complete(self) -> bool:
        return not self.gaps

    @property
    def doubt(self) -> str:
        """Why a recording without an alert is not cleared. Empty when it is complete."""
        part = "Not all of it" if self.picture or self.sound else "None of it"
        doubt = f"{part} could be analysed, so this does not clear it."
        return "" if self.complete else f"{doubt} {self.notices[0]}"

    @property
    def notices(self) -> list[str]:
        """A sentence for each cause in each track."""
        alike: dict[tuple[str, int, str], list[Gap]] = {}
        for gap in self.gaps:
            is_of_all = "{track}" not in _NOTICES[gap.cause]
            key = ("", 0, gap.cause) if is_of_all else (gap.sense, gap.track, gap.cause)
            alike.setdefault(key, []).append(gap)
        return [self._notice(*gaps) for gaps in alike.values()]

    def _notice(self, first: Gap, *more: Gap) -> str:
        track = f"The {first.sense}"
        if first.track and (first.sense == "sound" or self.picture):
            track = f"{first.sense.capitalize()} track {first.track + 1}"
        when = f"from {clock(first.start_s)} to {clock(first.end_s)}"
        if not getattr(self, first.sense):
            when = "throughout"
        elif more and more[-1].start_s > first.end_s:
            when += f" and again later, last at {clock(more[-1].start_s)}"
        return _NOTICES[first.cause].format(track=track, when=when, start=clock(first.start_s))


class CoverageLog:
    """Notes what each track gave, as runs with one cause. It keeps the last `keep_s` seconds."""

    def __init__(self, keep_s: float = math.inf) -> None:
        self.duration_s = 0.0  # To the end of the last frame or sound.
        self._keep_s = keep_s
        self._runs: dict[tuple[str, int], list[Gap]] = {}
        self._lock = threading.Lock()

    def add(self, run: Gap, *, is_input: bool = True) -> None:
        """A frame or a chunk of sound, whose cause is empty unless it is of no use; or a gap."""
        with self._lock:
            self.duration_s = max(self.duration_s, round(run.end_s if is_input else run.start_s, 6))
            runs = self._runs.setdefault((run.sense, run.track), [])
            if runs:  # The last run lasted until this one, as a frame stays in view.
                start_s = max(runs[-1].end_s, run.start_s)
                end_s = max(start_s, run.end_s)
                runs[-1] = replace(runs[-1], end_s=start_s)
                start_s = runs.pop().start_s if runs[-1].cause == run.cause else start_s
                run = replace(run, start_s=start_s, end_s=end_s)
            runs.append(run)
            while runs[0].end_s < run.end_s - self._keep_s:
                del runs[0]

    def coverage(self) -> Coverage:
        with self._lock:
            tracks = [_tolerated(runs) for runs in self._runs.values()]
        runs = [run for track in tracks for run in track]
        covered = {
            sense: _joined(run for run in runs if run.sense == sense and run.cause == _COVERED)
            for sense in {run.sense for run in runs}
        }
        gaps = [
            replace(run, start_s=round(run.start_s, 2), end_s=round(run.end_s, 2))
            for run in runs
            if run.cause != _COVERED and not _is_made_up_for(run, covered[run.sense])
        ]
        gaps.sort(key=lambda gap: (gap.start_s, gap.sense, gap.track))
        return Coverage(**covered, gaps=tuple(gaps))


def _tolerated(runs: list[Gap]) -> list[Gap]:
    """One track's runs, with short lapses as covered. Unless nothing else is covered."""
    runs = [run for run in runs if run.cause != "missing" or not run.is_brief] or runs
    if all(run.cause != _COVERED for run in runs):
        return runs
    lapses = [run.end_s - run.start_s < _TOLERATED_S.get(run.cause, 0) for run in runs]
    return [
        replace(r, cause=_COVERED) if lapse else r for r, lapse in zip(runs, lapses, strict=True)
    ]


def _joined(runs: Iterable[Gap]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for start_s, end_s in sorted((round(run.start_s, 2), round(run.end_s, 2)) for run in runs):
        if spans and start_s <= spans[-1][1]:
            start_s, end_s = spans[-1][0], max(end_s, spans.pop()[1])
        spans.append((start_s, end_s))
    return tuple(spans)


def _is_made_up_for(gap: Gap, covered: Iterable[Span]) -> bool:
    """A spare track is often silent, or shorter than the others."""
    return gap.cause in _TOLERATED_S and any(
        start_s - 1 <= gap.start_s and gap.end_s <= end_s + 1 for start_s, end_s in covered
    )
