"""Ensemble members, which join when their weights load and are done without when they do not."""

import json
import logging
import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from core.media.stream import RATE
from core.models.catalogue import AST, HUBERT, WAV2VEC2, YOLO, LocalModel
from core.models.runtime import Network, NetworkSpec, Runtime
from core.models.sound_encoder import BLOCK_S, Embedding, blocks_in

log = logging.getLogger(__name__)
MEMBERS = {
    "yolo": NetworkSpec("YOLOv8", "detectors.Yolo", YOLO, bfloat16=True),
    "ast": NetworkSpec("AST", "sound_members.Ast", AST, bfloat16=True),
    "wav2vec2": NetworkSpec("Wav2Vec2", "sound_members.Waveform", WAV2VEC2, bfloat16=True),
    "hubert": NetworkSpec("HuBERT", "sound_members.Waveform", HUBERT, bfloat16=True),
}


def member_network(runtime: Runtime, name: str) -> Network:
    """Loaded or not: from the user's folder, or else from the hub."""
    spec, own = MEMBERS[name], runtime.settings.members
    if own and (own / name).is_dir():
        spec = replace(spec, source=LocalModel.inside(own / name))
    return runtime.network(spec)


def load_member(runtime: Runtime, name: str) -> Network | None:
    """Call it through `runtime.shared`, so that each member is tried once."""
    network = member_network(runtime, name)
    try:
        if not (network.source.is_downloaded() or network.source.is_reachable()):
            raise ConnectionError("it could not be downloaded")
        network.load()
    except Exception as error:  # Whatever is wrong with its files, the rest can work.
        log.warning("Going on without %s: %s", network.spec.title, error)
        return None
    return network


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

    def classify(self, samples: np.ndarray) -> tuple[dict[str, float], Embedding]:
        """The probability of each of AudioSet's classes, and the embedding."""
        padded = np.pad(samples, (0, max(0, 400 - len(samples))))
        bank = self._filter_bank(padded, sampling_rate=RATE, return_tensors="np").input_values
        probabilities, pooled = self._network(bank)
        means = np.tile(pooled, (blocks_in(samples), 1, 1))
        classes = dict(zip(self.labels, probabilities.tolist(), strict=True))
        return classes, Embedding(means, np.zeros_like(means))

    def embed(self, samples: np.ndarray) -> Embedding:
        return self.classify(samples)[1]


def embedder(name: str, network: Network) -> Embedder:
    return Ast(network) if name == "ast" else Embedder(network)
