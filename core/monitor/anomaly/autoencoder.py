"""A small convolutional autoencoder, trained on one place's normal frames."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from core.monitor.anomaly.yardsticks import limit_of, worst_part

_STEPS, _BATCH = 400, 12
_HELD_TICKS = 5  # One run of this many ticks in five is held out, to set the limit.


@dataclass(frozen=True)
class Autoencoder:
    """Three strided convolutions down to 6 x 8 x 12 numbers, and three back up."""

    first: np.ndarray
    second: np.ndarray
    third: np.ndarray
    fourth: np.ndarray
    fifth: np.ndarray
    sixth: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, thumbs: np.ndarray, counted: np.ndarray) -> Self:
        import torch  # It takes seconds, and only a profile needs it.

        random = torch.Generator().manual_seed(0)
        shapes = [(16, 1), (24, 16), (12, 24), (12, 24), (24, 16), (16, 1)]
        kernels = [
            (torch.randn(*shape, 4, 4, generator=random) * 0.08).requires_grad_()
            for shape in shapes
        ]
        held = np.arange(len(thumbs)) // min(_HELD_TICKS, len(thumbs) // 5) % 5 == 4
        pictures = torch.tensor(thumbs[~held])[:, None]
        optimiser = torch.optim.Adam(kernels, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, _STEPS)
        for rows in torch.randint(len(pictures), (_STEPS, _BATCH), generator=random):
            with torch.enable_grad():
                (_rebuilt(pictures[rows], kernels) - pictures[rows]).square().mean().backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        weights = [kernel.detach().numpy() for kernel in kernels]
        limit = limit_of(_errors(thumbs[held], counted[held], weights), 0.15)
        return cls(*[*weights, limit])

    def ratio(self, thumb: np.ndarray, counted: np.ndarray) -> float:
        *weights, limit = vars(self).values()
        return float(_errors(thumb[None], counted[None], weights)[0] / limit[0])


def _rebuilt(pictures: Any, kernels: list[Any]) -> Any:
    from torch.nn import functional

    for kernel in kernels[:3]:
        pictures = functional.elu(functional.conv2d(pictures, kernel, None, 2, 1))
    for kernel in kernels[3:5]:
        pictures = functional.elu(functional.conv_transpose2d(pictures, kernel, None, 2, 1))
    return functional.conv_transpose2d(pictures, kernels[5], None, 2, 1)


def _errors(thumbs: np.ndarray, counted: np.ndarray, weights: list[np.ndarray]) -> np.ndarray:
    import torch

    rebuilt = _rebuilt(torch.tensor(thumbs)[:, None], list(map(torch.tensor, weights)))
    return worst_part((np.abs(rebuilt[:, 0].numpy() - thumbs) * counted).reshape(len(thumbs), -1))
