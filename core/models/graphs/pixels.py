"""The input that networks trained on ImageNet expect."""

import torch
from torch import Tensor


def normalised(pixels: Tensor) -> Tensor:
    """(batch, height, width, RGB) bytes to standardised (batch, RGB, height, width)."""
    mean = torch.tensor([0.485, 0.456, 0.406], device=pixels.device)
    deviation = torch.tensor([0.229, 0.224, 0.225], device=pixels.device)
    return ((pixels.float() / 255 - mean) / deviation).permute(0, 3, 1, 2)
