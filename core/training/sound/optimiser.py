"""Muon (Jordan et al.), which needs about half of Adam's steps on a small network.

PyTorch's own takes no convolutions, and computes in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class Muon(torch.optim.Optimizer):
    """Each update is the momentum with its singular values made equal, at the size of Adam's."""

    def __init__(self, weights: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(weights, {"lr": 1e-3, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.07)
                update = _orthogonal(weight.grad.lerp(momentum, 0.93).flatten(1))
                size = 0.2 * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)


def _orthogonal(matrix: Tensor) -> Tensor:
    first, second, third = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = first * matrix + (second * gram + third * gram @ gram) @ matrix
    return matrix
