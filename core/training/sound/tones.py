"""Alarms and harmless beeps, synthesised: recordings of either are few, and all at one pitch."""

from pathlib import Path

import numpy as np

from core.media.stream import RATE
from core.training.clips import Clip
from core.training.degrade import coloured_noise
from core.training.sound.corpus import LabelledSound

_TIME_S = np.arange(8 * RATE) / RATE


def synthetic_sounds(count: int = 150) -> list[LabelledSound]:
    makers = {
        "fire_alarm": (_alarm, ("fire_alarm",), ("fire_alarm",)),
        "beep": (_beep, (), ("lookalike",)),
        "noise": (_hum, (), ("noise",)),
    }
    sounds = []
    for seed in range(count):
        for label, (make, tags, pools) in makers.items():
            samples, name = make(np.random.default_rng(seed)), f"{label}-{seed}"
            stored = (samples * (32767 / np.abs(samples).max())).astype(np.int16)
            # Ten share a group, so that they are drawn no more often than the recorded ones.
            clip = Clip(Path(name), label, f"{label}-{seed // 10}", "synthetic", "synthetic")
            sounds.append(LabelledSound(clip, tags, pools, stored))
    return sounds


def _alarm(rng: np.random.Generator) -> np.ndarray:
    """Three long beeps and a pause; or a piezo that beeps fast, or sweeps, without end."""
    time_s, kind = _TIME_S * rng.uniform(0.85, 1.15) + rng.uniform(0, 0.3), rng.integers(4)
    pitch = rng.uniform(2700, 3700)
    if kind < 2:
        pitch = rng.choice([pitch, pitch, 520, rng.uniform(600, 2700)])
        return _tone(pitch, rng) * ((time_s % 1 < 0.5) & (time_s % 4 < 3))
    if kind == 2:
        return _tone(pitch, rng) * (time_s * rng.uniform(2.5, 7) % 1 < rng.uniform(0.5, 0.8))
    sweep = 1 + rng.uniform(0.08, 0.3) * (time_s * rng.uniform(1, 8) % 1 - 0.5)
    return _tone(rng.choice([pitch, rng.uniform(800, 1000)]) * sweep, rng)


def _beep(rng: np.random.Generator) -> np.ndarray:
    """An appliance that is done, a reversing lorry, a telephone, or a little tune."""
    time_s, kind = _TIME_S * rng.uniform(0.8, 1.25), rng.integers(4)
    if kind == 0:
        beeps = (time_s % 1 < rng.uniform(0.1, 0.55)) & (time_s < rng.choice([1, 2, 3, 4, 5]))
        return (_tone(rng.uniform(1700, 2600), rng) * beeps)[: np.flatnonzero(beeps)[-1] + 800]
    if kind == 1:
        return _tone(rng.uniform(900, 1500), rng) * (time_s % 1 < 0.5)
    if kind == 2:
        trill = np.where(time_s * rng.uniform(8, 20) % 1 < 0.5, 1, 1.25)
        return _tone(rng.uniform(400, 1800) * trill, rng) * (time_s % 3 < rng.uniform(0.8, 1.6))
    beats = time_s * rng.uniform(3, 8)
    notes = rng.uniform(500, 1500) * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12], 100) / 12)
    return _tone(notes[beats.astype(int)], rng) * np.exp(-rng.uniform(0, 5) * (beats % 1))


def _hum(rng: np.random.Generator) -> np.ndarray:
    noise = coloured_noise(len(_TIME_S), rng)
    hum = _tone(rng.choice([50, 60, 100, 120, rng.uniform(50, 3000)]), rng)
    return noise / noise.std() + hum * rng.choice([0, 0, 0.3, 1, 10])


def _tone(pitch_hz: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(pitch_hz, _TIME_S.shape)) / RATE
    step, fall = rng.choice([1, 2]), rng.uniform(1, 4)
    orders = [n for n in range(1, 10, step) if n * np.max(pitch_hz) < RATE / 2]
    return np.sum([np.sin(n * phase.astype(np.float32)) / n**fall for n in orders], axis=0)
