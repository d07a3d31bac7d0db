"""Fitting the hazard heads, and setting their thresholds on pictures that they did not see."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from core.engine import Engine
from core.models.pictures import pooled
from core.perception.picture.hazards import HAZARD_HEADS, LOCAL_SHARE, TOP_PATCHES, HazardModel
from core.taxonomy import HAZARDS
from core.training.fitting import fit_head
from core.training.monitor.hazard_looks import Look, training_looks
from core.training.monitor.hazard_pictures import UNKNOWN

log = logging.getLogger(__name__)
# The share of held-out harmless pictures of `hazards` that each hazard may flag.
_FALSE_ALARMS = {"fire": 0.006, "smoke": 0.008, "leak": 0.006, "structural_damage": 0.006}
_ORDINARY_FALSE_ALARMS = 0.002  # The same, of scenes and videos.


def train_hazards(engine: Engine, data: Path, out: Path) -> None:
    looks = training_looks(engine.runtime, data)
    plain = [look for look in looks if look.view == "plain"]
    logits = np.zeros((len(plain), len(HAZARDS)))
    for fold in sorted({look.fold for look in plain}):
        log.info("Fitting the hazard heads without fold %d", fold)
        model = fit_hazards([look for look in looks if look.fold != fold])
        for row, look in enumerate(plain):
            if look.fold == fold:
                logits[row] = model.logits(look.tokens)[0]
    save_hazards(fit_hazards(looks), thresholds(plain, logits), out)


def thresholds(looks: Sequence[Look], logits: np.ndarray) -> np.ndarray:
    normal = np.array([not look.present.any() for look in looks])
    ordinary = np.array([look.source in ("scenes", "videos") for look in looks])
    limits = [
        np.quantile(logits[rows], 1 - np.array(shares), axis=0).diagonal()
        for rows, shares in (
            (normal & ~ordinary, [_FALSE_ALARMS[name] for name in HAZARDS]),
            (ordinary, [_ORDINARY_FALSE_ALARMS] * len(HAZARDS)),
        )
        if rows.any()
    ]
    return np.max(limits, axis=0)


def save_hazards(model: HazardModel, limits: np.ndarray, out: Path) -> None:
    *hidden, (weights, bias) = model.whole.layers
    moved = (weights, (bias - limits / (1 - LOCAL_SHARE)).astype(np.float32))
    model.patches.save(out / HAZARD_HEADS["patches"])
    replace(model.whole, layers=(*hidden, moved)).save(out / HAZARD_HEADS["whole"])


def fit_hazards(looks: Sequence[Look]) -> HazardModel:
    targets = np.stack([_targets(look) for look in looks])
    kinds = pd.Series(
        [(look.source, int(look.present.argmax()), look.present.any()) for look in looks]
    )
    weights = kinds.map(kinds.value_counts()).to_numpy() ** -0.4
    patches = fit_head(
        np.stack([look.tokens[1:] for look in looks]),
        targets,
        HAZARDS,
        weights=weights,
        hidden=[192],
        epochs=5,
        rate=3e-3,
        decay=0.3,
        dropout=0,
        noise=0.2,
        loss=_patch_loss,
        batch=32,
    )
    features = np.stack([pooled(look.tokens) for look in looks])
    whole = fit_head(
        features, targets[:, 0], HAZARDS, weights=weights, noise=0.4, decay=0.5, loss=_known_loss
    )
    return HazardModel(patches, whole)


def _targets(look: Look) -> np.ndarray:
    """(1 + patches, hazards): the picture, and then each patch."""
    present = look.present.copy()
    if look.view == "zoomed":  # Close up, smoke is a blank and a puddle is a floor.
        present[1:] = np.where(present[1:] == 0, 0, UNKNOWN)
    outside = (look.boxed == 0) & look.boxed.any(axis=0)
    patches = np.select(
        [present == 0, present == UNKNOWN, look.boxed > 0.9], [0, UNKNOWN, 1], UNKNOWN
    )
    patches[:, 0] = np.where(outside[:, 0], 0, patches[:, 0])  # Only flames are always boxed whole.
    return np.vstack([present, patches]).astype(np.int8)


def _known_loss(logits: Tensor, targets: Tensor) -> Tensor:
    smoothed = (targets == 1) * 0.98 + 0.001
    known = (targets != UNKNOWN).float()
    return functional.binary_cross_entropy_with_logits(logits, smoothed, known)


def _patch_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """A picture is as hazardous as its worst patches. Boxes, where there are any, say which."""
    worst = torch.topk(logits, TOP_PATCHES, dim=1).values.mean(dim=1)
    return _known_loss(worst, targets[:, 0]) + _known_loss(logits, targets[:, 1:])
