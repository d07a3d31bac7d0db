"""Spectra of 16 kHz sound. Shapes are (frames, bins).

The values equal librosa's, which the tests check; librosa itself compiles for many seconds on
its first call.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import fft

from core.media.stream import RATE

SILENT_PEAK = 1e-4  # About three steps of 16-bit sound.
_MAX_GAIN = 300.0
_BANDS = 64
_HOP = 160


def is_silent(samples: np.ndarray) -> bool:
    return bool(np.ptp(samples) < 2 * SILENT_PEAK)


def level(samples: np.ndarray) -> np.ndarray:
    """Bring the peak to a standard level, so that a microphone's gain decides nothing."""
    centred = samples - samples.mean()
    return centred * np.float32(0.7 / max(np.abs(centred).max(), 0.7 / _MAX_GAIN))


def power_spectrogram(samples: np.ndarray, *, size: int, hop: int) -> np.ndarray:
    """Centred, Hann-windowed frames: (1 + len(samples) // hop, size // 2 + 1)."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, size // 2), size)[::hop]
    spectrum = fft.rfft(frames * np.hanning(size + 1)[:-1].astype(np.float32))
    return spectrum.real**2 + spectrum.imag**2


def mel_spectrogram(power: np.ndarray, *, bands: int) -> np.ndarray:
    return power @ _mel_filters(power.shape[1], bands)


def decibels(power: np.ndarray, *, range_db: float = 80) -> np.ndarray:
    levels = 10 * np.log10(np.maximum(power, 1e-10))
    return np.maximum(levels, levels.max() - range_db)


def event_spectrogram(samples: np.ndarray, *, frames: int) -> np.ndarray:
    """(2, frames, 64), 10 ms apart: the mel levels, and how far each is above its band's usual."""
    padded = np.pad(samples, (0, max(0, frames * _HOP - len(samples))))
    power = power_spectrogram(padded, size=400, hop=_HOP)[:frames]
    levels = decibels(mel_spectrogram(power, bands=_BANDS), range_db=70)
    above = levels - np.median(levels[::4], axis=0)
    return np.stack([(levels - levels.max()) / 20 + 1.5, above / 15]).astype(np.float32)


def mfcc(mel: np.ndarray, *, count: int) -> np.ndarray:
    return fft.dct(decibels(mel), norm="ortho")[:, :count]


def chroma(power: np.ndarray) -> np.ndarray:
    """Energy in the 12 pitch classes from C, relative to each frame's strongest."""
    energy = power @ _chroma_filters(power.shape[1])
    return energy / np.maximum(energy.max(axis=1, keepdims=True), 1e-30)


def contrast(power: np.ndarray) -> np.ndarray:
    """Peak over valley, in dB, below 200 Hz and in the six octaves above."""
    bins = power.shape[1]
    edges = [0, *(int(200 * 2**octave / RATE * 2 * (bins - 1)) for octave in range(6)), bins]
    peaks, valleys = [], []
    for low, high in pairwise(edges):
        band = np.sqrt(np.sort(power[:, low:high]))
        extreme = max(1, round(0.02 * (min(high + 1, bins) - low)))
        peaks.append(band[:, -extreme:].mean(axis=1))
        valleys.append(band[:, :extreme].mean(axis=1))
    return decibels(np.stack(peaks, axis=1)) - decibels(np.stack(valleys, axis=1))


def timbre(samples: np.ndarray) -> np.ndarray:
    """The violence paper's 187 features: mean MFCCs (40), chroma, mel (128) and contrast."""
    power = power_spectrogram(samples, size=2048, hop=512)
    mel = mel_spectrogram(power, bands=128)
    return np.hstack([mfcc(mel, count=40), chroma(power), mel, contrast(power)]).mean(axis=0)


def spectral_shape(samples: np.ndarray) -> tuple[float, float, float, float]:
    """Zero-crossing rate per sample, then centroid, bandwidth and 85% rolloff in Hz."""
    magnitude = np.sqrt(power_spectrogram(samples, size=512, hop=256)).sum(axis=0) + 1e-12
    share, hertz = magnitude / magnitude.sum(), np.linspace(0, RATE / 2, len(magnitude))
    centroid = share @ hertz
    return (
        float(np.diff(np.signbit(samples), prepend=False).mean()),
        float(centroid),
        float(np.sqrt(share @ (hertz - centroid) ** 2)),
        float(hertz[np.searchsorted(share.cumsum(), 0.85)]),
    )


def spectrum_shape_db(samples: np.ndarray) -> np.ndarray:
    """The mean level in 96 mel bands, relative to their own mean."""
    power = power_spectrogram(samples, size=1024, hop=1024).mean(axis=0, keepdims=True)
    levels = decibels(mel_spectrogram(power, bands=96)[0], range_db=60)
    return levels - levels.mean()


def loudness_db(samples: np.ndarray) -> float:
    """Relative to full scale, and never under -100."""
    return float(10 * np.log10(samples.var() + 1e-10))


