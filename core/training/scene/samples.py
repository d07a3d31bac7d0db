"""The labelled photos and sounds of places, as a recipe's features: clean, varied and ruined."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from rich.progress import track

from core.errors import InputError
from core.media.pictures import read_photo
from core.media.recording import contents_of
from core.media.stream import RATE, Frame, Sound
from core.scene.features import LONGEST_SIDE, FeatureStream, Recipe, SceneFeatures
from core.scene.model import RUINED
from core.settings import Settings
from core.training.cache import cached
from core.training.clips import class_folder, listed_clips, read_manifest
from core.training.degrade import add_background, change_speed, coloured_noise, degrade
from core.training.labels import PLACE_OF_SOUND
from core.training.mixing import load
from core.training.progress import CONSOLE
from core.training.spoil import RUINS, ruin, vary

CLEAN, VARIED = "clean", "varied"
_COLUMNS = ["path", "sense", "label", "group"]


@dataclass(frozen=True)
class Sample:
    """One photo or sound clip in one condition."""

    sense: str
    label: str
    group: str
    condition: str
    duration_s: float
    moments: tuple[SceneFeatures, ...]

    @property
    def ruined(self) -> bool:
        return self.condition not in (CLEAN, VARIED)

    @property
    def rows(self) -> list[np.ndarray]:
        return [moment.features for moment in self.moments if moment.features is not None]


def scene_files(data: Path, split: str) -> pd.DataFrame:
    """From `data/scenes/manifest.csv`, or else from a folder per place in `data`."""
    for folder in (data / "scenes", data):
        if (folder / "manifest.csv").exists():
            files = read_manifest(folder, split)
            break
    else:
        places = [folder for folder in sorted(data.glob("[!.]*")) if folder.is_dir()]
        if len(places) < 3:
            raise InputError(
                f"{data} needs `scenes/manifest.csv`, or a folder of photos and sounds for each of "
                "at least three places. docs/training.md describes both."
            )
        files = pd.concat([class_folder(place, split) for place in places], ignore_index=True)
    files = files.assign(sense=["image" if contents_of(p).photo else "audio" for p in files.path])
    if files.groupby("sense").label.nunique().reindex(["image", "audio"], fill_value=0).min() < 3:
        raise InputError(f"{data} needs photos of at least three places, and sounds of three.")
    return files


def samples_of(settings: Settings, recipe: Recipe, data: Path, split: str) -> list[Sample]:
    files = scene_files(data, split)
    photos, sounds = (files[files.sense == sense] for sense in ("image", "audio"))
    if split == "test":
        plan = [(photos, CLEAN), (sounds, CLEAN), (sounds, "noisy"), (sounds, "silent")]
        plan += [(photos[index::3], how) for index, how in enumerate(RUINS)]
    else:
        plan = [(photos, CLEAN), (photos, VARIED), (sounds, CLEAN), *[(sounds, VARIED)] * 3]
        plan += [(photos[index::12], how) for index, how in enumerate(RUINS)]
        plan += [(sounds[::2], "noisy"), (sounds[::12], "silent"), (_talk_and_music(data), VARIED)]

    samples = _describe(settings, recipe, plan, files, seed=int(split == "test"))
    if split == "train" and len(borrowed := _typical_sounds(data)):
        samples += _describe(settings, recipe, [(borrowed, CLEAN)], borrowed, seed=2)
    return samples


def _describe(
    settings: Settings,
    recipe: Recipe,
    plan: list[tuple[pd.DataFrame, str]],
    files: pd.DataFrame,
    seed: int,
) -> list[Sample]:
    def compute() -> list[Sample]:
        rng = np.random.default_rng(seed)
        jobs = [(row, condition) for rows, condition in plan for row in rows.itertuples()]
        return [
            _sample(recipe, row.path, row.sense, row.label, row.group, condition, rng)
            for row, condition in track(jobs, f"Describing, {recipe.name} recipe", console=CONSOLE)
        ]

    key = recipe.models, [(list(rows.label), list(rows.group), how) for rows, how in plan]
    return cached(settings, key, files.path, compute)


def _typical_sounds(data: Path) -> pd.DataFrame:
    """Clips of `sounds`, less every Freesound recording that either split of the scenes holds."""
    credits = data / "scenes" / "audio_credits.csv"
    if not credits.exists():
        return pd.DataFrame()
    taken = set(re.findall(r"\d{3,}", credits.read_text("utf-8")))
    rows = [
        (clip.path, "audio", PLACE_OF_SOUND[clip.label], clip.group)
        for clip in listed_clips(data, "sounds", "train")
        if clip.label in PLACE_OF_SOUND and clip.group not in taken
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _talk_and_music(data: Path) -> pd.DataFrame:
    """Close speech and music say nothing about the place, and real videos are full of both."""
    clips = listed_clips(data, "voices", "train", "source == 'librispeech'")
    clips += listed_clips(data, "voices", "train")[::40]
    clips += listed_clips(data, "effects", "train", "label.str.startswith('music')")
    rows = [(clip.path, "audio", RUINED, clip.group) for clip in clips]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _sample(
    recipe: Recipe,
    path: Path,
    sense: str,
    label: str,
    group: str,
    how: str,
    rng: np.random.Generator,
) -> Sample:
    stream = FeatureStream(recipe)
    if sense == "image":
        pixels = read_photo(path, longest=LONGEST_SIDE)
        if how != CLEAN:
            pixels = vary(pixels, rng) if how == VARIED else ruin(pixels, how, rng)
        stream.feed(Frame(0, pixels))
        return Sample(sense, label, group, how, 0, tuple(stream.finish()))
    samples = load(path)
    if how == VARIED:
        samples = degrade(change_speed(samples, rng)[: 10 * RATE], coloured_noise(RATE, rng), rng)
    elif how == "noisy":
        samples = add_background(samples, coloured_noise(len(samples), rng), rng.uniform(-35, -15))
    elif how == "silent":
        samples = np.zeros_like(samples)
    stream.feed(Sound(0, samples.astype(np.float32)))
    return Sample(sense, label, group, how, len(samples) / RATE, tuple(stream.finish()))
