"""Instance masks for boxes."""

import numpy as np
from PIL import Image

from core.models.catalogue import SAM
from core.models.runtime import Blueprint, Runtime

SEGMENTER = Blueprint("Segmenter", "sam.Sam", SAM, bfloat16=True)
MOST_BOXES = 16


class Segmenter:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(SEGMENTER)

    def masks(self, pixels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """For up to `MOST_BOXES` boxes from 0 to 1: (boxes, 256, 256) logits over the picture."""
        prompts = np.resize(boxes * 1024, (1, MOST_BOXES, 4)).astype(np.float32)
        square = np.array(Image.fromarray(pixels).resize((1024, 1024)))
        return self._network(square[None], prompts)[0][: len(boxes)]
