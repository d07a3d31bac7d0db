"""What a throat, a room, a microphone and a codec do to a sound, drawn at random.

Every class gets the same treatment, so that none is known by its bandwidth, level or source.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy import fft, signal

from core.errors import InputError
from core.media.sound import read_sound
from core.media.stream import RATE
from core.training.clips import listed_clips
from core.training.degrade import coloured_noise, rms, synthetic_room, through_codec

_KNOTS_HZ = np.log([60, 150, 300, 600, 1200, 2400, 4800, 8000])


def reshaped(samples: np.ndarray, stretch: float, rng: np.random.Generator) -> np.ndarray:
    """Up to `stretch` faster or slower, pitch included, and through a random equaliser."""
    size = fft.next_fast_len(len(samples) + 256, real=True)
    wanted = fft.next_fast_len(int(size * (1 + stretch) ** rng.uniform(-1, 1)), real=True)
    spectrum = fft.rfft(samples, size)[: wanted // 2 + 1]
    hertz = np.arange(1, len(spectrum) + 1, dtype=np.float32) * (RATE / wanted)
    gains_db = rng.normal(0, 3, len(_KNOTS_HZ)) + rng.normal(0, 5) * np.linspace(-1, 1, 8)
    gains = np.interp(np.log(hertz), _KNOTS_HZ, 10 ** (gains_db / 20)).astype(np.float32)
    if rng.random() < 0.12:  # Most recorded cries are 8 kHz telephone sound.
        gains *= np.clip((4000 - hertz) / 300, 0, 1)
    return fft.irfft(spectrum * gains, wanted)[: len(samples) * wanted // size]


def overloaded(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As a microphone records what is too loud for it: a flat peak, and a strong echo."""
    echoed = signal.oaconvolve(samples, synthetic_room(rng)) if rng.random() < 0.5 else samples
    return np.tanh(echoed * np.float32(10 ** rng.uniform(0.3, 1.4) / (np.abs(echoed).max() + 1e-9)))


@dataclass(frozen=True)
class Channels:
    """Measured impulse responses, where the data has any."""

    rooms: Sequence[np.ndarray] = ()
    devices: Sequence[np.ndarray] = ()

    @classmethod
    def load(cls, data: Path) -> Self:
        rooms: list[np.ndarray] = []
        devices: list[np.ndarray] = []
        for clip in listed_clips(data, "more/rooms", "train"):
            with suppress(InputError):
                response = read_sound(clip.path)
                response = response[max(0, np.abs(response).argmax() - 40) :]
                energy = np.cumsum(response**2)
                if clip.label.endswith("devices"):
                    devices.append(response[: RATE // 10])
                elif energy[: RATE // 2][-1] > 0.9 * energy[-1]:  # Not a cathedral.
                    rooms.append(response[:RATE])
        return cls(rooms, devices)

    def room(self, rng: np.random.Generator) -> np.ndarray:
        if self.rooms and rng.random() < 0.4:
            return self.rooms[int(rng.integers(len(self.rooms)))]
        return synthetic_room(rng)

    def record(self, samples: np.ndarray, floor: float, rng: np.random.Generator) -> np.ndarray:
        """`floor` is the level of the microphone's own noise, before any gain."""
        loudness = rms(samples)
        if rng.random() < 0.65:
            samples = signal.fftconvolve(samples, self.room(rng))[: len(samples)]
        if self.devices and rng.random() < 0.15:
            device = self.devices[int(rng.integers(len(self.devices)))]
            samples = signal.oaconvolve(samples, device)[: len(samples)]
        is_white = rng.random() < 0.5
        noise = (
            rng.standard_normal(len(samples), np.float32)
            if is_white
            else coloured_noise(len(samples), rng)
        )
        samples = samples * (loudness / rms(samples)) + noise * (floor / rms(noise))
        if rng.random() < 0.15:
            band = rng.uniform(60, 400), rng.choice([3600, rng.uniform(3000, 7500)])
            filters = signal.butter(rng.choice([1, 2, 6]), band, "bandpass", fs=RATE, output="sos")
            samples = signal.sosfilt(filters, samples)
        samples = samples / (np.abs(samples).max() + 1e-9)
        if rng.random() < 0.1:
            samples = np.tanh(samples * rng.uniform(1.5, 8))
        if rng.random() < 0.06:
            samples = through_codec(samples.astype(np.float32) * 0.8, rng)
        steps = 32767 * 10 ** rng.uniform(-2.3, -0.1)  # A quiet microphone uses few of them.
        return (np.round(samples * steps) / 32767).astype(np.float32)
