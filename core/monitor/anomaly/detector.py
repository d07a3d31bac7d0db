"""One stream's anomaly methods, and the signals that they give."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from core.alerts.signals import Signal
from core.monitor.anomaly.profile import (
    FEWEST_TICKS,
    SUREST,
    NormalPicture,
    NormalSound,
    Profile,
    Scores,
)
from core.perception.ticks import TICK_S, Tick

_APPEARANCE, _SOUND = ("pixels", "autoencoder", "picture_embedding"), ("audio", "sound_embedding")
_METHODS = ("pixels", "autoencoder", "motion", "picture_embedding", *_SOUND)
_RECENT_TICKS, _REFIT_TICKS = 240, 30
Sensed = TypeVar("Sensed")
Normal = TypeVar("Normal")


def combine(scores: Scores, weights: Mapping[str, float]) -> tuple[float, dict[str, float]]:
    """The score, and each method's share: its weighted score over the sum of them all.

    A mean would let calm methods outvote the one that sees a fire. This is the root of the summed
    squares of the weighted odds: one method of weight 1 keeps its score, and agreement adds.
    """
    given = {name: score for name, score in scores.items() if score and weights[name]}
    odds = math.hypot(*(weights[name] * _odds(score) for name, score in given.items()))
    total = sum(weights[name] * score for name, score in given.items())
    shares = {name: round(weights[name] * score / total, 3) for name, score in given.items()}
    return odds / (1 + odds), dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def _odds(probability: float) -> float:
    return min(probability / max(1 - probability, 1e-9), SUREST)


class Baseline(Generic[Sensed, Normal]):
    """The normal of the last two minutes, or else a learned one, which never changes."""

    def __init__(self, fit: Callable[[Sequence[Sensed]], Normal], learned: Normal | None) -> None:
        self.normal = learned
        self.is_learned = learned is not None
        self._fit = fit
        self._recent: deque[Sensed] = deque(maxlen=_RECENT_TICKS)
        self._due = FEWEST_TICKS

    def learn(self, tick: Sensed) -> None:
        if self.is_learned:
            return
        self._recent.append(tick)
        self._due -= 1
        if not self._due:
            self.normal = self._fit(self._recent)
            self._due = min(len(self._recent) // 2, _REFIT_TICKS)


class AnomalyDetector:
    def __init__(self, profile: Profile | None, weights: Mapping[str, float]) -> None:
        self._picture = Baseline(NormalPicture.fit, profile.picture if profile else None)
        self._sound = Baseline(NormalSound.fit, profile.sound if profile else None)
        self._weights = weights

    def scores(self, tick: Tick) -> Scores:
        scores: Scores = dict.fromkeys(_METHODS)
        if tick.picture and self._picture.normal:
            scores |= self._picture.normal.scores(tick.picture)
        if tick.sound and self._sound.normal:
            scores |= self._sound.normal.scores(tick.sound)
        return scores

    def signals(self, tick: Tick, scores: Scores) -> Iterator[Signal]:
        """The `context` of each is its methods' shares."""

        def signal(name: str, sense: str, methods: Sequence[str], end_s: float) -> Signal:
            score, shares = combine({each: scores[each] for each in methods}, self._weights)
            return Signal(name, sense, score, tick.start_s, end_s, context=shares)

        if tick.picture and (picture := self._picture.normal):
            end_s, busy = tick.picture.end_s, float(picture.pace.busy[0])
            name = "fast_traffic" if picture.has_traffic else "unusual_motion"
            yield signal(name, "picture", ["motion"], end_s)
            yield signal("unusual_picture", "picture", _APPEARANCE, end_s)
            yield Signal("constant_motion", "picture", busy, tick.start_s, end_s)
        if tick.sound and (sound := self._sound.normal):
            name = "sudden_silence" if sound.has_stopped(tick.sound) else "unusual_sound"
            yield signal(name, "sound", _SOUND, tick.start_s + TICK_S)

    def learn(self, tick: Tick) -> None:
        if tick.picture:
            self._picture.learn(tick.picture)
        if tick.sound:
            self._sound.learn(tick.sound)
