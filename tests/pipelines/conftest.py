"""A photo, and small data folders as a user might have them."""

import shutil

import pandas as pd
import pytest
from PIL import Image
from skimage import data as pictures

from core.training.clips import listed_clips


@pytest.fixture(scope="session")
def sirens(data, tmp_path_factory):
    """To this user, sirens are violent."""
    folder = tmp_path_factory.mktemp("sirens")
    for name, label in [("violent", "siren"), ("non_violent", "water_flowing")]:
        (folder / name).mkdir()
        for clip in listed_clips(data, "sounds", "train", f"label == '{label}'")[:14]:
            shutil.copy(clip.path, folder / name)
    return folder


@pytest.fixture(scope="session")
def places(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("places")
    for name, label in [("shore", "beach"), ("galley", "kitchen"), ("bureau", "office")]:
        (folder / name).mkdir()
        for modality, count in (("image", 14), ("audio", 8)):
            where = f"label == '{label}' and modality == '{modality}'"
            for clip in listed_clips(data, "scenes", "train", where)[:count]:
                shutil.copy(clip.path, folder / name)
    return folder


@pytest.fixture(scope="session")
def workshop(data, tmp_path_factory):
    """A few rows of each manifest that the monitor trains on."""
    folder = tmp_path_factory.mktemp("workshop")
    chosen = {
        "hazards": ("source != 'cctv-fire8'", 5),
        "scenes": ("modality == 'image' and label in ['kitchen', 'office']", 5),
        "sounds": ("label in ['crackling_fire', 'frying_pan', 'siren']", 8),
        "videos": ("task == 'av' and label in ['fight', 'impact']", 4),
    }
    for name, (where, count) in chosen.items():
        rows = pd.read_csv(data / name / "manifest.csv").query(where).sample(frac=1, random_state=0)
        rank = rows.groupby(["label", "split"]).cumcount()
        rows = rows[rank < rows.split.map({"train": count, "test": 1})]
        (folder / name).mkdir()
        files = [data / name / file for file in rows.file]
        rows.assign(file=files).to_csv(folder / name / "manifest.csv", index=False)
    return folder


@pytest.fixture
def cup(tmp_path):
    Image.fromarray(pictures.coffee()).save(tmp_path / "cup.png")
    return tmp_path / "cup.png"
