"""The monitor paper's two cross-modal networks. Each takes (batch, ticks, features) per sense."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from core.models.checkpoints import read_checkpoint, write_checkpoint

TICKS = 4
# A token begins with whether its sense is there, and with the paper's plain features.
PLAIN_PICTURE, PLAIN_SOUND = 6, 6


class _Attention(nn.Module):
    """One sense attends to another, or to itself, and then goes through a feed-forward network."""

    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.query, self.key_value = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        parts = self.query(self.norms[0](own)), *self.key_value(self.norms[1](other)).chunk(2, -1)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        weights = (query @ key.transpose(2, 3) / query.shape[-1] ** 0.5).softmax(-1)
        own = own + self.out((weights @ value).transpose(1, 2).flatten(2))
        return own + self.feed(self.norms[2](own))


class Fuser(nn.Module):
    """Matrices are stored as bytes with a scale per row, which keeps the file under 10 MB."""

    def __init__(self, source: Path | tuple[int, int, int]) -> None:
        """From a checkpoint, or untrained for these sizes of each token and of the output."""
        super().__init__()
        arrays, notes = read_checkpoint(source) if isinstance(source, Path) else ({}, {})
        self.sizes = notes.get("sizes", source)
        self.shapes = tuple((1, TICKS, size) for size in self.sizes[:2])
        self.build(*self.sizes)
        if arrays:
            self.load_state_dict(
                {
                    name: torch.tensor(arrays[name] * arrays.get(f"{name}.scale", np.float32(1)))
                    for name in self.state_dict()
                }
            )

    def build(self, picture: int, sound: int, outputs: int) -> None:
        raise NotImplementedError

    def example(self) -> tuple[Tensor, ...]:
        return tuple(torch.zeros(shape) for shape in self.shapes)

    def save(self, path: Path) -> None:
        arrays = {name: values.cpu().numpy() for name, values in self.state_dict().items()}
        for name, values in list(arrays.items()):
            if values.ndim == 2:
                scale = np.abs(values).max(axis=1, keepdims=True) / 127 + np.float32(1e-12)
                arrays |= {name: (values / scale).round().astype(np.int8), f"{name}.scale": scale}
        write_checkpoint(path, arrays, sizes=self.sizes)


class Light(Fuser):
    """128 wide, 2 layers, 4 heads, on the plain features. Gives the log odds of motion."""

    def build(self, picture: int, sound: int, outputs: int) -> None:
        self.picture, self.sound = nn.Linear(PLAIN_PICTURE, 128), nn.Linear(PLAIN_SOUND, 128)
        self.position = nn.Parameter(torch.zeros(TICKS, 128))
        self.layers = nn.ModuleList(_Attention(128, 4, 256) for _ in range(2))
        self.head = nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 1))

    def forward(self, picture: Tensor, sound: Tensor) -> tuple[Tensor, ...]:
        states = self.picture(picture[..., :PLAIN_PICTURE]) + self.sound(sound[..., :PLAIN_SOUND])
        states = states + self.position
        for layer in self.layers:
            states = layer(states, states)
        return (self.head(states.mean(1)),)


class CrossAttention(Fuser):
    """256 wide, 4 layers each way, 8 heads, feed-forward 1024. Gives the causes, then motion."""

    def build(self, picture: int, sound: int, outputs: int) -> None:
        self.picture, self.sound = nn.Linear(picture, 256), nn.Linear(sound, 256)
        self.position = nn.Parameter(torch.zeros(TICKS, 256))
        self.seeing = nn.ModuleList(_Attention(256, 8, 1024) for _ in range(4))
        self.hearing = nn.ModuleList(_Attention(256, 8, 1024) for _ in range(4))
        self.head = nn.Sequential(nn.LayerNorm(512), nn.Linear(512, outputs))

    def forward(self, picture: Tensor, sound: Tensor) -> tuple[Tensor, ...]:
        seen, heard = self.picture(picture) + self.position, self.sound(sound) + self.position
        for see, hear in zip(self.seeing, self.hearing, strict=True):
            seen, heard = see(seen, heard), hear(heard, seen)
        return (self.head(torch.cat([seen.mean(1), heard.mean(1)], -1)),)
