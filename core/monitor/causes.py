"""Cross-modal fusion: what makes the sound, and whether anything moves."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax

from core.events.event import Cause
from core.models.checkpoint import read_checkpoint
from core.models.head import Head
from core.models.runtime import Runtime
from core.monitor.analyser import Percept
from core.monitor.hearing import Listening
from core.monitor.presets import FUSION_NETWORKS
from core.monitor.sight import Sighting
from core.taxonomy import CAUSES

BURST_TICKS = 4
SENSE_HEADS = {sense: f"monitor/fusion-{sense}.safetensors" for sense in ("picture", "sound")}
CHOICE = "monitor/fusion-choice.safetensors"  # The tags in a token, and what won the ablation.
TASKS = {
    "cause": ("sound", "picture", "average", "attention"),
    "moving": ("sound", "picture", "average", "light", "attention"),
}
_PICTURE_SIZE = 6 + 768


def picture_token(tick: Sighting | None) -> np.ndarray:
    if tick is None:
        return np.zeros(_PICTURE_SIZE, np.float32)
    seen = tick.seen
    plain = [1, np.log1p(seen.objects), tick.confidence]
    plain += [
        *(np.log10(np.array(seen.wavelet_energy) + 1e-6) + 3),
        np.log10(tick.pace.max() + 1e-3) + 2,
    ]
    return np.hstack([plain, tick.embedding / 4]).astype(np.float32)


def sound_token(tick: Listening | None, tags: Sequence[str]) -> np.ndarray:
    if tick is None:
        return np.zeros(6 + len(tags), np.float32)
    heard = tick.heard
    shape = np.array([heard.centroid_hz, heard.bandwidth_hz, heard.rolloff_hz]) / 4000
    plain = [1, (max(heard.loudness_db, -70) + 35) / 35, heard.zero_crossing_rate * 3, *shape]
    odds = np.log10(np.array([tick.tags.get(tag, 0) for tag in tags]) + 1e-3) + 3
    return np.hstack([plain, odds]).astype(np.float32)


def summary(tokens: np.ndarray) -> np.ndarray:
    """(..., ticks, features) as one sense's own head takes it."""
    return np.concatenate([tokens.mean(axis=-2), tokens.max(axis=-2)], axis=-1)


class CrossModal:
    """Every way to fuse a burst. It keeps nothing between calls, so streams share one."""

    def __init__(self, runtime: Runtime) -> None:
        self._networks = {name: runtime.network(each) for name, each in FUSION_NETWORKS.items()}
        self._heads = {s: Head.load(runtime.checkpoint(file)) for s, file in SENSE_HEADS.items()}
        _, notes = read_checkpoint(runtime.checkpoint(CHOICE))
        self.tags: list[str] = notes["tags"]
        self.best: dict[str, str] = notes["best"]

    def predict(self, way: str, picture: np.ndarray, sound: np.ndarray) -> np.ndarray:
        """The probability of each cause, which `light` lacks, and last that of motion."""
        tokens = {"picture": picture, "sound": sound}
        if way == "average":
            present = [sense for sense in tokens if tokens[sense].any()]
            return np.mean([self.predict(sense, picture, sound) for sense in present], axis=0)
        if way in self._networks:
            logits = self._networks[way](picture[None], sound[None])[0][0]
        else:
            logits = self._heads[way].logits(summary(tokens[way]))
        return np.append(softmax(logits[:-1]) if len(logits) > 1 else (), expit(logits[-1]))


class Explainer:
    """One stream. It explains the last two seconds, once a second."""

    def __init__(self, fusion: CrossModal, way: str) -> None:
        self._fusion = fusion
        self._ways = {task: way if way in TASKS[task] else fusion.best[task] for task in TASKS}
        self._burst: deque[Percept] = deque(maxlen=BURST_TICKS)
        self._last: tuple[Cause | None, float | None] | None = None

    def explain(self, percept: Percept) -> tuple[Cause | None, float | None]:
        self._burst.append(percept)
        if last := self._last:
            self._last = None
            return last
        burst = [self._burst[0]] * (BURST_TICKS - len(self._burst)) + [*self._burst]
        picture = np.stack([picture_token(tick.sighting) for tick in burst])
        sound = np.stack([sound_token(tick.listening, self._fusion.tags) for tick in burst])
        ways = {self._ways["moving"]} if percept.sighting else set()
        ways |= {"sound", self._ways["cause"]} if percept.listening else set()
        found = {way: self._fusion.predict(way, picture, sound) for way in ways}
        cause = moving = None
        if percept.listening:
            fused = found[self._ways["cause"] if picture.any() else "sound"]
            cause = settle(found["sound"][:-1], fused[:-1])
        if percept.sighting:
            moving = round(float(found[self._ways["moving"]][-1]), 3)
        self._last = cause, moving
        return self._last


def settle(heard: np.ndarray, fused: np.ndarray) -> Cause:
    five, names = np.argsort(-heard)[:5], list(CAUSES)
    proposed, weighed = (
        {names[i]: round(float(each[i]), 3) for i in sorted(five, key=lambda i: -each[i])}
        for each in (heard, fused)
    )
    return Cause(proposed, weighed)
