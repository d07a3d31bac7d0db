"""A folder of things that the user has taught, each in a file of its own, under a name."""

import hashlib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from core.errors import HearsightError, InputError, ModelError
from core.models.checkpoint import read_checkpoint, write_checkpoint

_LONGEST_NAME = 60
Item = tuple[dict[str, np.ndarray], dict[str, Any]]  # Arrays, and notes that include the `name`.


class Shelf:
    def __init__(self, folder: Path, noun: str) -> None:
        self._folder = folder
        self._noun = noun

    def clean(self, name: str) -> str:
        name = " ".join(unicodedata.normalize("NFC", name).split())
        if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
            raise InputError(
                f"Give the {self._noun} a name of 1 to {_LONGEST_NAME} printable characters."
            )
        return name

    def everything(self) -> tuple[list[Item], list[str]]:
        """By name, and with a notice for each file that could not be read."""
        items, notices = [], []
        for file in self._folder.glob("[!.]*.safetensors"):
            try:
                items.append(read_checkpoint(file))
            except ModelError as error:
                notices.append(f"A {self._noun} was left out: {error}")
        return sorted(items, key=lambda item: item[1]["name"]), notices

    def __contains__(self, name: str) -> bool:
        return self._file(name).exists()

    def read(self, name: str) -> Item:
        return read_checkpoint(self._existing(name))

    def write(self, name: str, arrays: Mapping[str, np.ndarray], **notes: Any) -> None:
        """Call it while `changing`."""
        write_checkpoint(self._file(name), arrays, name=self.clean(name), **notes)

    def remove(self, name: str) -> None:
        with self.changing():
            self._existing(name).unlink()

    @contextmanager
    def changing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / ".lock"):
                yield
        except OSError as error:
            raise HearsightError(
                f"{self._folder} cannot be written to ({error.strerror}). Nothing was changed."
            ) from error

    def _existing(self, name: str) -> Path:
        if name not in self:
            raise InputError(f"No {self._noun} called \u201c{name}\u201d has been taught.")
        return self._file(name)

    def _file(self, name: str) -> Path:
        """Named by a digest, so that a name is never read as a path."""
        digest = hashlib.sha256(self.clean(name).casefold().encode()).hexdigest()[:24]
        return self._folder / f"{digest}.safetensors"
