"""Cross-modal fusion: what makes the sound, and whether anything moves."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, softmax

from core.alerts.signals import Signal
from core.events.event import Cause
from core.models.checkpoints import Head, read_checkpoint
from core.models.runtime import Runtime
from core.perception.presets import FUSION_NETWORKS
from core.perception.ticks import TICK_S, PictureTick, SoundTick, Tick

BURST_TICKS = 4
SENSE_HEADS = {sense: f"monitor/fusion-{sense}.safetensors" for sense in ("picture", "sound")}
TOKENS = "monitor/fusion-choice.safetensors"  # Names the tags in a token.
TASKS = {
    "cause": ("sound", "picture", "average", "attention"),
    "moving": ("sound", "picture", "average", "light", "attention"),
}
_PICTURE_SIZE = 6 + 768
_OF_OBJECTS = [1, 2]  # The places in a picture token that come from the object detector.


def picture_token(tick: PictureTick | None) -> np.ndarray:
    if tick is None:
        return np.zeros(_PICTURE_SIZE, np.float32)
    seen = tick.seen
    plain = [1, np.log1p(seen.objects), tick.confidence]
    plain += [
        *(np.log10(np.array(seen.wavelet_energy) + 1e-6) + 3),
        np.log10(tick.pace.max() + 1e-3) + 2,
    ]
    return np.hstack([plain, tick.embedding / 4]).astype(np.float32)


def sound_token(tick: SoundTick | None, tags: Sequence[str]) -> np.ndarray:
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


class CrossModalFusion:
    """Every way to fuse a burst. It keeps nothing between calls, so streams share one."""

    def __init__(self, runtime: Runtime) -> None:
        self._networks = {name: runtime.network(each) for name, each in FUSION_NETWORKS.items()}
        self._heads = {s: Head.load(runtime.checkpoint(file)) for s, file in SENSE_HEADS.items()}
        self.causes = self._heads["sound"].labels[:-1]
        _, notes = read_checkpoint(runtime.checkpoint(TOKENS))
        self.tags: list[str] = notes["tags"]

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


@dataclass(frozen=True)
class Explanation:
    cause: Cause | None = None
    moving: float | None = None
    # The five proposed causes by the picture alone, for a rule that needs the picture to agree.
    seen: dict[str, float] | None = None

    def signals(self, start_s: float) -> Iterator[Signal]:
        if self.seen:
            yield Signal("seen_cause", "picture", 1, start_s, start_s + TICK_S, context=self.seen)


class CauseEstimator:
    """One stream. It explains the last two seconds, once a second."""

    def __init__(self, fusion: CrossModalFusion, way: str) -> None:
        self._fusion = fusion
        self._ways = {task: way if way in TASKS[task] else "average" for task in TASKS}
        self._burst: deque[Tick] = deque(maxlen=BURST_TICKS)
        self._last: Explanation | None = None

    def explain(self, tick: Tick) -> Explanation:
        self._burst.append(tick)
        last, self._last = self._last, None
        if last is None:
            last = self._last = self._explained(tick)
        return last

    def _explained(self, tick: Tick) -> Explanation:
        burst = [self._burst[0]] * (BURST_TICKS - len(self._burst)) + [*self._burst]
        picture = np.stack([picture_token(each.picture) for each in burst])
        sound = np.stack([sound_token(each.sound, self._fusion.tags) for each in burst])
        predict = cache(lambda way: self._fusion.predict(way, picture, sound))
        moving = round(float(predict(self._ways["moving"])[-1]), 3) if tick.picture else None
        if not tick.sound:
            return Explanation(moving=moving)
        five = np.argsort(-predict("sound")[:-1])[:5]

        def ranked(probabilities: np.ndarray) -> dict[str, float]:
            order = five[np.argsort(-probabilities[five])]
            return {self._fusion.causes[i]: round(float(probabilities[i]), 3) for i in order}

        fused = predict(self._ways["cause"] if picture.any() else "sound")
        cause = Cause(ranked(predict("sound")), ranked(fused))
        if not any(each.picture and not each.picture.lack for each in burst):
            return Explanation(cause, moving)
        picture[:, _OF_OBJECTS] = 0  # YOLO is unmeasured, so its boxes must not veto a sound.
        seen = self._fusion.predict("picture", picture, sound)
        return Explanation(cause, moving, ranked(seen))
