"""What is normal for each sense: learned from recordings, or again and again while watching."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from core.monitor.anomaly.autoencoder import Autoencoder
from core.monitor.anomaly.scale import Scores, scaled
from core.monitor.anomaly.yardsticks import Memory, Pace, Spread
from core.monitor.hearing import Listening
from core.monitor.sight import CELLS, Sighting

PICTURE_METHODS = ("pixels", "autoencoder", "motion", "picture_embedding")
SOUND_METHODS = ("audio", "sound_embedding")
FEWEST_TICKS = 10
_RECENT_TICKS, _REFIT_TICKS = 240, 30
_SILENCE_DB = 12  # This far under the normal level, a sound has stopped.
Tick = TypeVar("Tick")
Normal = TypeVar("Normal")


@dataclass(frozen=True)
class NormalPicture:
    pixels: Spread
    pace: Pace
    embedding: Memory
    peopled: np.ndarray  # The share of normal moments with a person in view.
    autoencoder: Autoencoder | None = None

    @classmethod
    def fit(cls, ticks: Sequence[Sighting], *, autoencoder: bool = False) -> Self:
        thumbs = np.stack([tick.thumb for tick in ticks])
        counted = np.stack([tick.unpeopled for tick in ticks])
        rows = len(ticks), -1
        return cls(
            Spread.fit(thumbs.reshape(rows), floor=np.array(0.05), counted=counted.reshape(rows)),
            Pace.fit(np.stack([tick.pace * _cells(tick.watched) for tick in ticks])),
            Memory.fit(np.stack([tick.embedding for tick in ticks]), floor=0.4),
            np.array([np.mean([len(tick.people) > 0 for tick in ticks])]),
            Autoencoder.fit(thumbs, counted) if autoencoder else None,
        )

    @property
    def has_traffic(self) -> bool:
        """Whether people pass all the time, so that their usual speed is known."""
        return bool(min(self.peopled[0], self.pace.busy[0]) >= 0.5)

    def scores(self, tick: Sighting) -> Scores:
        """People come and go, so the pixels that they cover do not count."""
        counted = tick.unpeopled
        pace = tick.pace * _cells(tick.watched if self.has_traffic else counted)
        rebuilt = self.autoencoder.ratio(tick.thumb, counted) if self.autoencoder else None
        return {
            "pixels": scaled(self.pixels.ratio(tick.thumb.ravel(), counted.ravel())),
            "autoencoder": None if rebuilt is None else scaled(rebuilt),
            "motion": scaled(self.pace.ratio(pace)),
            "picture_embedding": scaled(self.embedding.ratio(tick.embedding)),
        }


def _cells(mask: np.ndarray) -> np.ndarray:
    rows, columns = CELLS
    return mask.reshape(rows, -1, columns, mask.shape[1] // columns).mean(axis=(1, 3)) > 0.5


@dataclass(frozen=True)
class NormalSound:
    audio: Spread
    spectrum: Memory
    texture: Memory | None = None  # None where normal is silence.

    @classmethod
    def fit(cls, ticks: Sequence[Listening]) -> Self:
        textures = [tick.texture for tick in ticks if tick.texture is not None]
        return cls(
            Spread.fit(np.stack(list(map(_energy, ticks))), floor=np.array([1.5, 0.1])),
            Memory.fit(np.stack([tick.spectrum for tick in ticks]), floor=0.5),
            Memory.fit(np.stack(textures), floor=1e-3) if len(textures) >= FEWEST_TICKS else None,
        )

    def scores(self, tick: Listening) -> Scores:
        ratio = self.spectrum.ratio(tick.spectrum)
        if self.texture and tick.texture is not None:
            ratio = max(ratio, self.texture.ratio(tick.texture))
        return {"audio": scaled(self.audio.ratio(_energy(tick))), "sound_embedding": scaled(ratio)}

    def has_stopped(self, tick: Listening) -> bool:
        return bool(tick.heard.loudness_db < self.audio.centre[0] - _SILENCE_DB)


def _energy(tick: Listening) -> np.ndarray:
    """Loudness, and the spectral centroid in octaves."""
    return np.array([max(tick.heard.loudness_db, -80), np.log2(tick.heard.centroid_hz + 50)])


class Adapting(Generic[Tick, Normal]):
    """The normal of the last two minutes, or else a learned one, which never changes."""

    def __init__(self, fit: Callable[[Sequence[Tick]], Normal], learned: Normal | None) -> None:
        self.normal = learned
        self.is_learned = learned is not None
        self._fit = fit
        self._recent: deque[Tick] = deque(maxlen=_RECENT_TICKS)
        self._due = FEWEST_TICKS

    def learn(self, tick: Tick) -> None:
        if self.is_learned:
            return
        self._recent.append(tick)
        self._due -= 1
        if not self._due:
            self.normal = self._fit(self._recent)
            self._due = min(len(self._recent) // 2, _REFIT_TICKS)
