"""Whisper's encoder: one pass over a window serves the transcript and every audio head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.features.spectra import decibels, mel_spectrogram, power_spectrogram
from core.media.stream import RATE
from core.models.catalogue import WHISPER
from core.models.runtime import NetworkSpec, Runtime

SOUND_ENCODER = NetworkSpec("Sound encoder", "whisper.Encoder", WHISPER, bfloat16=True)
WINDOW_S = 10.0
BLOCK_S = 0.5
# Whisper loops when speech runs to the edge of its input.
_PADDED_S = 14


@dataclass(frozen=True)
class Embedding:
    """Every layer's mean and deviation in each block of a window: (blocks, layers, 512)."""

    means: np.ndarray
    deviations: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        """(blocks, 7168)"""
        return np.hstack([self.means, self.deviations]).reshape(len(self.means), -1)

    def spans(self, *, length_s: float, hop_s: float) -> list[slice]:
        """Overlapping runs of blocks that cover the window."""
        length = round(length_s / BLOCK_S)
        last = max(0, len(self.means) - length)
        starts = [*range(0, last, round(hop_s / BLOCK_S)), last]
        return [slice(start, start + length) for start in starts]

    def pooled(self, spans: Sequence[slice]) -> np.ndarray:
        """The same statistics over each span: (spans, 7168)."""
        means, variances = self.means.astype(np.float32), self.deviations.astype(np.float32) ** 2
        rows = [
            [means[span].mean(0), np.sqrt(variances[span].mean(0) + means[span].var(0))]
            for span in spans
        ]
        return np.array(rows).reshape(len(spans), -1)


def around(block: int, length: int, blocks: int) -> slice:
    """The span of `length` that is centred on a block, as far as the window allows."""
    start = max(0, min(block - length // 2, blocks - length))
    return slice(start, start + length)


def blocks_in(samples: np.ndarray) -> int:
    return max(1, round(len(samples) / RATE / BLOCK_S))


class SoundEncoder:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(SOUND_ENCODER)

    def encode(
        self, samples: np.ndarray, padded_s: float = _PADDED_S
    ) -> tuple[Embedding, np.ndarray]:
        """Up to `WINDOW_S` of levelled sound to its embedding, and the states for the decoder."""
        padded = np.pad(samples, (0, round(padded_s * RATE) - len(samples)))
        mel = mel_spectrogram(power_spectrogram(padded, size=400, hop=160)[:-1], bands=80)
        states, means, variances = self._network((decibels(mel).T[None] / 40 + 1).copy())
        blocks = blocks_in(samples)
        return Embedding(means[:blocks], np.sqrt(variances[:blocks])), states[0]
