"""The networks that take a picture: the encoders, and the segmenter."""

import numpy as np
from PIL import Image, ImageOps

from core.models.catalogue import DINO, SAM, VGG
from core.models.runtime import NetworkSpec, Runtime

PICTURE_ENCODER = NetworkSpec("Picture encoder", "pictures.Dino", DINO, bfloat16=True)
VGG_ENCODER = NetworkSpec("VGG16", "pictures.Vgg", VGG, bfloat16=True)
SEGMENTER = NetworkSpec("Segmenter", "pictures.Sam", SAM, bfloat16=True)
MOST_BOXES = 16


def pooled(tokens: np.ndarray) -> np.ndarray:
    """The class token beside the mean patch: (768,)."""
    return np.concatenate([tokens[0], tokens[1:].mean(axis=0, dtype=np.float32)])


class PictureEncoder:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(PICTURE_ENCODER)

    def tokens(self, pixels: np.ndarray) -> np.ndarray:
        """(1 + 16 * 16, 384). The picture is squeezed, not cropped, so that its edges are seen."""
        square = Image.fromarray(pixels).resize((224, 224), Image.Resampling.BICUBIC)
        return self._network(np.array(square)[None])[0]

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        return pooled(self.tokens(pixels))


class VggEncoder:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(VGG_ENCODER)

    def embed(self, pixels: np.ndarray) -> np.ndarray:
        """Of the centre square at 128 px, as in the scene paper."""
        square = ImageOps.fit(Image.fromarray(pixels), (128, 128))
        return self._network(np.array(square)[None])[0]


class Segmenter:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(SEGMENTER)

    def masks(self, pixels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """For up to `MOST_BOXES` boxes from 0 to 1: (boxes, 256, 256) logits over the picture."""
        prompts = np.resize(boxes * 1024, (1, MOST_BOXES, 4)).astype(np.float32)
        square = np.array(Image.fromarray(pixels).resize((1024, 1024)))
        return self._network(square[None], prompts)[0][: len(boxes)]
