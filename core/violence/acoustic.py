"""How a window sounds: two heads on the Whisper embedding, beside the paper's forest."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from core.models.forest import Forest
from core.models.head import Head
from core.models.sound_encoder import Embedding
from core.taxonomy import VIOLENT_SOUNDS, VOCAL_SOUNDS

VOICE_HEAD = "violence/voice.safetensors"
SOUND_HEAD = "violence/sound.safetensors"
FOREST = "violence/forest.safetensors"


@dataclass(frozen=True)
class AcousticScores:
    voice: float
    sound: float
    forest: float
    heard: str  # The likeliest violent sound, in words.


def spans_of(embedding: Embedding) -> list[slice]:
    """The heads judge a few seconds at a time: a whole window would drown one shot or shout."""
    return embedding.spans(length_s=3, hop_s=1)


@dataclass(frozen=True)
class AcousticBranch:
    voice: Head
    sound: Head
    forest: Forest

    @classmethod
    def load(cls, find: Callable[[str], Path]) -> Self:
        return cls(Head.load(find(VOICE_HEAD)), Head.load(find(SOUND_HEAD)), Forest.load(find(FOREST)))

    def save(self, folder: Path) -> None:
        self.voice.save(folder / VOICE_HEAD)
        self.sound.save(folder / SOUND_HEAD)
        self.forest.save(folder / FOREST)

    def score(self, embedding: Embedding, timbre: np.ndarray) -> AcousticScores:
        features = embedding.pooled(spans_of(embedding))
        sounds = dict(zip(self.sound.labels, self.sound.probabilities(features).T, strict=True))
        # The voice head knows only voices, so it counts as far as the sound head hears one.
        gated = self.voice.probabilities(features).T * _total(sounds, VOCAL_SOUNDS)
        voices = dict(zip(self.voice.labels, gated, strict=True))
        candidates = [item for item in (*sounds.items(), *voices.items()) if item[0] in VIOLENT_SOUNDS]
        return AcousticScores(
            voice=float(_total(voices, VIOLENT_SOUNDS).max()),
            sound=float(_total(sounds, VIOLENT_SOUNDS).max()),
            forest=self.forest.probability(timbre),
            heard=VIOLENT_SOUNDS[max(candidates, key=lambda item: item[1].max())[0]],
        )


def _total(probabilities: dict[str, np.ndarray], labels: Collection[str]) -> np.ndarray:
    """Per span, the probability of any of the labels."""
    total = np.sum([value * (label in labels) for label, value in probabilities.items()], axis=0)
    return np.minimum(total, 1)
