"""Composing windows from labelled clips, so that length, level and source give nothing away."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from core.media.sound import read_sound
from core.media.stream import RATE
from core.models.sound_encoder import BLOCK_S, WINDOW_S
from core.training.clips import FOLDS, Clip
from core.training.degrade import change_speed, coloured_noise, degrade

_WINDOW, _BLOCK = int(WINDOW_S * RATE), int(BLOCK_S * RATE)


@dataclass(frozen=True)
class Mix:
    samples: np.ndarray
    parts: tuple[Clip, ...]
    energy: np.ndarray  # (parts, blocks): where each part is heard.


@cache
def load(path: Path) -> np.ndarray:
    """A clip, or the loudest window of a longer recording."""
    samples = read_sound(path)
    if len(samples) <= _WINDOW:
        return samples
    totals = np.convolve(_block_energy(samples), np.ones(_WINDOW // _BLOCK), "valid")
    return samples[totals.argmax() * _BLOCK :][:_WINDOW].copy()


def alone(clips: Sequence[Clip]) -> Iterator[Mix]:
    """Each clip as it is."""
    for clip in clips:
        yield Mix(load(clip.path), (clip,), _block_energy(load(clip.path))[None])


def medleys(clips: Sequence[Clip], backgrounds: Sequence[Clip], seed: int) -> Iterator[Mix]:
    """Every clip once, among others of its fold, as a worse microphone would hear them."""
    rng = np.random.default_rng(seed)
    for fold in range(FOLDS):
        beds = [clip for clip in backgrounds if clip.fold == fold]
        queue = _in_turns([clip for clip in clips if clip.fold == fold], rng)
        while queue:
            bed = load(beds[rng.integers(len(beds))].path) if beds else coloured_noise(RATE, rng)
            parts, tracks = _lay_out(queue, rng)
            samples = degrade(tracks.sum(axis=0), bed, rng)
            yield Mix(samples, parts, np.stack([_block_energy(track) for track in tracks]))


def _in_turns(clips: Sequence[Clip], rng: np.random.Generator) -> list[Clip]:
    """Shuffle, but let a speaker go on in one tone for a few sentences, as people do."""
    alike = defaultdict(list)
    for index in rng.permutation(len(clips)):
        clip = clips[index]
        alike[(clip.group, clip.label) if clip.collection == "voices" else index].append(clip)
    turns = []
    for rest in alike.values():
        while rest:
            length = rng.integers(1, 5)
            turns.append(rest[:length])
            rest = rest[length:]
    return [clip for index in rng.permutation(len(turns)) for clip in turns[index]]


def _lay_out(queue: list[Clip], rng: np.random.Generator) -> tuple[tuple[Clip, ...], np.ndarray]:
    """Take clips until the window is full. Returns them, and one track for each."""
    most = 1 if rng.random() < 0.25 else 6
    parts: list[Clip] = []
    tracks = []
    cursor = end = int(rng.exponential(0.4) * RATE)
    while queue and len(parts) < most:
        sound = _trim(change_speed(load(queue[-1].path), rng))[:_WINDOW]
        if parts and cursor + len(sound) > _WINDOW + RATE:
            break
        cursor = min(cursor, _WINDOW - len(sound))
        sound = sound * (10 ** rng.uniform(-0.6, 0) / (np.abs(sound).max() + 1e-9))
        parts.append(queue.pop())
        tracks.append(np.pad(sound, (cursor, _WINDOW - cursor - len(sound))))
        end = max(end, cursor + len(sound))
        overlaps = rng.random() < 0.15
        cursor = (
            int(rng.integers(cursor, end)) if overlaps else end + int(rng.exponential(0.4) * RATE)
        )
    length = _WINDOW if rng.random() < 0.4 else end + int(rng.exponential(0.4) * RATE)
    return tuple(parts), np.stack(tracks)[:, :length]


def _trim(samples: np.ndarray) -> np.ndarray:
    audible = np.flatnonzero(np.abs(samples) >= np.abs(samples).max() / 300)
    return samples[audible[0] : audible[-1] + RATE // 20]


def _block_energy(samples: np.ndarray) -> np.ndarray:
    return np.add.reduceat(samples**2, np.arange(0, len(samples), _BLOCK))
