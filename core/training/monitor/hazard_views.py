"""The many ways in which a camera might show a hazard, or a harmless place."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from core.features.pictures import crop, glow, peak_of, square_around
from core.taxonomy import HAZARDS
from core.training.clips import FOLDS
from core.training.monitor.hazard_pictures import GRID, UNKNOWN, Picture, harmless

LENSES = 80  # In each pass.


def views(
    hazards: Sequence[Picture], ordinary: Sequence[Picture], seed: int
) -> Iterator[tuple[str, Picture]]:
    """Each picture reframed, zoomed, or shrunk into a wide view. Harmless ones get the same."""
    rng = np.random.default_rng(seed)
    wide = [[each for each in ordinary if each.fold == fold] for fold in range(FOLDS)]
    for picture in [*hazards, *ordinary[seed % 2 :: 2]]:
        close = _zoomed(picture, rng) if rng.random() < 0.45 else None
        yield ("zoomed" if close else "reframed"), _filmed(close or _reframed(picture, rng), rng)
    for picture in hazards:
        if (rooms := wide[picture.fold]) and (picture.where[..., :2].any() or picture.is_normal):
            small = _shrunk_into(picture, rooms[rng.integers(len(rooms))], rng)
            if rng.random() < 0.7:
                yield "shrunk", _filmed(small, rng)


def _cut(picture: Picture, box: np.ndarray) -> Picture:
    where = cv2.resize(crop(picture.where, box), (GRID, GRID))
    kept = crop(picture.where, box).sum((0, 1)) / picture.where.sum((0, 1)).clip(1e-6)
    lost = picture.where.any((0, 1)) & (kept < 0.5) & (where.mean((0, 1)) < 0.3)
    present = np.where(lost, UNKNOWN, picture.present)
    return replace(picture, pixels=crop(picture.pixels, box), present=present, where=where)


def _reframed(picture: Picture, rng: np.random.Generator) -> Picture:
    sides = rng.uniform(0.7, 1, 2)
    corner = (1 - sides) * rng.random(2)
    return _cut(picture, np.concatenate([corner, corner + sides]))


def _zoomed(picture: Picture, rng: np.random.Generator) -> Picture | None:
    """As the monitor's closer look sees it: around the hazard, or around whatever glows."""
    if not (picture.is_normal or picture.where.any()):
        return None
    aim = glow(picture.pixels) if picture.is_normal else cv2.blur(picture.where.max(2), (9, 9))
    point = peak_of(aim + rng.random(aim.shape) * 0.05)
    return _cut(picture, square_around(point, picture.pixels.shape, rng.uniform(0.25, 0.5)))


def _shrunk_into(picture: Picture, room: Picture, rng: np.random.Generator) -> Picture:
    """The middle of a close view, faded into a room, a few patches wide."""
    close = _zoomed(picture, rng) or picture
    side = rng.uniform(0.12, 0.4)
    corner = (1 - side) * rng.random(2)
    box = np.concatenate([corner, corner + side])
    pixels, where = room.pixels.copy(), np.zeros_like(room.where)
    for canvas, insert in ((pixels, close.pixels), (where, close.where)):
        spot = crop(canvas, box)
        height, width = spot.shape[:2]
        fade = np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1])[..., None]
        fade = np.clip(fade * 2.5, 0, 1)
        insert = cv2.resize(insert, (width, height), interpolation=cv2.INTER_AREA)
        spot[:] = insert * fade + spot * (1 - fade)
    present = close.present.copy()
    present[1:] = np.where(present[1:] == 0, 0, UNKNOWN)  # So small, only a flame is unmistakable.
    return replace(close, pixels=pixels, present=present, where=where)


