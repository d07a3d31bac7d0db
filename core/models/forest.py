"""A fitted random forest as plain arrays, which open under any version of scikit-learn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from core.models.checkpoint import read_checkpoint, write_checkpoint


@dataclass(frozen=True)
class Forest:
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2); a leaf is its own child.
    positive: np.ndarray  # The share of the positive class in each node.

    @classmethod
    def from_sklearn(cls, classifier: Any) -> Self:
        trees = [estimator.tree_ for estimator in classifier.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.stack([tree.children_left, tree.children_right], axis=1)
            children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]).astype(np.int16),
            np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            np.concatenate(children).astype(np.int32),
            np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float16),
        )

    def probability(self, features: np.ndarray) -> float:
        nodes = self.roots
        while True:
            right = features[self.feature[nodes]] > self.threshold[nodes]
            nodes, previous = self.children[nodes, right.astype(int)], nodes
            if (nodes == previous).all():
                return float(self.positive[nodes].mean(dtype=float))

    def save(self, path: Path) -> None:
        write_checkpoint(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_checkpoint(path)[0])
