"""Everyday sounds in a window, from a head on the Whisper embedding and from ensemble members."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit

from core.features.spectra import loudness_db
from core.models.checkpoints import Head
from core.models.members import Ast, embedder, load_member
from core.models.runtime import Runtime
from core.models.sound_encoder import Embedding, around, blocks_in
from core.perception.sound.words import Encoding
from core.taxonomy import AUDIOSET

TAGGER = "monitor/tags.safetensors"
_MEASURED = ("wav2vec2",)
Projection = tuple[tuple[str, ...], Head]  # The members whose embeddings it joins, and its head.
# A short span finds a click, and a long one a washing machine.
SHORT_BLOCKS, LONG_BLOCKS = 3, 10
# Levelling makes a quiet room as loud as a factory, so what is truly this quiet has no tags.
# Emergencies are another matter: the detector hears them at any level.
_AUDIBLE_DB = -58


def ensemble_checkpoint(members: Sequence[str]) -> str:
    return f"monitor/ensemble-{'-'.join(['whisper', *members])}.safetensors"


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
