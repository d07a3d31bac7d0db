"""The file format of what we train and what users teach: arrays and notes, without pickle."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from scipy.special import softmax

from core.errors import HearsightError, InputError, ModelError

FORMAT = 1
_LONGEST_NAME = 60
StoredItem = tuple[
    dict[str, np.ndarray], dict[str, Any]
]  # Arrays, and notes that include the `name`.


def write_checkpoint(path: Path, arrays: Mapping[str, np.ndarray], **notes: Any) -> None:
    """Replace the file in one step, so that a crash leaves the old one whole."""
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(save(contiguous, {"hearsight": json.dumps({"format": FORMAT, **notes})}))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_notes(path: Path) -> dict[str, Any]:
    return read_checkpoint(path, with_arrays=False)[1]


def read_checkpoint(path: Path, *, with_arrays: bool = True) -> StoredItem:
    try:
        with safe_open(path, "numpy") as file:
            notes = json.loads((file.metadata() or {})["hearsight"])
            arrays = {name: file.get_tensor(name) for name in (file.keys() if with_arrays else ())}
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path} is missing or damaged. Restore it, or train it again.") from error
    if notes.pop("format") > FORMAT:
        raise ModelError(f"{path} was written by a newer Hearsight. Upgrade to use it.")
    return arrays, notes


@dataclass(frozen=True)
class Head:
    """A small network over an embedding. It is too small to gain from the runtime."""

    labels: tuple[str, ...]
    centre: np.ndarray
    scale: np.ndarray
    layers: tuple[tuple[np.ndarray, np.ndarray], ...]  # Weights (inputs, outputs), and biases.

    def logits(self, features: np.ndarray) -> np.ndarray:
        states = (features - self.centre) / self.scale
        for weights, bias in self.layers[:-1]:
            states = np.maximum(states @ weights + bias, 0)
        weights, bias = self.layers[-1]
        return states @ weights + bias

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(rows, features) to (rows, labels)."""
        return softmax(self.logits(features), axis=-1)

    def save(self, path: Path) -> None:
        arrays = {"centre": self.centre, "scale": self.scale}
        for index, (weights, bias) in enumerate(self.layers):
            arrays |= {f"weights.{index}": weights.astype(np.float16), f"bias.{index}": bias}
        write_checkpoint(path, arrays, labels=self.labels, depth=len(self.layers))

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, notes = read_checkpoint(path)
        layers = tuple(
            (arrays[f"weights.{index}"].astype(np.float32), arrays[f"bias.{index}"])
            for index in range(notes["depth"])
        )
        return cls(tuple(notes["labels"]), arrays["centre"], arrays["scale"], layers)


@dataclass(frozen=True)
class Forest:
    """A random forest as plain arrays, which open under any version of scikit-learn."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2); a leaf is its own child.
    positive: np.ndarray  # The share of the positive class in each node.

    def probability(self, features: np.ndarray) -> float:
        nodes = self.roots
        while True:
            right = features[self.feature[nodes]] > self.threshold[nodes]
            nodes, previous = self.children[nodes, right.astype(int)], nodes
            if (nodes == previous).all():
                return float(self.positive[nodes].mean(dtype=float))

    def save(self, path: Path) -> None:
        write_checkpoint(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_checkpoint(path)[0])


class NamedStore:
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

    def everything(self) -> tuple[list[StoredItem], list[str]]:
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

    def refuse_taken(self, name: str) -> None:
        if name in self:
            raise InputError(
                f"There is a {self._noun} called \u201c{name}\u201d. "
                "Remove it first, or use another name."
            )

    def read(self, name: str) -> StoredItem:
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
