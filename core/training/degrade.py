"""What rooms, microphones and codecs do to a sound, drawn at random."""

import io

import av
import numpy as np
from scipy import fft, signal

from core.media.stream import RATE
from core.media.writing import write_sound


def rms(samples: np.ndarray) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-9


def coloured_noise(length: int, rng: np.random.Generator) -> np.ndarray:
    """Anything from white to brown."""
    size = fft.next_fast_len(length, real=True)
    spectrum = fft.rfft(rng.standard_normal(size, np.float32))
    spectrum *= (np.arange(len(spectrum)) + size / 400) ** -rng.uniform(0, 1)
    return fft.irfft(spectrum, size)[:length]


def change_speed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Up to a tenth either way, pitch included: another throat, or another object."""
    return signal.resample_poly(samples, rng.integers(18, 23), 20)


def add_background(samples: np.ndarray, background: np.ndarray, snr_db: float) -> np.ndarray:
    background = np.resize(background, len(samples))
    return samples + background * (rms(samples) / rms(background) / 10 ** (snr_db / 20))


def degrade(samples: np.ndarray, background: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.45:
        samples = signal.fftconvolve(samples, synthetic_room(rng))[: len(samples)]
    if rng.random() < 0.65:
        noise = background if rng.random() < 0.6 else coloured_noise(len(samples), rng)
        samples = add_background(samples, noise, rng.uniform(5, 35))
    if rng.random() < 0.35:
        band = rng.uniform(60, 400), rng.uniform(3000, 7500)
        filters = signal.butter(rng.choice([1, 2, 8]), band, "bandpass", fs=RATE, output="sos")
        samples = signal.sosfilt(filters, samples)
    samples = samples / (np.abs(samples).max() + 1e-9)
    if rng.random() < 0.12:
        samples = np.clip(samples * rng.uniform(1.5, 6), -1, 1)
    if rng.random() < 0.2:
        samples = through_codec(samples * 0.8, rng)
    return (samples * 10 ** rng.uniform(-2, 0)).astype(np.float32)


def synthetic_room(rng: np.random.Generator) -> np.ndarray:
    """An impulse response: the direct sound, and an echo that dies away."""
    length = int(rng.uniform(0.15, 0.9) * RATE)
    noise = coloured_noise(length, rng) if rng.random() < 0.5 else rng.standard_normal(length)
    response = noise * np.logspace(0, -3, length)
    response *= 10 ** rng.uniform(-0.7, 0.3) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def through_codec(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    encoded = io.BytesIO()
    bit_rate = int(rng.choice([16_000, 24_000, 32_000]))
    write_sound(encoded, samples, container="mp3", codec="libmp3lame", bit_rate=bit_rate)
    encoded.seek(0)
    with av.open(encoded, "r", "mp3") as container:
        decoded = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    return np.resize(decoded, len(samples))
