"""The places that a user has taught, one file each under `HEARSIGHT_HOME/scenes`."""

import hashlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from core.errors import HearsightError, InputError, ModelError
from core.models.checkpoint import read_checkpoint, write_checkpoint
from core.records import Record

_LONGEST_NAME = 60
Examples = dict[str, np.ndarray]  # Per sense, the default recipe's features: (examples, features).


@dataclass(frozen=True)
class TaughtScene(Record):
    name: str
    pictures: int
    sounds: int


def clean_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise InputError(f"Give the place a name of 1 to {_LONGEST_NAME} printable characters.")
    return name


class TaughtScenes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self) -> tuple[dict[str, Examples], list[str]]:
        """Each place's examples, and a notice for each file that could not be read."""
        places, notices = {}, []
        for file in self._folder.glob("*.safetensors"):
            try:
                examples, notes = read_checkpoint(file)
                places[notes["name"]] = examples
            except ModelError as error:
                notices.append(f"A taught place was left out: {error}")
        return dict(sorted(places.items())), notices

    def listed(self) -> tuple[TaughtScene, ...]:
        return tuple(_summary(name, examples) for name, examples in self.read()[0].items())

    def add(self, name: str, examples: Examples, *, models: tuple[str, ...]) -> TaughtScene:
        """Teaching a name again adds to its examples."""
        with self._changing():
            file = self._file(name)
            held, notes = read_checkpoint(file) if file.exists() else ({}, {"name": name})
            for sense, rows in examples.items():
                held[sense] = np.unique(np.vstack([held.get(sense, rows), rows]), axis=0)
            write_checkpoint(file, held, name=notes["name"], models=models)
        return _summary(notes["name"], held)

    def remove(self, name: str) -> None:
        with self._changing():
            if not self._file(name).exists():
                raise InputError(f"No place called \u201c{name}\u201d has been taught.")
            self._file(name).unlink()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / ".lock"):
                yield
        except OSError as error:
            raise HearsightError(
                f"{self._folder} cannot be written to ({error.strerror}). Nothing was changed."
            ) from error

    def _file(self, name: str) -> Path:
        """Named by a digest, so that a name is never read as a path."""
        digest = hashlib.sha256(name.casefold().encode()).hexdigest()[:24]
        return self._folder / f"{digest}.safetensors"


def _summary(name: str, examples: Examples) -> TaughtScene:
    return TaughtScene(name, len(examples.get("image", ())), len(examples.get("audio", ())))
