"""Windows to learn from: a bed, a few sounds over it, and where each one can be heard."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.media.stream import RATE
from core.models.sound_encoder import BLOCK_S
from core.training.sound.channel import Channels, overloaded, reshaped
from core.training.sound.corpus import LABELS, LabelledSound, at_level

ABSENT, FAINT, PLAIN = range(3)
_BLOCK = int(BLOCK_S * RATE)
_VOICES = ("shouting", "lively", "speech", "word", "yell", "call_for_help", "calm_call")
# How often a sound comes again, at most: a volley, a sob after a sob.
_REPEATED = {"gunshot": 4, "call_for_help": 3, "word": 3, "scream": 2, "crying_adult": 4, "wail": 4}
_LONGEST_PAUSE = 3  # In blocks, within a lasting sound.


@dataclass(frozen=True)
class Part:
    path: str
    tags: tuple[str, ...]
    is_unspecific: bool
    heard: np.ndarray  # Per block: ABSENT, FAINT or PLAIN.


@dataclass(frozen=True)
class Mixture:
    samples: np.ndarray
    parts: tuple[Part, ...]


class Pools:
    """Draws sounds so that no large source, and no much-recorded group, crowds out the rest."""

    def __init__(self, sounds: Sequence[LabelledSound]) -> None:
        self._members: dict[str, list[LabelledSound]] = defaultdict(list)
        for sound in sounds:
            for pool in sound.pools:
                self._members[pool].append(sound)
        self._base = {pool: _odds(members) for pool, members in self._members.items()}
        self.favour({})

    def __contains__(self, pool: str) -> bool:
        return pool in self._base

    def favour(self, factors: Mapping[str, float]) -> None:
        """Multiply the odds of the sounds at these paths."""
        self._totals = {
            pool: np.cumsum(odds * [factors.get(str(s.clip.path), 1) for s in self._members[pool]])
            for pool, odds in self._base.items()
        }

    def choose(self, shares: Mapping[str, float], rng: np.random.Generator) -> str | None:
        names = [pool for pool in shares if pool in self]
        totals = np.cumsum([shares[pool] for pool in names])
        return names[totals.searchsorted(rng.random() * totals[-1])] if names else None

    def draw(self, pool: str, rng: np.random.Generator) -> LabelledSound:
        totals = self._totals[pool]
        return self._members[pool][totals.searchsorted(rng.random() * totals[-1])]


def _odds(sounds: Sequence[LabelledSound]) -> np.ndarray:
    kinds = [(sound.clip.source, sound.tags[:1] or sound.clip.label) for sound in sounds]
    sizes = Counter(zip(kinds, (sound.clip.group for sound in sounds), strict=True))
    own = np.array([sizes[k, s.clip.group] ** -0.5 for k, s in zip(kinds, sounds, strict=True)])
    totals: dict[object, float] = defaultdict(float)
    for kind, odds in zip(kinds, own, strict=True):
        totals[kind] += odds
    return own / np.sqrt([totals[kind] for kind in kinds])


def mixture(
    pools: Pools,
    channels: Channels,
    blocks: int,
    rng: np.random.Generator,
    *,
    is_clip: bool = False,
) -> Mixture:
    """A piece of a long recording or, as a clip, one sound with little or nothing behind it."""
    size, tracks, foreground = blocks * _BLOCK, [], LABELS["clips" if is_clip else "foreground"]
    beds = rng.choice(3, p=[0.75, 0.25, 0] if is_clip else [0.2, 0.68, 0.12])
    for _ in range(beds):
        if pool := pools.choose(LABELS["beds"], rng):
            tracks += _bed(pools, pool, size, -15 if is_clip else rng.uniform(-3, 0), rng)
    at = int(rng.exponential(0.2) * RATE) if is_clip else int(rng.uniform(-1, 2) * RATE)
    is_uneventful = not is_clip and rng.random() < 0.03
    while at < size and not is_uneventful and (pool := pools.choose(foreground, rng)):
        sound = pools.draw(pool, rng)
        samples = at_level(_performed(sound, pool, is_clip, rng), rng.uniform(-3, 17))
        tracks.append((sound, at, samples))
        at += len(samples) + int(rng.uniform(-0.2, 1.2) * RATE)
        if is_clip and rng.random() < 0.8:
            break

    placed = np.zeros((len(tracks), size), np.float32)
    for row, (_, start, samples) in zip(placed, tracks, strict=True):
        inside = samples[max(0, -start) : size - start]
        row[max(0, start) :][: len(inside)] = inside
    floor = 10 ** (rng.uniform(-70 if is_clip else -45, -12) / 20)
    energy = (placed**2).reshape(len(tracks), blocks, _BLOCK).sum(axis=2) + 1e-12
    everything = energy.sum(axis=0) + floor**2 * _BLOCK
    parts = tuple(
        Part(
            str(sound.clip.path), sound.tags, sound.is_unspecific, _heard(own, everything, samples)
        )
        for (sound, _, samples), own in zip(tracks, energy, strict=True)
    )
    total = placed.sum(axis=0)
    if is_clip and rng.random() < 0.4:
        return Mixture(total / (np.abs(total).max() + 1e-9), parts)
    return Mixture(channels.record(total, floor, rng), parts)


def _bed(
    pools: Pools, pool: str, size: int, level_db: float, rng: np.random.Generator
) -> list[tuple[LabelledSound, int, np.ndarray]]:
    tracks, at = [], -int(rng.uniform(0, 2) * RATE)
    while at < size:
        sound = pools.draw(pool, rng)
        samples = reshaped(_excerpt(sound, size - at + RATE, rng), 0.12, rng)
        tracks.append((sound, at, at_level(samples, level_db)))
        at += max(RATE // 4, len(samples) + int(rng.uniform(0, 0.7) * RATE) * (pool == "talk"))
    return tracks


def _performed(
    sound: LabelledSound, pool: str, is_whole: bool, rng: np.random.Generator
) -> np.ndarray:
    """The same sound, as if it had happened on another day."""
    longest_s = 6 if is_whole or pool in ("fire_alarm", "shouting") else rng.uniform(2, 4.5)
    samples = _excerpt(sound, int(longest_s * RATE), rng, around_peak=True)
    samples = reshaped(samples, 0.1 if pool in _VOICES or is_whole else 0.22, rng)
    is_deafening = sound.clip.label in LABELS["deafening"]
    if rng.random() < (0.35 if is_deafening else 0.05):
        samples = overloaded(samples, rng)
    is_voice = pool not in ("gunshot", "lookalike", "bang")
    if len(samples) < 2.5 * RATE and (pool in _REPEATED or not is_voice) and rng.random() < 0.3:
        once = samples
        for _ in range(rng.integers(1, _REPEATED.get(pool, 3))):
            start = len(samples) if is_voice else max(0, len(samples) - len(once))
            start += int(rng.uniform(0.1, 0.7) * RATE)
            samples = np.pad(samples, (0, max(0, start + len(once) - len(samples))))
            samples[start : start + len(once)] += once * rng.uniform(0.6, 1.2)
    return samples


def _excerpt(
    sound: LabelledSound, size: int, rng: np.random.Generator, *, around_peak: bool = False
) -> np.ndarray:
    spare = max(0, len(sound.stored) - size)
    start = int(rng.integers(spare + 1))
    if around_peak and spare:
        start = min(spare, max(0, int(sound.stored.argmax()) - int(rng.uniform(0.15, 0.8) * size)))
    samples = sound.stored[start : start + size].astype(np.float32) / 32767
    fade = np.linspace(0, 1, min(400, len(samples)), dtype=np.float32)  # A cut would click.
    samples[-len(fade) :] *= fade[::-1]
    if start:
        samples[: len(fade)] *= fade
    return samples


def _heard(own: np.ndarray, everything: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Plain where it is near its loudest and not drowned, unless the window holds only a scrap."""
    loudest = np.add.reduceat(whole**2, np.arange(0, len(whole), _BLOCK)).max()
    is_scrap = own.sum() < 0.5 * min(float((whole**2).sum()), 2 * loudest)
    is_plain = (own >= loudest / 10) & (own >= everything / 12) & (not is_scrap)
    is_near = np.convolve(own >= loudest / 3000, [1, 1, 1])[1:-1] > 0
    return np.where(is_plain, PLAIN, np.where(is_near, FAINT, ABSENT)).astype(np.int8)


def targets(
    parts: Sequence[Part], labels: Sequence[str], blocks: int, emergencies: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """(blocks, labels) twice: whether each is heard, and how far that is known."""
    column = {label: index for index, label in enumerate(labels)}
    wanted = np.zeros((blocks, len(labels)), np.float32)
    known = np.ones_like(wanted)
    for part in parts:
        there, doubt = part.heard > ABSENT, np.ones(len(labels), np.float32)
        if part.is_unspecific:
            doubt[:] = 0.1
            doubt[[column[tag] for tag in emergencies if tag in column]] = 1
        alike = {tag for row in LABELS["alike"] if set(row) & set(part.tags) for tag in row}
        doubt[[column[tag] for tag in alike if tag in column]] = 0.05
        doubt[own := [column[tag] for tag in part.tags if tag in column]] = 0
        known[there] = np.minimum(known[there], doubt)
        wanted[np.ix_(part.heard == PLAIN, own)] = 1
        if lasting := [column[tag] for tag in part.tags if tag in LABELS["lasting"]]:
            for before, after in pairwise(np.flatnonzero(part.heard == PLAIN)):
                if after - before <= _LONGEST_PAUSE + 1:
                    wanted[before:after, lasting] = 1
    return wanted, np.maximum(known, wanted)
