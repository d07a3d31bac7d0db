"""A small trained network over an embedding. It is too small to gain from the runtime."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import softmax

from core.models.checkpoint import read_checkpoint, write_checkpoint


@dataclass(frozen=True)
class Head:
    labels: tuple[str, ...]
    centre: np.ndarray
    scale: np.ndarray
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]  # Weights (inputs, outputs), and biases.

    def logits(self, features: np.ndarray) -> np.ndarray:
        states = (features - self.centre) / self.scale
        for weights, bias in self.layers[:-1]:
            states = np.maximum(states @ weights + bias, 0)
        weights, bias = self.layers[-1]
        return states @ weights + bias

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(rows, features) to (rows, labels)."""
        return softmax(self.logits(features), axis=-1)

    def save(self, path: Path) -> None:
        arrays = {"centre": self.centre, "scale": self.scale}
        for index, (weights, bias) in enumerate(self.layers):
            arrays |= {f"weights.{index}": weights.astype(np.float16), f"bias.{index}": bias}
        write_checkpoint(path, arrays, labels=self.labels, depth=len(self.layers))

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, notes = read_checkpoint(path)
        layers = tuple(
            (arrays[f"weights.{index}"].astype(np.float32), arrays[f"bias.{index}"])
            for index in range(notes["depth"])
        )
        return cls(tuple(notes["labels"]), arrays["centre"], arrays["scale"], layers)
