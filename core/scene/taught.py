"""The places that a user has taught, one file each under `HEARSIGHT_HOME/scenes`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.models.shelf import Shelf
from core.records import Record

Examples = dict[str, np.ndarray]  # Per sense, the default recipe's features: (examples, features).


@dataclass(frozen=True)
class TaughtScene(Record):
    name: str
    pictures: int
    sounds: int


class TaughtScenes(Shelf):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "place")

    def examples(self) -> tuple[dict[str, Examples], list[str]]:
        """Each place's examples, and a notice for each file that could not be read."""
        items, notices = self.everything()
        return {notes["name"]: examples for examples, notes in items}, notices

    def listed(self) -> tuple[TaughtScene, ...]:
        return tuple(_summary(name, examples) for name, examples in self.examples()[0].items())

    def add(self, name: str, examples: Examples, *, models: tuple[str, ...]) -> TaughtScene:
        """Teaching a name again adds to its examples."""
        with self.changing():
            held, notes = self.read(name) if name in self else ({}, {"name": self.clean(name)})
            for sense, rows in examples.items():
                held[sense] = np.unique(np.vstack([held.get(sense, rows), rows]), axis=0)
            self.write(notes["name"], held, models=models)
        return _summary(notes["name"], held)


def _summary(name: str, examples: Examples) -> TaughtScene:
    return TaughtScene(name, len(examples.get("image", ())), len(examples.get("audio", ())))
