"""Labelled pictures for the hazard heads."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from core.features.pictures import crop
from core.media.pictures import VideoTrack, read_photo
from core.taxonomy import HAZARDS
from core.training.clips import fold_of, read_manifest
from core.training.labels import HAZARD_OF_LABEL, NOT_ORDINARY

UNKNOWN = -1
GRID = 64


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    present: np.ndarray  # Per hazard: 1, 0 or UNKNOWN.
    where: np.ndarray  # (GRID, GRID, hazards): 1 inside a box.
    group: str
    source: str

    @property
    def fold(self) -> int:
        return fold_of(self.group)

    @property
    def is_normal(self) -> bool:
        return not self.present.any()


def picture_files(data: Path, split: str) -> list[Path]:
    folders = [data / name for name in ("hazards", "scenes", "videos") if (data / name).is_dir()]
    return [path for folder in folders for path in read_manifest(folder, split).path]


def hazard_pictures(data: Path, split: str) -> Iterator[Picture]:
    for row in read_manifest(data / "hazards", split).itertuples():
        picture = harmless(read_photo(row.path, longest=768), row.group, row.source)
        if hazard := HAZARD_OF_LABEL.get(row.label):
            if hazard == "fire":  # Its smoke is often left without a box.
                picture.present[HAZARDS.index("smoke")] = UNKNOWN
            picture.present[HAZARDS.index(hazard)] = 1
        for box in json.loads(getattr(row, "boxes", "") or "[]"):
            index = HAZARDS.index(HAZARD_OF_LABEL.get(box["label"], hazard))
            crop(picture.where, np.array(box["xyxy"]))[..., index] = picture.present[index] = 1
        yield picture


def hazard_frames(data: Path, split: str) -> Iterator[Picture]:
    """Frames of the videos that show a hazard throughout. Photos seldom show one this small."""
    if not (data / "videos").is_dir():
        return
    videos = read_manifest(data / "videos", split)
    for row in videos.query("task == 'hazard' and not note.str.contains('ignition')").itertuples():
        boxes = pd.read_csv(data / "videos" / row.ground_truth).boxes if row.ground_truth else None
        index = HAZARDS.index(HAZARD_OF_LABEL[row.label])
        for frame in VideoTrack(row.path, every_s=2 if boxes is None else 0.7, longest=768):
            picture = harmless(frame.pixels, row.group, "hazard videos")
            picture.present[:2] = UNKNOWN if index < 2 else 0
            picture.present[index] = 1
            size = np.tile([int(row.width), int(row.height)], 2)
            number = round(frame.time_s * float(row.fps))
            for box in () if boxes is None else json.loads(boxes.get(number, "[]")):
                crop(picture.where, np.array(box) / size)[..., index] = 1
            yield picture


def ordinary_pictures(data: Path, split: str) -> Iterator[Picture]:
    """Every photo of a scene, and frames of every video that shows no hazard."""
    if (data / "scenes").is_dir():
        for row in read_manifest(data / "scenes", split).query("modality != 'audio'").itertuples():
            yield harmless(read_photo(row.path, longest=768), row.group, "scenes")
    if (data / "videos").is_dir():
        for row in read_manifest(data / "videos", split).itertuples():
            if row.label not in NOT_ORDINARY:
                for frame in VideoTrack(row.path, every_s=2.5, longest=768):
                    yield harmless(frame.pixels, row.group, "videos")


def harmless(pixels: np.ndarray, group: str, source: str) -> Picture:
    where = np.zeros((GRID, GRID, len(HAZARDS)), np.float32)
    return Picture(pixels, np.zeros(len(HAZARDS), np.int8), where, group, source)
