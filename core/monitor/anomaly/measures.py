"""Measures of how far something is from normal examples, as a ratio to a limit that they set."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.ndimage import maximum_filter1d

_USUAL = 0.99  # The quantile of normal values that sets a limit.
MARGIN = 1.3
_MOST_ROWS = 800
_NEIGHBOURS = 3
_ADJACENT = 20  # Ticks this close are nearly the same, so they do not count as neighbours.
_STEPS, _BATCH = 400, 12
_HELD_TICKS = 5  # One run of this many ticks in five is held out, to set the limit.


def limit_of(values: np.ndarray, least: float) -> np.ndarray:
    return np.array([max(np.quantile(values, _USUAL) * MARGIN, least)], np.float32)


def worst_part(errors: np.ndarray) -> np.ndarray:
    """The mean of each row's highest fiftieth, so that a small change is not averaged away."""
    count = max(1, errors.shape[-1] // 50)
    return np.partition(errors, -count, axis=-1)[..., -count:].mean(axis=-1)


@dataclass(frozen=True)
class ZScores:
    """The z-score of each column."""

    centre: np.ndarray
    scale: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, *, floor: np.ndarray, counted: np.ndarray | bool = True) -> Self:
        """`floor` is the least deviation: in a steady recording, any change would be enormous."""
        centre, scale = rows.mean(axis=0), np.maximum(rows.std(axis=0), floor)
        return cls(centre, scale, limit_of(worst_part(np.abs(rows - centre) / scale * counted), 4))

    def ratio(self, row: np.ndarray, counted: np.ndarray | bool = True) -> float:
        return float(worst_part(np.abs(row - self.centre) / self.scale * counted) / self.limit[0])


@dataclass(frozen=True)
class NearestNeighbours:
    """The distance to the nearest normal rows. A machine may have several normal states."""

    centre: np.ndarray
    scale: np.ndarray
    rows: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, *, floor: float) -> Self:
        stride = 1 + len(rows) // _MOST_ROWS
        rows = rows[::stride].astype(np.float32)
        centre, spread = rows.mean(axis=0), rows.std(axis=0)
        scale = (spread + 0.3 * np.median(spread) + floor) * np.float32(np.sqrt(rows.shape[1]))
        kept = (rows - centre) / scale
        squares = (kept**2).sum(axis=1)
        distances = squares[:, None] + squares - 2 * kept @ kept.T
        order = np.arange(len(rows))
        adjacent = np.abs(order[:, None] - order) <= min(_ADJACENT // stride, len(rows) // 4)
        return cls(
            centre, scale, kept, limit_of(_nearest(np.where(adjacent, np.inf, distances)), 1)
        )

    def ratio(self, row: np.ndarray) -> float:
        row = ((row - self.centre) / self.scale).astype(np.float32)
        squares = np.einsum("ij,ij->i", self.rows, self.rows)
        return float(_nearest(squares + row @ row - 2 * self.rows @ row) / self.limit[0])


def _nearest(squares: np.ndarray) -> np.ndarray:
    return np.sqrt(np.partition(squares, _NEIGHBOURS)[..., :_NEIGHBOURS].mean(axis=-1).clip(0))


@dataclass(frozen=True)
class SpeedLimits:
    """A speed limit for each row of cells: what is further away is higher up, and seems slower."""

    limits: np.ndarray
    busy: np.ndarray  # The share of normal moments in which anything moves.

    @classmethod
    def fit(cls, paces: np.ndarray) -> Self:
        moving = 0.015  # Picture lengths per second.
        peaks = paces.max(axis=(1, 2))
        rows = maximum_filter1d(np.quantile(paces.max(axis=2), _USUAL, axis=0), 3) * MARGIN
        limits = np.maximum(rows, limit_of(peaks, 4 * moving) * 0.6)
        return cls(limits, np.array([(peaks > moving).mean()]))

    def ratio(self, pace: np.ndarray) -> float:
        return float((pace.max(axis=1) / self.limits).max())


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
