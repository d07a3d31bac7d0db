"""The scene's two branches, each with one sense's opinion of the place, and their fusion."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from core.models.checkpoints import Head, read_checkpoint, write_checkpoint

OTHER = "other"  # The label for a place that is not known.
RUINED = "ruined"  # The head's last class: darkness, blur, noise, or talk that drowns the place.
SENSES = ("image", "audio")


@dataclass(frozen=True)
class Prototypes:
    """What the known places are like. A head alone would give any picture one of its labels."""

    learned: np.ndarray  # Per label, whether there were examples of it.
    centre: np.ndarray
    projection: np.ndarray
    prototypes: np.ndarray  # Unit vectors: a few typical members of each known place.
    familiar: np.ndarray  # At this similarity to a prototype, known and unknown are equally likely.
    taught_weights: np.ndarray  # Turn `taught_cues` into log odds.

    def directions(self, features: np.ndarray) -> np.ndarray:
        return unit((features - self.centre) @ self.projection)

    def similarity(self, features: np.ndarray) -> np.ndarray:
        return (self.directions(features) @ self.prototypes.T).max(axis=1)

    def taught_cues(self, features: np.ndarray, examples: np.ndarray) -> np.ndarray:
        """Each row's similarity to a taught place's examples, and to the known places."""
        rows, taught = self.directions(features), self.directions(examples)
        typical = unit(taught.mean(axis=0))
        known = np.sort(rows @ self.prototypes.T, axis=1)
        cues = (
            rows @ typical,
            (rows @ taught.T).max(axis=1),
            known[:, -1],
            known[:, -3:].mean(axis=1),
        )
        return np.stack([*cues, np.ones(len(rows))], axis=1)

    def taught_log_odds(self, features: np.ndarray, examples: np.ndarray) -> np.ndarray:
        return self.taught_cues(features, examples) @ self.taught_weights


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@dataclass(frozen=True)
class Branch:
    head: Head  # Its labels are the known places, then OTHER, then RUINED.
    memory: Prototypes

    @property
    def labels(self) -> tuple[str, ...]:
        return self.head.labels[:-1]

    def opinions(self, features: np.ndarray) -> np.ndarray:
        """(rows, head labels). What is like no known place counts as OTHER."""
        opinions = self.head.probabilities(features)
        familiar = expit((self.memory.similarity(features) - self.memory.familiar) * 30)[:, None]
        other = self.head.labels.index(OTHER)
        opinions[:, other:-1] += opinions[:, :other].sum(axis=1, keepdims=True) * (1 - familiar)
        opinions[:, :other] *= familiar
        return opinions

    def save(self, stem: Path) -> None:
        self.head.save(stem.with_suffix(".safetensors"))
        memory = vars(self.memory) | {"projection": self.memory.projection.astype(np.float16)}
        write_checkpoint(stem.with_suffix(".memory.safetensors"), memory)

    @classmethod
    def load(cls, stem: Path) -> Self:
        arrays, _ = read_checkpoint(stem.with_suffix(".memory.safetensors"))
        memory = Prototypes(**{name: array.astype(np.float32) for name, array in arrays.items()})
        return cls(Head.load(stem.with_suffix(".safetensors")), memory)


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
    """A late-fusion network reads both frozen branches, and says how far to trust each.

    A missing sense is a row of zeros, which no opinion can be.
    """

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