def _filmed(picture: Picture, rng: np.random.Generator) -> Picture:
    """Through a cheap camera, and at times with an area hidden, as a zone hides it."""
    flip = rng.choice([1, -1])
    where = picture.where[:, ::flip]
    light = cv2.resize(picture.pixels[:, ::flip], (224, 224), interpolation=cv2.INTER_AREA) / 255
    light = light ** rng.uniform(0.7, 1.5) * rng.uniform(0.6, 1.2) * rng.uniform(0.92, 1.08, 3)
    grey = light.mean(axis=2, keepdims=True)
    light = grey + (light - grey) * (0 if rng.random() < 0.1 else rng.uniform(0.6, 1.3))
    if rng.random() < 0.35:
        light = cv2.GaussianBlur(light, (0, 0), rng.uniform(0.4, 1.5))
    light += rng.normal(0, rng.uniform(0, 0.025), (224, 224, 1))
    corner = rng.uniform(0, 0.8, 2)
    hidden = np.concatenate([corner, np.minimum(corner + rng.uniform(0.15, 0.6, 2), 1)])
    locatable = picture.is_normal or where.any()
    if rng.random() < 0.15 and locatable and not crop(where, hidden).any():
        crop(light, hidden)[:] = 0
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))]
    _, encoded = cv2.imencode(".jpg", (light.clip(0, 1) * 255).astype(np.uint8), quality)
    return replace(picture, pixels=np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)), where=where)


def plumes(ordinary: Sequence[Picture]) -> Iterator[tuple[str, Picture]]:
    """Painted smoke in ordinary places. The real smoke in the data is from a handful of rooms."""
    rng = np.random.default_rng(0)
    down, across = np.mgrid[0:1:224j, 0:1:224j]
    for room in ordinary[::3]:
        billows, drift = _clouds(rng), _clouds(rng)
        x, y, tall, wide = rng.uniform(0.1, 0.9), rng.uniform(0.5, 1.1), *rng.uniform(0.3, 1, 2)
        risen = ((y - down) / tall).clip(0)
        aside = (across - x - rng.normal(0, 0.25) * risen + drift * 0.08) / (
            0.03 + 0.35 * wide * risen
        )
        body = np.exp(-(aside**2) - risen**4) * (risen * 8).clip(0, 1)
        density = 1 - np.exp(-body * np.exp(billows) * rng.uniform(1.5, 4))
        pixels = cv2.resize(room.pixels, (224, 224), interpolation=cv2.INTER_AREA)
        shade = rng.uniform(170, 240) if rng.random() < 0.75 else rng.uniform(25, 90)
        tint = shade * (1 + 0.12 * drift[..., None]) * rng.uniform(0.96, 1.04, 3)
        smoky = (pixels + (tint - pixels) * density[..., None]).clip(0, 255).astype(np.uint8)
        if (np.abs(smoky.astype(int) - pixels).mean(axis=2) > 30).mean() > 0.04:
            picture = harmless(smoky, room.group, "plumes")
            picture.present[HAZARDS.index("smoke")] = 1
            picture.where[..., HAZARDS.index("smoke")] = cv2.resize(density, (GRID, GRID)) > 0.6
            yield "painted", _filmed(picture, rng)


def _clouds(rng: np.random.Generator) -> np.ndarray:
    grids = (rng.normal(size=(n, n)) * 2 * n**-0.9 for n in (3, 6, 12, 24, 48))
    return np.sum(
        [cv2.resize(each, (224, 224), interpolation=cv2.INTER_CUBIC) for each in grids], 0
    )


def lenses(seed: int) -> Iterator[tuple[str, Picture]]:
    """A lens that is covered, dark or dazzled shows a haze, but no smoke."""
    rng = np.random.default_rng(seed)
    for index in range(LENSES):
        shades = rng.uniform(0, 255) * rng.uniform(0.8, 1, 3) + rng.normal(0, 8, (2, 2, 1))
        pixels = cv2.resize(shades.clip(0, 255).astype(np.uint8), (224, 224))
        picture = harmless(pixels, f"lens {index}", "lenses")
        yield "reframed", _filmed(picture, rng) if index % 2 else picture
