"""The further members of the audio ensemble."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import ASTForAudioClassification, AutoModel

_DEPTH = 4  # The higher layers are about words, and of no use for other sounds.


class Waveform(nn.Module):
    """Wav2Vec2 or HuBERT: standardised samples to (frames, every second layer, width)."""

    shapes = ((1, -1),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(folder, num_hidden_layers=_DEPTH)

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(1, 8080),)

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        layers = self.model(samples, output_hidden_states=True).hidden_states
        return (torch.stack(layers[::2], dim=2)[0],)


class Ast(nn.Module):
    """A filter bank to the probability of each class, and the pooled embedding."""

    shapes = ((1, 1024, 128),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = ASTForAudioClassification.from_pretrained(folder)

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(self.shapes[0]),)

    def forward(self, bank: Tensor) -> tuple[Tensor, ...]:
        pooled = self.model.audio_spectrogram_transformer(bank).pooler_output
        return self.model.classifier(pooled)[0].sigmoid(), pooled[0]
