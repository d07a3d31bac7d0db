"""The sound-event detector's two networks. Each gives a logit per label and half second.

One reads Whisper's layers, which know what things sound like but blur an attack. The other reads a
fine spectrogram, and has learned from many more mixtures. They err differently, so we average them.
"""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.models.checkpoints import read_checkpoint

BANDS, BLOCK_FRAMES = 64, 50
LAYERS, WIDTH = 7, 512


class _Context(nn.Module):
    """Adds to each moment what is heard around it. States are (batch, width, time)."""

    def __init__(self, width: int, dilation: int, dropout: float = 0) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation, bias=False),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(dropout),
        )

    def forward(self, states: Tensor) -> Tensor:
        return states + self.mix(states)


def _convolution(
    inputs: int, outputs: int, size: tuple[int, int], stride: tuple[int, int]
) -> nn.Module:
    padding = size[0] // 2, size[1] // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class SpectrogramNet(nn.Module):
    """(batch, 2, frames, BANDS) to (batch, blocks, labels)."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.local = nn.Sequential(
            _convolution(2, 16, (5, 5), (2, 2)),
            _convolution(16, 32, (3, 3), (1, 2)),
            nn.MaxPool2d((5, 1)),
            _convolution(32, 64, (3, 3), (1, 1)),
            _convolution(64, 96, (3, 3), (1, 2)),
            _convolution(96, 96, (3, 3), (1, 2)),
        )
        self.frames = nn.Sequential(
            nn.Conv1d(96 * BANDS // 16, 192, 1, bias=False),
            nn.BatchNorm1d(192),
            nn.ReLU(),
            *(_Context(192, dilation) for dilation in (1, 2)),
        )
        self.blocks = nn.Sequential(
            nn.Conv1d(384, 256, 1), *(_Context(256, dilation, 0.1) for dilation in (1, 2))
        )
        self.out = nn.Conv1d(256, labels, 1)

    def forward(self, spectrogram: Tensor) -> Tensor:
        states = self.frames(self.local(spectrogram).transpose(2, 3).flatten(1, 2))
        pooled = [functional.max_pool1d(states, 5), functional.avg_pool1d(states, 5)]
        return self.out(self.blocks(torch.cat(pooled, 1))).transpose(1, 2)


class EmbeddingNet(nn.Module):
    """(batch, blocks, 2 * LAYERS * WIDTH) to (batch, blocks, labels)."""

    centre: Tensor
    scale: Tensor

    def __init__(self, labels: int, width: int = 320) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(2 * LAYERS * WIDTH))
        self.register_buffer("scale", torch.ones(2 * LAYERS * WIDTH))
        self.project = nn.Linear(2 * LAYERS * WIDTH, width)
        self.blocks = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(0.2),
            *(_Context(width, dilation, 0.2) for dilation in (1, 2)),
        )
        self.out = nn.Conv1d(width, labels, 1)

    def forward(self, embedding: Tensor, kept: Tensor | float = 1) -> Tensor:
        """Training drops inputs with `kept`."""
        states = self.project((embedding - self.centre) * (kept / self.scale))
        return self.out(self.blocks(states.transpose(1, 2))).transpose(1, 2)


class Detector(nn.Module):
    """Both inputs of one window to a weighted mean of both networks' logits: (blocks, labels)."""

    shares: Tensor  # Per label, that of the network on the embedding.

    shapes = ((1, 2, -1, BANDS), (1, -1, 2 * LAYERS * WIDTH))

    def __init__(self, checkpoint: Path) -> None:
        super().__init__()
        arrays, notes = read_checkpoint(checkpoint)
        self.spectrogram = SpectrogramNet(len(notes["labels"]))
        self.embedding = EmbeddingNet(len(notes["labels"]))
        self.register_buffer("shares", torch.zeros(len(notes["labels"])))
        self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})

    def example(self) -> tuple[Tensor, ...]:
        return torch.zeros(1, 2, 4 * BLOCK_FRAMES, BANDS), torch.zeros(1, 4, 2 * LAYERS * WIDTH)

    def forward(self, spectrogram: Tensor, embedding: Tensor) -> tuple[Tensor, ...]:
        first, second = self.spectrogram(spectrogram)[0], self.embedding(embedding)[0]
        return (first + (second - first) * self.shares,)
