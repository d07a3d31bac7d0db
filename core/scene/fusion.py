"""The late-fusion network over the two frozen branches.

It reads both opinions and answers with how far to trust each.
A missing sense is a row of zeros, which no opinion can be.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from core.models.head import Head
from core.scene.branch import Branch

SENSES = ("image", "audio")


def evidence(branches: dict[str, Branch], opinions: np.ndarray) -> np.ndarray:
    """(rows, senses, head labels) to log probabilities of the labels.

    A sense has no say on a place that it never learned, nor as far as its input is ruined.
    """
    chance = 1 / (opinions.shape[-1] - 1)
    learned = np.array([branches[sense].memory.learned for sense in SENSES], bool)
    places = np.where(learned, opinions[..., :-1] + opinions[..., -1:] * chance, chance)
    return np.log(places + 1e-4) * opinions.any(axis=-1, keepdims=True)


def fusion_inputs(opinions: np.ndarray) -> np.ndarray:
    """(rows, senses, head labels) to the network's input: how sure and usable each sense is."""
    ranked = np.sort(opinions[..., :-2], axis=-1)
    cues = [
        opinions.sum(axis=-1),
        opinions[..., -1],
        opinions[..., -2],
        ranked[..., -1],
        ranked[..., -2],
    ]
    agreement = opinions[..., :-2].prod(axis=1).sum(axis=-1, keepdims=True)
    return np.hstack([*cues, agreement])


def weigh(trust: Any, log_probabilities: Any) -> Any:
    """Fused logits, from arrays or tensors of shapes (rows, senses) and (rows, senses, places)."""
    return ((1 + trust).clip(0)[:, :, None] * log_probabilities).sum(1)


@dataclass(frozen=True)
class SceneModel:
    branches: dict[str, Branch]
    fusion: Head

    @property
    def labels(self) -> tuple[str, ...]:
        return self.branches["image"].labels

    def fuse(self, opinions: np.ndarray) -> np.ndarray:
        """(rows, senses, head labels) to (rows, labels)."""
        trust = self.fusion.logits(fusion_inputs(opinions))
        return softmax(weigh(trust, evidence(self.branches, opinions)), axis=-1)

    def save(self, folder: Path) -> None:
        for sense, branch in self.branches.items():
            branch.save(folder / sense)
        self.fusion.save(folder / "fusion.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        branches = {sense: Branch.load(folder / sense) for sense in SENSES}
        return cls(branches, Head.load(folder / "fusion.safetensors"))
