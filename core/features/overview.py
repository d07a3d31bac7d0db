"""A picture's worth of spectrogram for a sound of any length."""

from collections.abc import Iterable

import numpy as np

from core.features.spectra import decibels, mel_spectrogram, power_spectrogram

BANDS = 64
_HOP = 160


def mel_overview(chunks: Iterable[np.ndarray], *, columns: int = 1000) -> np.ndarray:
    """(at most 2 * columns, BANDS) in dB. Each column keeps its loudest moment, so no bang is lost."""
    done, pending = np.zeros((0, BANDS), np.float32), np.zeros((0, BANDS), np.float32)
    stride = 1
    before = np.zeros(2 * _HOP, np.float32)  # Carried over, so that no seam shows between chunks.
    for chunk in chunks:
        samples = np.concatenate([before, chunk])
        power = power_spectrogram(samples, size=4 * _HOP, hop=_HOP)[2:-3]
        before = samples[len(power) * _HOP :]
        pending = np.vstack([pending, mel_spectrogram(power, bands=BANDS)])
        whole = len(pending) // stride * stride
        done = np.vstack([done, pending[:whole].reshape(-1, stride, BANDS).max(axis=1)])
        pending = pending[whole:]
        while len(done) > 2 * columns:
            if len(done) % 2:
                done, pending = done[:-1], np.vstack([done[-1:].repeat(stride, axis=0), pending])
            done, stride = done.reshape(-1, 2, BANDS).max(axis=1), stride * 2
    return decibels(done if len(done) else np.zeros((1, BANDS)), range_db=70)
