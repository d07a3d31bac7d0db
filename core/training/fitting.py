"""Fitting the small networks that sit on an embedding."""

import logging
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from core.models.checkpoints import Forest, Head


def _gpu_works() -> bool:
    """A driver is not enough: the installed PyTorch may have no kernels for this GPU."""
    try:
        ones = torch.ones(1, 1, 2, device="cuda") if torch.cuda.is_available() else None
        return ones is not None and bool(torch.conv1d(ones @ ones.mT, ones[..., :1]).item())
    except (RuntimeError, AssertionError) as error:
        logging.warning("Going on with the CPU, as PyTorch cannot use the GPU: %s", error)
        return False


DEVICE = "cuda" if _gpu_works() else "cpu"
Loss = Callable[[Tensor, Tensor], Tensor]


def mixed_precision() -> torch.autocast:
    """Use bfloat16 only where it is native; emulated, it is many times slower."""
    native = (
        torch.cuda.is_bf16_supported()
        if DEVICE == "cuda"
        else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(DEVICE, torch.bfloat16, enabled=native)


def fit_head(
    features: np.ndarray,
    targets: np.ndarray,
    labels: Sequence[str],
    *,
    weights: np.ndarray | None = None,
    hidden: Sequence[int] = (256,),
    epochs: int = 10,
    rate: float = 1e-3,
    decay: float = 0.1,
    dropout: float = 0.3,
    noise: float = 0.0,
    loss: Loss | None = None,
    batch: int | None = None,
) -> Head:
    """Fit on standardised features. `targets` index `labels`, or are whatever `loss` takes.

    `weights` say how often each row is drawn. `noise` is the share of inputs dropped per batch.
    """
    torch.manual_seed(0)
    rows = features.reshape(-1, features.shape[-1])
    sample = rows[:: 1 + len(rows) // 8000].astype(np.float32)
    centre, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    inputs = torch.tensor(features, dtype=torch.float16, device=DEVICE)
    for part in inputs.split(256):  # All at once, it would be copied at twice the size.
        part.sub_(torch.tensor(centre, device=DEVICE)).div_(torch.tensor(scale, device=DEVICE))
    wanted = torch.tensor(targets, device=DEVICE)
    sizes = [features.shape[-1], *hidden, len(labels)]
    linears = [nn.Linear(*pair) for pair in pairwise(sizes)]
    between = [part for linear in linears[:-1] for part in (linear, nn.ReLU(), nn.Dropout(dropout))]
    network = nn.Sequential(*between, linears[-1]).to(DEVICE)

    batch = batch or int(np.clip(len(features) // 40, 16, 256))
    steps = epochs * -(-len(features) // batch)
    odds = torch.ones(len(features)) if weights is None else torch.tensor(weights)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.15)
    loss = loss or nn.CrossEntropyLoss(label_smoothing=0.02)
    for drawn in torch.multinomial(odds, steps * batch, replacement=True).split(batch):
        kept = nn.functional.dropout(torch.ones(sizes[0], device=DEVICE), noise)
        with mixed_precision():
            logits = network(inputs[drawn] * kept)
        loss(logits.float(), wanted[drawn]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    layers = tuple(
        (linear.weight.detach().cpu().numpy().T, linear.bias.detach().cpu().numpy())
        for linear in linears
    )
    return Head(tuple(labels), centre, scale, layers)


def as_arrays(classifier: Any) -> Forest:
    """A fitted random forest of scikit-learn's, as the plain arrays that we store."""
    trees = [estimator.tree_ for estimator in classifier.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.stack([tree.children_left, tree.children_right], axis=1)
        children.append(root + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
    return Forest(
        roots,
        np.concatenate([tree.feature for tree in trees]).astype(np.int16),
        np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
        np.concatenate(children).astype(np.int32),
        np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float16),
    )
