"""Wav2Vec2, HuBERT and AST: further opinions on a window of levelled sound."""

import json
import warnings
from functools import cached_property
from typing import Any

import numpy as np

from core.media.sound import RATE
from core.models.runtime import Network
from core.models.sound_encoder import BLOCK_S, Embedding, blocks_in


class Embedder:
    """Wav2Vec2 or HuBERT."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.source = network.source

    def embed(self, samples: np.ndarray) -> Embedding:
        blocks = blocks_in(samples)
        standard = samples / (samples.std() + 1e-7)
        # The first frame takes 400 samples and each further one 320.
        (frames,) = self._network(np.resize(standard, (1, int(blocks * BLOCK_S * RATE) + 80)))
        grouped = frames.reshape(blocks, -1, *frames.shape[1:])
        return Embedding(grouped.mean(axis=1), grouped.std(axis=1))


class Ast(Embedder):
    """It hears a window as a whole, so every block gets the same answer."""

    @cached_property
    def labels(self) -> list[str]:
        names = json.loads((self.source.folder() / "config.json").read_bytes())["id2label"]
        return [names[str(index)] for index in range(len(names))]

    @cached_property
    def _filter_bank(self) -> Any:
        from transformers import ASTFeatureExtractor

        with warnings.catch_warnings(action="ignore"):  # Its own defaults leave one filter empty.
            return ASTFeatureExtractor()

    def listen(self, samples: np.ndarray) -> tuple[np.ndarray, Embedding]:
        """The probability of each of `labels`, and the embedding."""
        padded = np.pad(samples, (0, max(0, 400 - len(samples))))
        bank = self._filter_bank(padded, sampling_rate=RATE, return_tensors="np").input_values
        probabilities, pooled = self._network(bank)
        means = np.tile(pooled, (blocks_in(samples), 1, 1))
        return probabilities, Embedding(means, np.zeros_like(means))

    def embed(self, samples: np.ndarray) -> Embedding:
        return self.listen(samples)[1]


def embedder(name: str, network: Network) -> Embedder:
    return Ast(network) if name == "ast" else Embedder(network)
