"""The picture encoders and the segmenter, and the input that they share with the detectors."""

from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import Dinov2Model, Sam2Model


def normalised(pixels: Tensor) -> Tensor:
    """(batch, height, width, RGB) bytes to standardised (batch, RGB, height, width)."""
    mean = torch.tensor([0.485, 0.456, 0.406], device=pixels.device)
    deviation = torch.tensor([0.229, 0.224, 0.225], device=pixels.device)
    return ((pixels.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)


class Dino(nn.Module):
    """A picture to its class token, followed by its 16 x 16 patch tokens."""

    shapes = ((1, 224, 224, 3),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = Dinov2Model.from_pretrained(folder)

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(self.shapes[0], dtype=torch.uint8),)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (self.model(normalised(pixels)).last_hidden_state[0],)


class Vgg(nn.Module):
    """A picture to VGG16's last convolutional map."""

    shapes = ((1, 128, 128, 3),)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.features = nn.Sequential()
        channels = 3
        for width, depth in [(64, 2), (128, 2), (256, 3), (512, 3), (512, 3)]:
            for _ in range(depth):
                self.features.append(nn.Conv2d(channels, width, 3, padding=1)).append(nn.ReLU())
                channels = width
            self.features.append(nn.MaxPool2d(2))
        with safe_open(folder / "model.safetensors", "pt") as file:
            self.load_state_dict({name: file.get_tensor(name) for name in self.state_dict()})

    def example(self) -> tuple[Tensor, ...]:
        return (torch.zeros(self.shapes[0], dtype=torch.uint8),)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return (self.features(normalised(pixels)).flatten(),)


class Sam(nn.Module):
    """A picture and boxes in its pixels to one 256 x 256 map of logits per box."""

    shapes = ((1, 1024, 1024, 3), (1, 16, 4))

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = Sam2Model.from_pretrained(folder)

    def example(self) -> tuple[Tensor, ...]:
        return torch.zeros(self.shapes[0], dtype=torch.uint8), torch.zeros(self.shapes[1])

    def forward(self, pixels: Tensor, boxes: Tensor) -> tuple[Tensor, ...]:
        found = self.model(normalised(pixels), input_boxes=boxes, multimask_output=False)
        return (found.pred_masks[0, :, 0],)
