"""From scored windows to a verdict and its reason. No network runs here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, logsumexp

from core.errors import InputError
from core.models.transcripts import join_transcripts
from core.records import clock
from core.violence.result import ViolenceResult, Window

# One window among n loses log(n) / _SHARPNESS of its log odds. Above this value, false alarms grew
# with length on recordings drawn from held-out windows.
_SHARPNESS = 1.25
_ORDINARY = 0.03  # The probability of a typical harmless window.
_UNHEARD = " Part of the recording could not be heard, so this does not clear it."


def pooled_probability(probabilities: Sequence[float]) -> float:
    """A power mean of the windows' odds.

    The maximum would grow with length, since more windows give more chances of a stray high one.
    This is the same for a recording and for that recording repeated. Silence gives no such chance,
    so windows that are calmer than ordinary ones count for less.
    """
    bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
    weights = np.minimum(bounded / _ORDINARY, 1)
    mean = logsumexp(_SHARPNESS * logit(bounded), b=weights / weights.sum())
    return float(expit(mean / _SHARPNESS))


def decide(
    windows: Sequence[Window],
    threshold: float,
    *,
    notices: Sequence[str] = (),
    models: Sequence[str] = (),
    complete: bool = True,
) -> ViolenceResult:
    windows = tuple(
        replace(window, flagged=window.probability >= check_threshold(threshold))
        for window in windows
    )
    probability = pooled_probability([window.probability for window in windows])
    violent = probability >= threshold
    top = max(windows, key=lambda window: window.probability)
    return ViolenceResult(
        violent=violent,
        probability=probability,
        threshold=threshold,
        reason=_reason(windows, top, violent) + _UNHEARD * (not complete and not violent),
        branches=_branches(windows, top),
        transcript=join_transcripts(windows),
        windows=windows,
        notices=tuple(dict.fromkeys([*notices, *_speech_notices(windows)])),
        models=tuple(models),
        complete=complete,
    )


def with_threshold(result: ViolenceResult, threshold: float) -> ViolenceResult:
    return decide(
        result.windows,
        threshold,
        notices=result.notices,
        models=result.models,
        complete=result.complete,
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
    if top.sound is None:
        return "The recording is silent, so there was nothing to judge; check the microphone."
    when = f" between {clock(top.start_s)} and {clock(top.end_s)}" if len(windows) > 1 else ""
    if violent:
        return f"Heard {evidence(top)}{when}."
    if top.flagged:
        return (
            f"Too little stands out in a recording this long, though there may be {evidence(top)}"
            f"{when}."
        )
    if top.threats or (top.branches["acoustic"] or 0) >= 0.5:
        return f"There may be {evidence(top)}{when}, but the evidence is under the threshold."
    if any(window.transcript for window in windows):
        return "Heard no threat in the words, and no shouting, screaming or violent sound."
    if any(window.language for window in windows):
        return "Heard no shouting, screaming or violent sound, but could not make out the words."
    return "Heard no speech, and no screaming or violent sound."


def evidence(window: Window) -> str:
    """What was heard, in words."""
    acoustic, language = (window.branches[name] or 0 for name in ("acoustic", "language"))
    quote = f" (\u201c{window.threats[0]}\u201d)" if window.threats else ""
    words = f"words that read as a threat or a plea{quote}"
    if min(acoustic, language) >= 0.5:
        return f"{window.sound} and {words}"
    return words if language > acoustic else str(window.sound)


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
