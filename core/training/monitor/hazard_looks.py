"""Running the hazard pictures through the picture encoder, once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from core.models.catalogue import DINO
from core.models.pictures import PictureEncoder
from core.models.runtime import Runtime
from core.training.cache import cached
from core.training.monitor.hazard_pictures import (
    Picture,
    hazard_frames,
    hazard_pictures,
    ordinary_pictures,
    picture_files,
)
from core.training.monitor.hazard_views import lenses, plumes, views
from core.training.progress import CONSOLE

PASSES = 3
Shown = list[tuple[str, Picture]]  # Each with the name of its view.


@dataclass(frozen=True)
class Look:
    tokens: np.ndarray
    present: np.ndarray  # Per hazard: 1, 0 or unknown.
    boxed: np.ndarray  # (patches, hazards): how much of each patch lies in a box.
    fold: int
    source: str
    view: str


def training_looks(runtime: Runtime, data: Path) -> list[Look]:
    """Each training picture as it is, and in several passes of other views."""
    encoder = PictureEncoder(runtime)

    @cache
    def pictures() -> tuple[list[Picture], list[Picture]]:
        return list(hazard_pictures(data, "train")), list(ordinary_pictures(data, "train"))

    def photos(seed: int | None) -> Shown:
        hazards, ordinary = pictures()
        if seed is None:
            return [("plain", picture) for picture in hazards + ordinary]
        return [*views(hazards, ordinary, seed), *lenses(seed)]

    def frames() -> Shown:
        plain = list(hazard_frames(data, "train"))
        return [("plain", each) for each in plain] + [
            view for seed in range(2 * PASSES) for view in views(plain, [], seed)
        ]

    def look(shown: Callable[[], Shown]) -> list[Look]:
        return [
            Look(
                encoder.tokens(picture.pixels).astype(np.float16),
                picture.present,
                cv2.resize(picture.where, (16, 16), interpolation=cv2.INTER_AREA).reshape(256, -1),
                picture.fold,
                picture.source,
                view,
            )
            for view, picture in track(shown(), "Looking at hazards", console=CONSOLE)
        ]

    files = picture_files(data, "train")
    sets: dict[object, Callable[[], Shown]] = {
        seed: partial(photos, seed) for seed in (None, *range(PASSES))
    }
    sets |= {"frames": frames, "plumes": lambda: list(plumes(pictures()[1]))}
    return [
        each
        for name, shown in sets.items()
        for each in cached(runtime.settings, (DINO, "hazards", name), files, partial(look, shown))
    ]
