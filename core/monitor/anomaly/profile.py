"""What is normal for each sense, and a profile, which stores that for one place or machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Self, get_args

import numpy as np

from core.models.checkpoints import NamedStore, StoredItem
from core.monitor.anomaly.measures import Autoencoder, NearestNeighbours, SpeedLimits, ZScores
from core.perception.ticks import CELLS, PictureTick, SoundTick
from core.records import Record, clock

Scores = dict[str, float | None]  # By method; None where one cannot tell.
FEWEST_TICKS = 10
SUREST = 1e4  # As odds.
_STEEPNESS = 4
_SILENCE_DB = 12  # This far under the normal level, a sound has stopped.


def scaled(ratio: float) -> float:
    """From a value over its limit: half the limit gives 0.06, and twice the limit 0.94."""
    odds = min(ratio**_STEEPNESS, SUREST)
    return float(odds / (1 + odds))


@dataclass(frozen=True)
class NormalPicture:
    pixels: ZScores
    pace: SpeedLimits
    embedding: NearestNeighbours
    peopled: np.ndarray  # The share of normal moments with a person in view.
    autoencoder: Autoencoder | None = None

    @classmethod
    def fit(cls, ticks: Sequence[PictureTick], *, autoencoder: bool = False) -> Self:
        thumbs = np.stack([tick.thumb for tick in ticks])
        counted = np.stack([tick.unpeopled for tick in ticks])
        rows = len(ticks), -1
        return cls(
            ZScores.fit(thumbs.reshape(rows), floor=np.array(0.05), counted=counted.reshape(rows)),
            SpeedLimits.fit(np.stack([tick.pace * _cells(tick.watched) for tick in ticks])),
            NearestNeighbours.fit(np.stack([tick.embedding for tick in ticks]), floor=0.4),
            np.array([np.mean([len(tick.people) > 0 for tick in ticks])]),
            Autoencoder.fit(thumbs, counted) if autoencoder else None,
        )

    @property
    def has_traffic(self) -> bool:
        """Whether people pass all the time, so that their usual speed is known."""
        return bool(min(self.peopled[0], self.pace.busy[0]) >= 0.5)

    def scores(self, tick: PictureTick) -> Scores:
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
    audio: ZScores
    spectrum: NearestNeighbours
    texture: NearestNeighbours | None = None  # None where normal is silence.

    @classmethod
    def fit(cls, ticks: Sequence[SoundTick]) -> Self:
        textures = [tick.texture for tick in ticks if tick.texture is not None]
        return cls(
            ZScores.fit(np.stack(list(map(_energy, ticks))), floor=np.array([1.5, 0.1])),
            NearestNeighbours.fit(np.stack([tick.spectrum for tick in ticks]), floor=0.5),
            NearestNeighbours.fit(np.stack(textures), floor=1e-3)
            if len(textures) >= FEWEST_TICKS
            else None,
        )

    def scores(self, tick: SoundTick) -> Scores:
        ratio = self.spectrum.ratio(tick.spectrum)
        if self.texture and tick.texture is not None:
            ratio = max(ratio, self.texture.ratio(tick.texture))
        return {"audio": scaled(self.audio.ratio(_energy(tick))), "sound_embedding": scaled(ratio)}

    def has_stopped(self, tick: SoundTick) -> bool:
        return bool(tick.heard.loudness_db < self.audio.centre[0] - _SILENCE_DB)


def _energy(tick: SoundTick) -> np.ndarray:
    """Loudness, and the spectral centroid in octaves."""
    return np.array([max(tick.heard.loudness_db, -80), np.log2(tick.heard.centroid_hz + 50)])


@dataclass(frozen=True)
class Profile(Record):
    name: str
    picture_s: float  # How much of each sense it was learned from.
    sound_s: float
    expected: tuple[str, ...]  # Labels that the normal recordings raised, and that are no alarm.
    notices: tuple[str, ...]
    picture: NormalPicture | None = field(repr=False, compare=False)
    sound: NormalSound | None = field(repr=False, compare=False)
    store: NamedStore = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.name}: {clock(self.picture_s)} of picture, {clock(self.sound_s)} of sound"

    @property
    def senses(self) -> list[str]:
        return [sense for sense in ("picture", "sound") if getattr(self, sense)]

    def save(self, name: str, *, overwrite: bool = False) -> Self:
        """Keep it, so that `monitor(..., normal=name)` finds it."""
        named = replace(self, name=self.store.clean(name))
        notes = named.to_dict()
        arrays = dict([*_arrays("picture", self.picture), *_arrays("sound", self.sound)])
        with self.store.changing():
            if not overwrite:
                self.store.refuse_taken(name)
            self.store.write(notes.pop("name"), arrays, **notes)
        return named

    @classmethod
    def stored(cls, item: StoredItem, store: NamedStore) -> Self:
        arrays, notes = item
        notes.update({key: tuple(notes[key]) for key in ("expected", "notices")})
        return cls(
            **notes,
            picture=_rebuilt("picture", NormalPicture, arrays),
            sound=_rebuilt("sound", NormalSound, arrays),
            store=store,
        )


def _arrays(path: str, part: Any) -> Iterator[tuple[str, np.ndarray]]:
    if is_dataclass(part):
        for name, value in vars(part).items():
            yield from _arrays(f"{path}.{name}", value)
    elif part is not None:
        yield path, part


def _rebuilt(path: str, kind: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not any(name.startswith(f"{path}.") for name in arrays):
        return arrays.get(path)
    kind = next(iter(get_args(kind)), kind)  # Without its `| None`.
    return kind(*(_rebuilt(f"{path}.{each.name}", each.type, arrays) for each in fields(kind)))
