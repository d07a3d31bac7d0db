"""Long recordings, composed: a bed of ordinary sound, harmless look-alikes, and emergencies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from scipy import signal

from core.media.stream import RATE
from core.training.degrade import synthetic_room
from core.training.sound.corpus import at_level
from core.training.sound.mixtures import Pools

_VOICE = ("violence", "call_for_help")
# Each kind of emergency, and the alerts that count as having caught it.
ALERTS = {
    "scream": _VOICE,
    "shouting": _VOICE,
    "call_for_help": _VOICE,
    "gunshot": ("violence",),
    "glass_breaking": ("glass_breaking",),
    "fire_alarm": ("alarm",),
    "crying_baby": ("crying",),
    "crying_adult": ("crying",),
    "spoken_threat": _VOICE,
    "spoken_call": _VOICE,
}
BEDS = ("talk", "music", "machinery", "ambience", "quiet")
LEVELS_DB = (0, 6, 12)  # Above the bed.
LENGTH_S = 300
LOOKALIKES = {"lookalike": 16, "bang": 2, "wail": 2, "cheerful": 3, "word": 4, "sentence": 2}
LOOKALIKES_AN_HOUR = 240  # False alerts are stated for this many.
_BED_DB, _FLOOR_DB = -36, -60
_LONGEST_S = 8
_SUSTAINED = ("fire_alarm", "siren", "crying_baby", "crying_adult")


@dataclass(frozen=True)
class Planted:
    kind: str  # The pool of an emergency, or `lookalike`.
    label: str
    above_db: int
    start_s: float
    end_s: float

    @property
    def right(self) -> Sequence[str]:
        return ALERTS[self.kind]

    def is_near(self, start_s: Any, end_s: Any) -> Any:
        """Of one span, or of arrays of them."""
        return (start_s <= self.end_s + 2) & (end_s >= self.start_s - 1)


@dataclass(frozen=True)
class Composed:
    bed: str
    samples: np.ndarray
    planted: tuple[Planted, ...]


def compose(
    pools: Pools, kinds: Sequence[str], count: int, *, every_s: float, pause_s: float, seed: int = 0
) -> Iterator[Composed]:
    """Recordings of `LENGTH_S`, on each bed in turn.

    A sound begins `pause_s` after the last one, on average. Once in `every_s` it is an emergency,
    of each of the `kinds` and at each level in turn.
    """
    rng = np.random.default_rng(seed)
    emergencies = cycle([(kind, level) for level in LEVELS_DB for kind in kinds if kind in pools])
    beds = cycle([bed for bed in BEDS if bed in pools or bed == "quiet"])
    for _ in range(count):
        bed, planted = next(beds), []
        samples = _bed(pools, bed, rng)
        at_s, due_s = rng.uniform(2, 6), every_s / 2
        while at_s < LENGTH_S - _LONGEST_S - 2:
            emergency = next(emergencies, None) if at_s >= due_s else None
            kind, above_db = emergency or ("lookalike", int(rng.choice(LEVELS_DB)))
            length_s = 0.0
            if pool := kind if emergency else pools.choose(LOOKALIKES, rng):
                drawn = pools.draw(pool, rng)
                sound = drawn.samples[: (_LONGEST_S if emergency else 5) * RATE]
                if kind in _SUSTAINED:
                    sound = np.resize(sound, _LONGEST_S * RATE)
                samples[int(at_s * RATE) :][: len(sound)] += at_level(sound, _BED_DB + above_db)
                length_s = len(sound) / RATE
                planted.append(Planted(kind, drawn.clip.label, above_db, at_s, at_s + length_s))
            due_s += every_s if emergency else 0
            at_s += length_s + pause_s * rng.uniform(0.8, 1.2)
        room = synthetic_room(rng)
        samples = signal.oaconvolve(samples, room / np.linalg.norm(room))[: len(samples)]
        samples += rng.standard_normal(len(samples), np.float32) * 10 ** (_FLOOR_DB / 20)
        yield Composed(bed, samples, tuple(planted))


def _bed(pools: Pools, bed: str, rng: np.random.Generator) -> np.ndarray:
    samples, at = np.zeros(LENGTH_S * RATE, np.float32), 0
    while bed != "quiet" and at < len(samples):
        sound = at_level(pools.draw(bed, rng).samples, _BED_DB)[: min(15 * RATE, len(samples) - at)]
        samples[at : at + len(sound)] = sound
        at += len(sound) + (int(rng.uniform(0.1, 0.8) * RATE) if bed == "talk" else 0)
    return samples