def loud_span_s(samples: np.ndarray, span_s: tuple[float, float]) -> tuple[float, float]:
    """The span, less any start and end that are over 15 dB under its loudest quarter second."""
    part = samples[int(span_s[0] * RATE) : int(span_s[1] * RATE)]
    power = np.pad(part, (0, -len(part) % (RATE // 4))).reshape(-1, RATE // 4).var(axis=1)
    loud = np.flatnonzero(power >= power.max() / 32)
    return span_s[0] + float(loud[0]) / 4, span_s[0] + float(loud[-1] + 1) / 4


def scalogram(samples: np.ndarray, *, scales: int, hop: int) -> np.ndarray:
    """Peak power per hop under Morlet wavelets from 50 Hz to 8 kHz, evenly spaced in octaves."""
    size = 1 << len(samples).bit_length()
    spectra = fft.rfft(samples, size) * _morlet_filters(size // 2 + 1, scales)
    # Only positive frequencies remain, so half as many points hold each envelope.
    envelopes = np.abs(fft.ifft(spectra[:, :-1]))[:, : len(samples) // hop * hop // 2]
    return envelopes.reshape(scales, -1, hop // 2).max(axis=2).T ** 2


@cache
def _morlet_filters(bins: int, scales: int) -> np.ndarray:
    ratios = np.linspace(0, RATE / 2, bins) / np.geomspace(50, RATE / 2, scales)[:, None]
    return np.exp(-((6 * (ratios - 1)) ** 2) / 2).astype(np.float32)


def mel_edges_hz(bands: int) -> np.ndarray:
    """Slaney's scale, linear up to 1 kHz. Band i peaks at edge i + 1."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, bands + 2)
    return np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))


@cache
def _mel_filters(bins: int, bands: int) -> np.ndarray:
    hertz = np.linspace(0, RATE / 2, bins)
    triples = np.lib.stride_tricks.sliding_window_view(mel_edges_hz(bands), 3)
    triangles = [np.interp(hertz, edges, [0, 2 / np.ptp(edges), 0]) for edges in triples]
    return np.stack(triangles, axis=1).astype(np.float32)


@cache
def _chroma_filters(bins: int) -> np.ndarray:
    """A bell around each pitch class, strongest in the octaves near 880 Hz."""
    semitones = 12 * np.log2(np.arange(1, bins + 1) * RATE / 2 / (bins - 1) / 27.5)
    semitones = np.insert(semitones, 0, semitones[0] - 18)
    widths = np.maximum(np.diff(semitones), 1)[:, None]
    semitones = semitones[:-1, None]
    distance = (semitones - np.arange(3, 15) + 6) % 12 - 6
    bells = np.exp(-2 * (distance / widths) ** 2)
    bells /= np.linalg.norm(bells, axis=1, keepdims=True)
    return (bells * np.exp(-((semitones / 12 - 5) ** 2) / 8)).astype(np.float32)


def mel_overview(chunks: Iterable[np.ndarray], *, columns: int = 1000) -> np.ndarray:
    """A picture's worth of spectrum for any length: (at most 2 * columns, bands), in dB."""

    def mel(samples: np.ndarray) -> np.ndarray:
        return mel_spectrogram(
            power_spectrogram(samples, size=4 * _HOP, hop=_HOP)[:-1], bands=_BANDS
        )

    return _condense(_seamless(chunks, mel, margin=2), columns)


def scalogram_overview(chunks: Iterable[np.ndarray], *, columns: int = 1000) -> np.ndarray:
    blocks = _seamless(
        chunks, lambda samples: scalogram(samples, scales=_BANDS // 2, hop=_HOP), margin=5
    )
    return _condense(blocks, columns)


def _seamless(
    chunks: Iterable[np.ndarray], transform: Callable[[np.ndarray], np.ndarray], margin: int
) -> Iterator[np.ndarray]:
    """Transform chunk by chunk. The `margin` rows at each edge are redone with the next chunk."""
    held = np.zeros(margin * _HOP, np.float32)
    for chunk in chunks:
        held = np.concatenate([held, chunk])
        if len(rows := transform(held)[margin:-margin]):
            held = held[len(rows) * _HOP :]
            yield rows


def _condense(blocks: Iterable[np.ndarray], columns: int) -> np.ndarray:
    """Each column keeps its loudest moment, so that no bang is lost."""
    done, stride, seen = None, 1, 0
    for block in blocks:
        if done is None:
            done = np.zeros((2 * columns, block.shape[1]), np.float32)
        while seen + len(block) > len(done) * stride:
            halved = done.reshape(columns, 2, -1).max(axis=1)
            done, stride = np.vstack([halved, np.zeros_like(halved)]), 2 * stride
        np.maximum.at(done, np.arange(seen, seen + len(block)) // stride, block)
        seen += len(block)
    return decibels(np.zeros((1, 1)) if done is None else done[: -(-seen // stride)], range_db=70)
