"""`hearsight train scene`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from core.models.checkpoints import Head
from core.models.runtime import Runtime
from core.scene.features import recipe_named
from core.scene.model import (
    OTHER,
    RUINED,
    SENSES,
    Branch,
    SceneModel,
    evidence,
    fusion_inputs,
    weigh,
)
from core.settings import Settings
from core.training.fitting import fit_head
from core.training.scene.branches import fit_memory, fit_scene_head
from core.training.scene.pairs import Judged, out_of_fold, training_pairs
from core.training.scene.samples import Sample, samples_of
from core.training.scene.search import hidden_layers


def train(settings: Settings, data: Path, out: Path, recipes: Sequence[str]) -> None:
    """Write each recipe's checkpoints to `out/scene/<recipe>`."""
    runtime = Runtime(settings)
    for name in recipes:
        samples = samples_of(settings, recipe_named(name, runtime), data, "train")
        labels = labels_of(samples)
        branches: dict[str, Branch] = {}
        judged: Judged = []
        for sense in SENSES:
            own = [sample for sample in samples if sample.sense == sense]
            hidden = hidden_layers(name, own, labels)
            branches[sense] = Branch(fit_scene_head(own, labels, hidden), fit_memory(own, labels))
            judged += out_of_fold(branches[sense], own)
        fusion = fit_fusion(branches, *training_pairs(judged, labels[:-1]))
        SceneModel(branches, fusion).save(out / "scene" / name)


def labels_of(samples: Sequence[Sample]) -> list[str]:
    return [*sorted({sample.label for sample in samples} - {OTHER, RUINED}), OTHER, RUINED]


def fit_fusion(branches: dict[str, Branch], opinions: np.ndarray, targets: np.ndarray) -> Head:
    frozen = torch.tensor(evidence(branches, opinions), dtype=torch.float32)

    def loss(trust: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        fused = weigh(trust.cpu(), frozen[rows.cpu()])
        return torch.nn.functional.cross_entropy(fused, torch.tensor(targets)[rows.cpu()])

    rows = np.arange(len(targets))
    return fit_head(
        fusion_inputs(opinions), rows, SENSES, hidden=(32,), rate=0.01, dropout=0, loss=loss
    )
