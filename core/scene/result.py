"""The scene's result, and how each sense's opinions become one. No encoder runs here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import softmax

from core.media.stream import Frame
from core.perception.coverage import Coverage
from core.records import Record, in_words
from core.scene.features import STEP_S
from core.scene.model import OTHER, SENSES, SceneModel

Probabilities = dict[str, float]  # Likeliest first.
_SURE = 0.4  # The least probability of an answer.


@dataclass(frozen=True)
class Segment(Record):
    """A stretch of the clip with one answer."""

    start_s: float
    end_s: float
    label: str | None
    probability: float


@dataclass(frozen=True)
class SceneResult(Record):
    label: str | None  # None when unsure.
    probabilities: Probabilities
    branches: dict[str, Probabilities | None]  # "image" and "audio"; None for a missing sense.
    timeline: tuple[Segment, ...]
    reason: str
    disagreement: str | None
    notices: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    complete: bool = True  # False where the coverage has a gap.
    coverage: Coverage = field(default_factory=Coverage)
    frames: tuple[Frame, ...] = field(default=(), repr=False, compare=False)  # A few of those used.


@dataclass(frozen=True)
class Opinion:
    """One sense's view of one moment."""

    sense: str
    time_s: float
    places: np.ndarray  # Over the head's labels; zeros when there was nothing to see or hear.
    taught: np.ndarray  # Log odds of each taught place; NaN where this sense cannot tell.


def answer(probabilities: Probabilities) -> str | None:
    label = max(probabilities, key=lambda name: probabilities[name])
    return label if label != OTHER and probabilities[label] >= _SURE else None


def conclude(
    model: SceneModel, opinions: Sequence[Opinion], *, duration_s: float, taught: Sequence[str] = ()
) -> SceneResult:
    steps = max(1, round(duration_s / STEP_S))
    places = np.zeros((steps, len(SENSES), len(model.labels) + 1))
    log_odds = np.full((steps, len(SENSES), len(taught)), np.nan)
    for column, sense in enumerate(SENSES):
        own = [opinion for opinion in opinions if opinion.sense == sense]
        times = np.array([opinion.time_s for opinion in own])
        for step in range(steps if own else 0):
            near = [own[i] for i in _near(times, step, sense) if own[i].places.any()]
            if near:
                places[step, column] = np.mean([opinion.places for opinion in near], axis=0)
                log_odds[step, column] = np.mean([opinion.taught for opinion in near], axis=0)

    def named(rows: np.ndarray) -> Probabilities:
        pairs = zip([*model.labels, *taught], rows.mean(axis=0).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    sensed = places.sum(axis=2) > 0
    alone = _with_taught(_ruined_as_other(places), log_odds)
    branches = {
        sense: named(alone[sensed[:, column], column]) if sensed[:, column].any() else None
        for column, sense in enumerate(SENSES)
    }
    # The picture decides on a taught place, unless it is ruined or the place was taught by ear.
    blind = np.isnan(log_odds[:, 0]) | (places[:, 0, -1:] > 0.5)
    # The probability that every sense is unusable goes to OTHER.
    unusable = np.where(sensed, places[..., -1], 1).prod(axis=1, keepdims=True)
    fused = (1 - unusable) * model.fuse(places) + unusable * (np.array(model.labels) == OTHER)
    fused = _with_taught(fused, np.where(blind, log_odds[:, 1], log_odds[:, 0]))
    smooth = median_filter(fused, (3, 1), mode="mirror") + 1e-3 * fused if steps > 2 else fused
    smooth /= smooth.sum(axis=1, keepdims=True)
    moments = [named(row[None]) for row in smooth]
    counted = sensed.any(axis=1) | ~sensed.any()
    mean, timeline = named(smooth[counted]), _segments(moments, duration_s)
    found = SceneResult(answer(mean), mean, branches, timeline, "", None)
    return replace(found, reason=_reason(found), disagreement=_disagreement(found))


def _near(times: np.ndarray, step: int, sense: str) -> np.ndarray:
    """The indices of a sense's opinions that count for a step."""
    if sense == "image":  # A frame stays on screen until the next, and a photo throughout.
        shown = int(np.searchsorted(times, (step + 0.99) * STEP_S)) - 1
        return np.arange(max(0, shown), shown + 1)
    return np.flatnonzero(np.abs(times - (step + 0.5) * STEP_S) <= STEP_S)


def _ruined_as_other(places: np.ndarray) -> np.ndarray:
    return np.concatenate([places[..., :-2], places[..., -2:].sum(axis=-1, keepdims=True)], axis=-1)


def _with_taught(known: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Taught places take their share first, and the known ones divide the rest."""
    rivals = np.concatenate(
        [np.zeros_like(known[..., :1]), np.nan_to_num(log_odds, nan=-50)], axis=-1
    )
    shares = softmax(rivals, axis=-1)
    return np.concatenate([known * shares[..., :1], shares[..., 1:]], axis=-1)


def _segments(moments: Sequence[Probabilities], duration_s: float) -> tuple[Segment, ...]:
    segments = []
    for label, run in groupby(range(len(moments)), lambda step: answer(moments[step])):
        steps = list(run)
        end_s = duration_s if steps[-1] == len(moments) - 1 else (steps[-1] + 1) * STEP_S
        probability = float(np.mean([moments[step][label or OTHER] for step in steps]))
        segments.append(Segment(steps[0] * STEP_S, end_s, label, probability))
    return tuple(segments)


def _reason(found: SceneResult) -> str:
    if not any(found.branches.values()):
        return "There is nothing to see or hear."
    if len(places := _places(found)) > 1:
        return f"The scene changes: {', then '.join(map(in_words, places))}."
    if found.label is None:
        first, second, *_ = found.probabilities
        if OTHER in (first, second):
            return "This is not clearly any of the known places."
        return f"It could be {in_words(first)} or {in_words(second)}."
    senses = [
        word
        for word, branch in zip(("picture", "sound"), found.branches.values(), strict=True)
        if branch and next(iter(branch)) == found.label
    ]
    return f"Recognised from the {' and the '.join(senses or ('picture', 'sound together'))}."


def _disagreement(found: SceneResult) -> str | None:
    seen, heard = (answer(branch) if branch else None for branch in found.branches.values())
    # Where the scene changes, the two may describe different parts of the clip.
    if not seen or not heard or seen == heard or len(_places(found)) > 1:
        return None
    return f"The picture suggests {in_words(seen)}, but the sound suggests {in_words(heard)}."


def _places(found: SceneResult) -> list[str]:
    return list(dict.fromkeys(segment.label for segment in found.timeline if segment.label))
