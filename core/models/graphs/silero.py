"""Silero's voice activity network, over a whole window in one call."""

from importlib import metadata

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional


class VoiceActivity(nn.Module):
    """Frames of 64 + 512 samples to the probability of speech in each."""

    shapes = ((-1, 576),)

    def __init__(self) -> None:
        super().__init__()
        self.stft_conv = nn.Conv1d(1, 258, 256, stride=128, bias=False)
        self.conv1 = nn.Conv1d(129, 128, 3, padding=1)
        self.conv2 = nn.Conv1d(128, 64, 3, stride=2, padding=1)
        self.conv3 = nn.Conv1d(64, 64, 3, stride=2, padding=1)
        self.conv4 = nn.Conv1d(64, 128, 3, padding=1)
        self.lstm_cell = nn.LSTM(128, 128)
        self.final_conv = nn.Conv1d(128, 1, 1)
        # Importing the package would set PyTorch to one thread for the whole process.
        package = metadata.distribution("silero-vad")
        weights = load_file(str(package.locate_file("silero_vad/data/silero_vad_16k.safetensors")))
        self.load_state_dict(
            {f"{k}_l0" if k.startswith("lstm") else k: value for k, value in weights.items()}
        )

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(9, 576),)

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        spectrum = self.stft_conv(functional.pad(frames[:, None], (0, 64), "reflect"))
        states = (spectrum[:, :129] ** 2 + spectrum[:, 129:] ** 2).sqrt()
        for convolution in (self.conv1, self.conv2, self.conv3, self.conv4):
            states = convolution(states).relu()
        states, _ = self.lstm_cell(states.transpose(1, 2))
        return (self.final_conv(states.relu().transpose(1, 2)).sigmoid().flatten(),)
