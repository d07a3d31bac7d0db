"""Labelled sound clips, from manifests or from a folder per class."""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from core.errors import InputError

FOLDS = 4


@dataclass(frozen=True)
class Clip:
    path: Path
    label: str
    group: str  # Clips that share a speaker or a recording stay on one side of every split.
    source: str
    collection: str
    transcript: str = ""

    @property
    def fold(self) -> int:
        return fold_of(self.group)


def fold_of(group: str) -> int:
    return zlib.crc32(group.encode()) % FOLDS


def read_table(file: Path) -> pd.DataFrame:
    """CSV as spreadsheets save it: with a byte order mark or not, by commas or semicolons."""
    try:
        table = pd.read_csv(
            file, sep=None, engine="python", encoding="utf-8-sig", keep_default_na=False, dtype=str
        )
    except UnicodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as \u201cCSV UTF-8\u201d.") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"{file} is not a table: {error}") from error
    return table.rename(columns=lambda name: name.strip().lower()).fillna("").map(str.strip)


def read_manifest(folder: Path, split: str) -> pd.DataFrame:
    """One split's rows, with each file's `path`."""
    file = folder / "manifest.csv"
    if not file.exists():
        raise InputError(f"{file} does not exist. docs/training.md describes the data folder.")
    table = read_table(file)
    if missing := {"file", "label", "group", "source", "split"} - set(table):
        raise InputError(f"{file} lacks these columns: {', '.join(sorted(missing))}.")
    table = table[table.split.str.lower() == split].reset_index(drop=True)
    return table.assign(path=[folder / name.replace("\\", "/") for name in table.file])


def listed_clips(data: Path, collection: str, split: str, where: str = "file != ''") -> list[Clip]:
    """The clips of `data/collection` that match `where`; none if there is no such folder."""
    if not (data / collection).is_dir():
        return []
    return [
        Clip(row.path, row.label, row.group, row.source, collection, getattr(row, "transcript", ""))
        for row in read_manifest(data / collection, split).query(where).itertuples()
    ]


def class_folder(folder: Path, split: str) -> pd.DataFrame:
    """A manifest of one class. A subfolder is one group; every fifth group is for testing."""
    files = [
        file.relative_to(folder)
        for file in sorted(folder.rglob("[!.]*"))
        if file.is_file() and file.name.lower() not in ("thumbs.db", "desktop.ini")
    ]
    # Shuffled within each file type, so that photos and sounds both reach both splits.
    groups = sorted(
        {file.parts[0] for file in files},
        key=lambda name: (Path(name).suffix.lower(), zlib.crc32(name.encode())),
    )
    if len(groups) < 10:
        raise InputError(
            f"{folder} holds {len(groups)} recordings or subfolders. Each class needs at least 10."
        )
    tested = set(groups[::5])
    rows = [
        (folder / file, folder.name, f"{folder.name}/{file.parts[0]}", "own")
        for file in files
        if (file.parts[0] in tested) == (split == "test")
    ]
    return pd.DataFrame(rows, columns=["path", "label", "group", "source"])
