"""How a window sounds: heads on the Whisper embedding, beside the paper's forest."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit, logit

from core.models.forest import Forest
from core.models.head import Head
from core.models.sound_encoder import BLOCK_S, Embedding
from core.taxonomy import VIOLENT_SOUNDS, VOCAL_SOUNDS

HEADS = {name: f"violence/{name}.safetensors" for name in ("voice", "tone", "sound")}
FOREST = "violence/forest.safetensors"


@dataclass(frozen=True)
class AcousticScores:
    voice: float
    sound: float
    forest: float
    heard: str  # The likeliest violent sound, in words.
    span_s: tuple[float, float]  # Where in the window it is.


def spans_of(embedding: Embedding) -> list[slice]:
    """The heads judge a few seconds at a time: a whole window would drown one shot or shout."""
    return embedding.spans(length_s=3, hop_s=1)


@dataclass(frozen=True)
class AcousticBranch:
    voice: Head  # Violent or not. With only two classes, it carries over best to unfamiliar voices.
    tone: Head  # Shouting, distress, lively and so on. It tells joy from anger better.
    sound: Head
    forest: Forest

    @classmethod
    def load(cls, find: Callable[[str], Path]) -> Self:
        return cls(
            **{name: Head.load(find(file)) for name, file in HEADS.items()},
            forest=Forest.load(find(FOREST)),
        )

    def save(self, folder: Path) -> None:
        for name, file in HEADS.items():
            getattr(self, name).save(folder / file)
        self.forest.save(folder / FOREST)

    def score(self, embedding: Embedding, timbre: np.ndarray) -> AcousticScores:
        spans = spans_of(embedding)
        features = embedding.pooled(spans)
        voices, tones, sounds = (
            dict(zip(head.labels, head.probabilities(features).T, strict=True))
            for head in (self.voice, self.tone, self.sound)
        )
        odds = [logit(_total(each, VIOLENT_SOUNDS)) for each in (voices, tones)]
        # Those two know only voices, so they count as far as the sound head hears one.
        voice = expit((2 * odds[0] + odds[1]) / 3) * _total(sounds, VOCAL_SOUNDS)
        sound = _total(sounds, VIOLENT_SOUNDS)
        named, span = (
            (sounds, sound.argmax()) if sound.max() > voice.max() / 2 else (tones, voice.argmax())
        )
        label = max(VIOLENT_SOUNDS, key=lambda name: named[name][span] if name in named else -1)
        return AcousticScores(
            float(voice.max()),
            float(sound.max()),
            self.forest.probability(timbre),
            VIOLENT_SOUNDS[label],
            (spans[span].start * BLOCK_S, spans[span].stop * BLOCK_S),
        )


def _total(probabilities: dict[str, np.ndarray], labels: Collection[str]) -> np.ndarray:
    """Per span, the probability of any of the labels."""
    total = np.sum([value * (label in labels) for label, value in probabilities.items()], axis=0)
    return np.clip(total, 1e-6, 1 - 1e-6)
