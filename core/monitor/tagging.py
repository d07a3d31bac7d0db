"""Naming the sounds in a window."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import expit

from core.features.spectra import loudness_db
from core.models.head import Head
from core.models.listener import Hearing
from core.models.members import Members
from core.models.runtime import Runtime
from core.models.sound_encoder import Embedding
from core.models.sound_members import Ast, embedder

TAGGER = "monitor/tags.safetensors"
ENSEMBLE_MEMBERS = ("wav2vec2", "ast", "hubert")
# A click shows in a short span, and a washing machine in a long one.
SHORT_BLOCKS, LONG_BLOCKS = 3, 10
# Levelling makes a quiet room as loud as a factory, so what is truly this quiet has no tags.
_AUDIBLE_DB = -58


def ensemble_checkpoint(members: Sequence[str]) -> str:
    return f"monitor/ensemble-{'-'.join(['whisper', *members])}.safetensors"


def around(block: int, length: int, blocks: int) -> slice:
    """The span of `length` that is centred on a block, as far as the window allows."""
    start = int(np.clip(block - length // 2, 0, max(0, blocks - length)))
    return slice(start, start + length)


def block_logits(head: Head, embeddings: Sequence[Embedding], blocks: Sequence[int]) -> np.ndarray:
    """(blocks, labels). A tag needs the moment itself, and is made surer by its surroundings."""
    count = len(embeddings[0].means)
    short, long = (
        head.logits(np.hstack([embedding.pooled(spans) for embedding in embeddings]))
        for spans in (
            [around(block, size, count) for block in blocks] for size in (SHORT_BLOCKS, LONG_BLOCKS)
        )
    )
    return (short + long) / 2


def audible(samples: np.ndarray) -> float:
    """From 0 for the hush of an empty room to 1."""
    return float(expit((loudness_db(samples) - _AUDIBLE_DB) / 2))


class Tagger:
    """Keeps nothing between windows, so streams share one."""

    def __init__(
        self, runtime: Runtime, members: Members, *, ensemble: bool, head: Head | None = None
    ) -> None:
        self._runtime = runtime
        self._head = head or Head.load(runtime.checkpoint(TAGGER))
        networks = {
            name: members.loaded(name) for name in (ENSEMBLE_MEMBERS if ensemble else ["ast"])
        }
        self.missing = [name for name, network in networks.items() if network is None]
        self.members = {name: embedder(name, net) for name, net in networks.items() if net}
        self._ensemble = self._best_ensemble() if ensemble else None

    def _best_ensemble(self) -> tuple[tuple[str, ...], Head] | None:
        """The projection that was trained for the most of the members present."""
        for count in range(len(self.members), 0, -1):
            for names in combinations(self.members, count):
                if (path := self._runtime.checkpoint(ensemble_checkpoint(names))).exists():
                    return names, Head.load(path)
        return None

    @cached_property
    def labels(self) -> list[str]:
        """Ours are in lower case, and AST's are not, so the two never clash."""
        ast = self.members.get("ast")
        return [*self._head.labels, *(ast.labels if isinstance(ast, Ast) else ())]

    def probabilities(self, hearing: Hearing, blocks: Sequence[int]) -> np.ndarray:
        """(blocks, labels)."""
        embeddings, added = {}, np.zeros(0)
        if isinstance(ast := self.members.get("ast"), Ast):
            added, embeddings["ast"] = ast.listen(hearing.samples)
        logits = block_logits(self._head, [hearing.embedding], blocks)
        if self._ensemble:
            names, head = self._ensemble
            others = [embeddings.get(n) or self.members[n].embed(hearing.samples) for n in names]
            logits = (logits + block_logits(head, [hearing.embedding, *others], blocks)) / 2
        return np.hstack([expit(logits), np.tile(added, (len(blocks), 1))])
