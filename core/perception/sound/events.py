"""Sound events in a window, from heads on the Whisper embedding: violent sounds, and tags."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit, logit

from core.features.spectra import loudness_db
from core.models.checkpoints import Forest, Head
from core.models.members import Ast, embedder, load_member
from core.models.runtime import Runtime
from core.models.sound_encoder import BLOCK_S, Embedding, blocks_in
from core.perception.sound.words import Encoding
from core.taxonomy import AUDIOSET, VIOLENT_SOUNDS, VOCAL_SOUNDS

HEADS = {name: f"violence/{name}.safetensors" for name in ("voice", "tone", "sound")}
FOREST = "violence/forest.safetensors"
_SAME_SOUND = 0.8  # Neighbouring spans with this share of the top score hold the same sound.
TAGGER = "monitor/tags.safetensors"
_MEASURED = ("wav2vec2",)
Projection = tuple[tuple[str, ...], Head]  # The members whose embeddings it joins, and its head.
# A short span finds a click, and a long one a washing machine.
SHORT_BLOCKS, LONG_BLOCKS = 3, 10
# Levelling makes a quiet room as loud as a factory, so what is truly this quiet has no tags.
_AUDIBLE_DB = -58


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
    def load(cls, runtime: Runtime) -> Self:
        heads = {name: Head.load(runtime.checkpoint(file)) for name, file in HEADS.items()}
        return cls(**heads, forest=Forest.load(runtime.checkpoint(FOREST)))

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
        # Those two know only voices, so weigh them by the probability that there is one.
        voice = expit((2 * odds[0] + odds[1]) / 3) * _total(sounds, VOCAL_SOUNDS)
        sound = _total(sounds, VIOLENT_SOUNDS)
        named, scores = (sounds, sound) if sound.max() > voice.max() / 2 else (tones, voice)
        first = last = span = int(scores.argmax())
        while first and scores[first - 1] >= scores[span] * _SAME_SOUND:
            first -= 1
        while last + 1 < len(spans) and scores[last + 1] >= scores[span] * _SAME_SOUND:
            last += 1
        label = max(VIOLENT_SOUNDS, key=lambda name: named[name][span] if name in named else -1)
        return AcousticScores(
            float(voice.max()),
            float(sound.max()),
            self.forest.probability(timbre),
            VIOLENT_SOUNDS[label],
            (spans[first].start * BLOCK_S, spans[last].stop * BLOCK_S),
        )


def _total(probabilities: dict[str, np.ndarray], labels: Collection[str]) -> np.ndarray:
    """Per span, the probability of any of the labels."""
    total = np.sum([value * (label in labels) for label, value in probabilities.items()], axis=0)
    return np.clip(total, 1e-6, 1 - 1e-6)


def ensemble_checkpoint(members: Sequence[str]) -> str:
    return f"monitor/ensemble-{'-'.join(['whisper', *members])}.safetensors"


def around(block: int, length: int, blocks: int) -> slice:
    """The span of `length` that is centred on a block, as far as the window allows."""
    start = int(np.clip(block - length // 2, 0, max(0, blocks - length)))
    return slice(start, start + length)


def block_logits(head: Head, embeddings: Sequence[Embedding]) -> np.ndarray:
    """(blocks, labels). A tag needs the moment itself, and is made surer by its surroundings."""
    count = len(embeddings[0].means)
    short, long = (
        head.logits(np.hstack([embedding.pooled(spans) for embedding in embeddings]))
        for spans in (
            [around(block, size, count) for block in range(count)]
            for size in (SHORT_BLOCKS, LONG_BLOCKS)
        )
    )
    return (short + long) / 2


def audible(samples: np.ndarray) -> np.ndarray:
    """(blocks, 1): from 0 for the hush of an empty room to 1."""
    blocks = blocks_in(samples)
    levels = np.array([loudness_db(piece) for piece in np.array_split(samples, blocks)])
    nearby = [[levels[around(block, SHORT_BLOCKS, blocks)].max()] for block in range(blocks)]
    return expit((np.array(nearby) - _AUDIBLE_DB) / 2)


class Tagger:
    """Keeps nothing between windows, so streams share one.

    What involves a member that we could not measure is kept apart, so that it can only add.
    """

    def __init__(self, runtime: Runtime, names: Sequence[str], head: Head | None = None) -> None:
        self._runtime = runtime
        self._head = head or Head.load(runtime.checkpoint(TAGGER))
        self.labels = self._head.labels
        networks = {name: runtime.shared(load_member, name) for name in names}
        self.missing = [name for name, network in networks.items() if network is None]
        self.members = {name: embedder(name, net) for name, net in networks.items() if net}
        groups = [
            group
            for count in range(len(self.members), 0, -1)
            for group in combinations(self.members, count)
        ]
        self._measured = self._projection(group for group in groups if group == _MEASURED)
        self._largest = self._projection(group for group in groups if group != _MEASURED)

    def _projection(self, groups: Iterable[tuple[str, ...]]) -> Projection | None:
        """The first that was trained, and for these labels."""
        for group in groups:
            path = self._runtime.checkpoint(ensemble_checkpoint(group))
            if path.exists() and (head := Head.load(path)).labels == self.labels:
                return group, head
        return None

    def probabilities(self, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
        """(blocks, labels) twice: from what we measured, and from the other members."""
        own = block_logits(self._head, [encoding.embedding])
        embeddings, added = {}, np.zeros_like(own)
        if isinstance(ast := self.members.get("ast"), Ast):
            classes, embeddings["ast"] = ast.classify(encoding.samples)
            for column, tag in enumerate(self.labels):
                added[:, column] = max(classes.get(name, 0) for name in AUDIOSET.get(tag, [""]))

        def averaged(group: tuple[str, ...], head: Head) -> np.ndarray:
            for name in set(group) - set(embeddings):
                embeddings[name] = self.members[name].embed(encoding.samples)
            joined = [encoding.embedding, *(embeddings[name] for name in group)]
            return expit((own + block_logits(head, joined)) / 2)

        if self._largest:
            added = np.fmax(added, averaged(*self._largest))
        return averaged(*self._measured) if self._measured else expit(own), np.fmax(added, 0)
