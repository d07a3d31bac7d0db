"""What cameras and bad luck do to a picture, drawn at random."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

RUINS = ("dark", "blurred", "covered")


def vary(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same place through another camera: still easy for a person."""
    image = Image.fromarray(pixels)
    size = np.array(image.size) * rng.uniform(0.6, 1, 2)
    corner = (image.size - size) * rng.random(2)
    image = image.crop((*corner, *(corner + size)))
    if rng.random() < 0.5:
        image = ImageOps.mirror(image)
    # Some sources are all grey, which would otherwise give their classes away.
    image = ImageEnhance.Color(image).enhance(0 if rng.random() < 0.35 else rng.uniform(0.6, 1.4))
    if rng.random() < 0.3:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2)))
    gain = rng.uniform(0.15, 0.6) if rng.random() < 0.25 else rng.uniform(0.7, 1.3)
    return _through_sensor(np.asarray(image) * gain, rng.uniform(0, 3), rng)


def ruin(pixels: np.ndarray, how: str, rng: np.random.Generator) -> np.ndarray:
    """Leave little or nothing of the place."""
    if how == "dark":
        return _through_sensor(pixels * rng.uniform(0, 0.05), rng.uniform(2, 12), rng)
    height, width, _ = pixels.shape
    if how == "blurred":
        radius = min(height, width) * rng.uniform(0.035, 0.15)
        return np.asarray(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(radius)))
    if rng.random() < 0.2:  # Static.
        return rng.integers(0, 256, pixels.shape, np.uint8)
    shades = rng.uniform(0, 220) * rng.uniform(0.6, 1, 3) + rng.normal(0, 12, (3, 3, 1))
    cover = np.array(Image.fromarray(shades.clip(0, 255).astype(np.uint8)).resize((width, height)))
    gap = int(width * rng.uniform(0, 0.1))
    cover[:, :gap] = pixels[:, :gap]
    return _through_sensor(cover[:, :: rng.choice([1, -1])], rng.uniform(0, 4), rng)


def _through_sensor(light: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    return (
        (light + rng.standard_normal(light.shape, np.float32) * noise).clip(0, 255).astype(np.uint8)
    )
