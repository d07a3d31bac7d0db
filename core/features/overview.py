"""A picture's worth of spectrum for a sound of any length: (at most 2 * columns, bands), in dB."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from core.features.spectra import decibels, mel_spectrogram, power_spectrogram, scalogram

BANDS = 64
_HOP = 160


def mel_overview(chunks: Iterable[np.ndarray], *, columns: int = 1000) -> np.ndarray:
    def mel(samples: np.ndarray) -> np.ndarray:
        return mel_spectrogram(
            power_spectrogram(samples, size=4 * _HOP, hop=_HOP)[:-1], bands=BANDS
        )

    return _condense(_seamless(chunks, mel, margin=2), columns)


def scalogram_overview(chunks: Iterable[np.ndarray], *, columns: int = 1000) -> np.ndarray:
    blocks = _seamless(
        chunks, lambda samples: scalogram(samples, scales=BANDS // 2, hop=_HOP), margin=5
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
