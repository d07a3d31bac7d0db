"""Fitting the cross-modal networks and their rivals, and comparing them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from core.engine import Engine
from core.models.checkpoints import Head, write_checkpoint
from core.models.graphs.fusion import CrossAttention, Fuser, Light
from core.monitor.causes import SENSE_HEADS, TASKS, TOKENS, CrossModalFusion, summary
from core.perception.presets import FUSION_NETWORKS
from core.perception.sound.tags import TAGGER
from core.training.fitting import DEVICE, fit_head, mixed_precision
from core.training.labels import CAUSES
from core.training.monitor.bursts import (
    UNKNOWN,
    Burst,
    as_bursts,
    composed,
    filmed_photos,
    heard_sounds,
    real_clips,
)
from core.training.report import table

log = logging.getLogger(__name__)
_HELD_OUT = 0
_STEPS, _BATCH = 900, 64
_REAL_REPEATS = 4
_PER_CAUSE = 500  # Composed bursts.


def bursts_of(
    engine: Engine, data: Path, split: str, tags: Sequence[str], folds: set[int], per_cause: int
) -> dict[str, list[Burst]]:
    clips = [pair for pair in real_clips(engine, data, split, tags) if pair[0].fold in folds]
    pictures = [part for part in filmed_photos(engine, data, split) if part.fold in folds]
    pictures += [picture for picture, _ in clips if picture.label in ("fight", "fall", "normal")]
    sounds = [part for part in heard_sounds(engine, data, split, tags) if part.fold in folds]
    return {"real": as_bursts(clips), "composed": composed(pictures, sounds, per_cause)}


def train_fusion(engine: Engine, data: Path, out: Path) -> None:
    """`engine` must read its checkpoints from `out`. One fold is held out, to compare on."""
    tags = Head.load(engine.runtime.checkpoint(TAGGER)).labels
    fitted = bursts_of(engine, data, "train", tags, {0, 1, 2, 3} - {_HELD_OUT}, _PER_CAUSE)
    bursts = fitted["real"] * _REAL_REPEATS + fitted["composed"]
    tokens = {sense: np.stack([getattr(burst, sense) for burst in bursts]) for sense in SENSE_HEADS}
    targets = np.array([(burst.cause, burst.moving) for burst in bursts])
    for sense, file in SENSE_HEADS.items():
        labels = [*CAUSES, "moving"]
        head = fit_head(summary(tokens[sense]), targets, labels, epochs=6, noise=0.3, loss=_loss)
        head.save(out / file)
    sizes = tokens["picture"].shape[-1], tokens["sound"].shape[-1], len(CAUSES) + 1
    for graph, spec in zip((Light, CrossAttention), FUSION_NETWORKS.values(), strict=True):
        log.info("Fitting: %s", spec.title)
        torch.manual_seed(0)
        _fit(graph(sizes), tokens, targets).save(out / str(spec.checkpoint))

    write_checkpoint(out / TOKENS, {}, tags=tags)
    held = bursts_of(engine, data, "train", tags, {_HELD_OUT}, 40)
    scores = ablation(CrossModalFusion(engine.runtime), held)
    log.info("On the held-out fold:\n%s", scores.to_string(float_format="%.3f"))


def ablation(fusion: CrossModalFusion, bursts: dict[str, list[Burst]]) -> pd.DataFrame:
    """Accuracy, a row for each way to fuse."""
    rows: dict[str, dict[str, float]] = {way: {} for way in TASKS["moving"]}
    for way, row in rows.items():
        for kind, own in bursts.items():
            found = np.array([fusion.predict(way, burst.picture, burst.sound) for burst in own])
            cause, moving = np.array([(burst.cause, burst.moving) for burst in own]).T
            if way in TASKS["cause"]:
                row[f"cause, {kind}"] = (found[:, :-1].argmax(axis=1) == cause).mean()
            row[f"moving, {kind}"] = ((found[:, -1] >= 0.5) == moving)[moving != UNKNOWN].mean()
    return table(rows).sort_index(axis=1)


def _fit(network: Fuser, tokens: dict[str, np.ndarray], targets: np.ndarray) -> Fuser:
    pictures, sounds, wanted = (
        torch.tensor(each, device=DEVICE) for each in (tokens["picture"], tokens["sound"], targets)
    )
    optimiser = torch.optim.AdamW(network.to(DEVICE).parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-4, _STEPS, pct_start=0.1)
    for rows in torch.randint(len(targets), (_STEPS, _BATCH)):
        picture, sound, target = pictures[rows], sounds[rows], wanted[rows]
        # With few pictures, the network would learn each by heart from its embedding.
        picture[..., 6:] = functional.dropout(picture[..., 6:], 0.5)
        picture[..., 6:] += torch.randn_like(picture[:, :1, 6:]) * 0.4
        sound[..., 6:] += torch.randn_like(sound[:, :1, 6:]) * 0.2
        picture[:8], target[:8, 1], sound[8:12] = 0, UNKNOWN, 0  # A sense may be missing.
        with mixed_precision():
            (logits,) = network(picture, sound)
        _loss(logits.float(), target).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return network


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    cause, moving = targets.T
    loss = functional.binary_cross_entropy_with_logits(
        logits[:, -1], (moving == 1).float(), (moving != UNKNOWN).float()
    )
    if logits.shape[1] > 1:
        loss = loss + functional.cross_entropy(logits[:, :-1], cause, label_smoothing=0.05)
    return loss
