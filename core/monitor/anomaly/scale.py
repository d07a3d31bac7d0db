"""One scale for every method, with 0.5 as its threshold, and one score from them all."""

import math
from collections.abc import Mapping

Scores = dict[str, float | None]
_STEEPNESS = 4
_SUREST = 1e4  # As odds.


def scaled(ratio: float) -> float:
    """From a value over its limit: half the limit gives 0.06, and twice the limit 0.94."""
    odds = min(ratio**_STEEPNESS, _SUREST)
    return float(odds / (1 + odds))


def rescaled(probability: float, threshold: float) -> float:
    odds = _odds(probability) / _odds(threshold)
    return odds / (1 + odds)


def combine(scores: Scores, weights: Mapping[str, float]) -> tuple[float, dict[str, float]]:
    """The score, and each method's share: its weighted score over the sum of them all.

    A mean would let calm methods outvote the one that sees a fire. Here the weighted odds add as
    the sides of a right angle do: one method of weight 1 keeps its score, and agreement adds.
    """
    given = {name: score for name, score in scores.items() if score and weights[name]}
    odds = math.hypot(*(weights[name] * _odds(score) for name, score in given.items()))
    total = sum(weights[name] * score for name, score in given.items())
    shares = {name: round(weights[name] * score / total, 3) for name, score in given.items()}
    return odds / (1 + odds), dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def _odds(probability: float) -> float:
    return min(probability / max(1 - probability, 1e-9), _SUREST)
