"""Three ways to learn, from normal rows alone, how far off a new row is. 1 is the limit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d

_USUAL = 0.99  # The quantile of normal values that sets a limit.
MARGIN = 1.3
_MOST_ROWS = 800
_NEIGHBOURS = 3
_ADJACENT = 20  # Ticks this close are no test of each other.


def limit_of(values: np.ndarray, least: float) -> np.ndarray:
    return np.array([max(np.quantile(values, _USUAL) * MARGIN, least)], np.float32)


def worst_part(errors: np.ndarray) -> np.ndarray:
    """The mean of each row's highest fiftieth, so that a small change is not averaged away."""
    count = max(1, errors.shape[-1] // 50)
    return np.partition(errors, -count, axis=-1)[..., -count:].mean(axis=-1)


@dataclass(frozen=True)
class Spread:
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
class Memory:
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
class Pace:
    """A speed limit for each row of cells: what is further away is higher up, and seems slower."""

    limits: np.ndarray
    busy: np.ndarray  # The share of normal moments in which anything moves.

    @classmethod
    def fit(cls, paces: np.ndarray) -> Self:
        stirring = 0.015  # Picture lengths per second.
        peaks = paces.max(axis=(1, 2))
        rows = maximum_filter1d(np.quantile(paces.max(axis=2), _USUAL, axis=0), 3) * MARGIN
        limits = np.maximum(rows, limit_of(peaks, 4 * stirring) * 0.6)
        return cls(limits, np.array([(peaks > stirring).mean()]))

    def ratio(self, pace: np.ndarray) -> float:
        return float((pace.max(axis=1) / self.limits).max())
