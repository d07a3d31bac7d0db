"""Finding a region of a picture that deserves a closer look, and cutting it out."""

import cv2
import numpy as np

from core.features.motion import shrink


def glow(pixels: np.ndarray) -> np.ndarray:
    """From 0 to 1, on `small_grey`'s grid: warm spots, brighter than their surround."""
    red, green, blue = cv2.split(shrink(pixels, longest=320).astype(np.float32) / 255)
    warm = np.clip((red - blue) * 3, 0, 1) * (red >= green - 0.02)
    bright = np.clip((red - 0.6) * 3, 0, 1) * np.clip((green - 0.25) * 4, 0, 1)
    stands_out = np.clip((red - cv2.blur(red, (31, 31))) * 5, 0, 1)
    # A flame's core is often burnt out to white, and only its rim is warm.
    return cv2.blur(cv2.dilate(warm, np.ones((3, 3), np.uint8)) * bright * stands_out, (3, 3))


def peak_of(values: np.ndarray) -> tuple[float, float]:
    """Across and down, from 0 to 1."""
    row, column = np.unravel_index(values.argmax(), values.shape)
    return float((column + 0.5) / values.shape[1]), float((row + 0.5) / values.shape[0])


def square_around(point: tuple[float, float], shape: tuple[int, ...], share: float) -> np.ndarray:
    """A box inside a picture, from 0 to 1, whose side is a share of the picture's longer one."""
    size = np.array(shape[1::-1])
    sides = np.minimum(size.max() * share / size, 1)
    corner = np.clip(point - sides / 2, 0, 1 - sides)
    return np.concatenate([corner, corner + sides])


def crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A view of at least one pixel."""
    size = np.array(pixels.shape[1::-1])
    left, top = np.minimum(box[:2] * size, size - 1).astype(int)
    right, bottom = np.maximum(np.ceil(box[2:] * size), (left + 1, top + 1)).astype(int)
    return pixels[top:bottom, left:right]
