"""One sense's opinion of where it is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from core.models.checkpoint import read_checkpoint, write_checkpoint
from core.models.head import Head
from core.scene.result import OTHER

RUINED = "ruined"  # The head's last class: darkness, blur, noise, or talk that drowns the place.


@dataclass(frozen=True)
class Memory:
    """What the known places are like. A head alone would give any picture one of its labels."""

    learned: np.ndarray  # Per label, whether there were examples of it.
    centre: np.ndarray
    projection: np.ndarray
    prototypes: np.ndarray  # Unit vectors: a few typical members of each known place.
    familiar: np.ndarray  # The similarity to a prototype at which a place is as likely unknown.
    taught_weights: np.ndarray  # Turn `taught_cues` into log odds.

    def directions(self, features: np.ndarray) -> np.ndarray:
        return unit((features - self.centre) @ self.projection)

    def similarity(self, features: np.ndarray) -> np.ndarray:
        return (self.directions(features) @ self.prototypes.T).max(axis=1)

    def taught_cues(self, features: np.ndarray, examples: np.ndarray) -> np.ndarray:
        """How like a taught place's examples each row is, against how like a known place."""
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
    memory: Memory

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
        memory = Memory(**{name: array.astype(np.float32) for name, array in arrays.items()})
        return cls(Head.load(stem.with_suffix(".safetensors")), memory)
