"""SAM 2.1, prompted with boxes."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Sam2Model

from core.models.graphs.pixels import normalised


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
