"""The violence check's result, and how scored windows become one. No network runs here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from core.alerts.gates import pooled_probability
from core.errors import InputError
from core.perception.coverage import Coverage
from core.perception.sound.words import join_transcripts
from core.perception.ticks import Window
from core.records import Record, clock


@dataclass(frozen=True)
class ViolenceResult(Record):
    """The verdict on a recording."""

    violent: bool
    probability: float
    threshold: float
    reason: str
    branches: dict[str, float | None]
    transcript: str
    windows: tuple[Window, ...]
    notices: tuple[str, ...]  # What could not be analysed, or was analysed differently.
    models: tuple[str, ...]
    complete: bool  # False where the coverage has a gap.
    coverage: Coverage

    @property
    def duration_s(self) -> float:
        return max(window.end_s for window in self.windows)

    def with_threshold(self, threshold: float) -> "ViolenceResult":
        return decide(self.windows, threshold, self.coverage, self.notices, self.models)


def decide(
    windows: Sequence[Window],
    threshold: float,
    coverage: Coverage,
    notices: Sequence[str] = (),
    models: Sequence[str] = (),
) -> ViolenceResult:
    windows = tuple(
        replace(window, flagged=window.probability >= check_threshold(threshold))
        for window in sorted(windows, key=lambda window: (window.start_s, window.track))
    )
    probability = pooled_probability([window.probability for window in windows])
    violent = probability >= threshold
    top = max(windows, key=lambda window: window.probability)
    reasons = [
        _reason(windows, top, violent) if top.sound else "",
        "" if violent else coverage.doubt,
    ]
    return ViolenceResult(
        violent=violent,
        probability=probability,
        threshold=threshold,
        reason=" ".join(filter(None, reasons)) or "The sound is silent.",
        branches=_branches(windows, top),
        transcript=join_transcripts(windows),
        windows=windows,
        notices=tuple(dict.fromkeys([*coverage.notices, *notices, *_speech_notices(windows)])),
        models=tuple(models),
        complete=coverage.complete,
        coverage=coverage,
    )


def check_threshold(threshold: float) -> float:
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is {threshold}. Choose one between 0 and 1.")
    return threshold


def _branches(windows: Sequence[Window], top: Window) -> dict[str, float | None]:
    """Each branch pooled over the windows that it could judge."""
    scores = {
        name: [score for window in windows if (score := window.branches[name]) is not None]
        for name in top.branches
    }
    return {name: pooled_probability(values) if values else None for name, values in scores.items()}


def _reason(windows: Sequence[Window], top: Window, violent: bool) -> str:
    when = f" between {clock(top.start_s)} and {clock(top.end_s)}" if len(windows) > 1 else ""
    if violent:
        return f"Heard {top.evidence}{when}."
    if top.flagged:
        return (
            f"Too little stands out in a recording this long, though there may be {top.evidence}"
            f"{when}."
        )
    if top.threats or (top.branches["acoustic"] or 0) >= 0.5:
        return f"There may be {top.evidence}{when}, but the evidence is under the threshold."
    if any(window.transcript for window in windows):
        return "Heard no threat in the words, and no shouting, screaming or violent sound."
    if any(window.language for window in windows):
        return "Heard no shouting, screaming or violent sound, but could not make out the words."
    return "Heard no speech, and no screaming or violent sound."


def _speech_notices(windows: Sequence[Window]) -> list[str]:
    notices = []
    if unclear := [window for window in windows if window.language and not window.transcript]:
        where = f", first at {clock(unclear[0].start_s)}," if len(windows) > 1 else ""
        notices.append(f"Speech that could not be made out{where} was judged by its sound alone.")
    if foreign := sorted({str(w.language) for w in windows if w.transcript} - {"en"}):
        notices.append(
            f"Speech was translated into English (from: {', '.join(foreign)}). "
            "The translation is rough, and can lose a threat."
        )
    return notices
