"""A profile: what is normal in one place or for one machine."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Self, get_args

import numpy as np

from core.errors import InputError
from core.models.shelf import Item, Shelf
from core.monitor.anomaly.normal import NormalPicture, NormalSound
from core.records import Record, clock


@dataclass(frozen=True)
class Profile(Record):
    name: str
    picture_s: float  # How much of each sense it was learned from.
    sound_s: float
    expected: tuple[str, ...]  # Labels that the normal recordings raised, and that are no alarm.
    notices: tuple[str, ...]
    picture: NormalPicture | None = field(repr=False, compare=False)
    sound: NormalSound | None = field(repr=False, compare=False)
    shelf: Shelf = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.name}: {clock(self.picture_s)} of picture, {clock(self.sound_s)} of sound"

    def save(self, name: str, *, overwrite: bool = False) -> Self:
        """Keep it, so that `monitor(..., normal=name)` finds it."""
        named = replace(self, name=self.shelf.clean(name))
        notes = named.to_dict()
        arrays = dict([*_arrays("picture", self.picture), *_arrays("sound", self.sound)])
        with self.shelf.changing():
            if not overwrite:
                refuse_taken(self.shelf, name)
            self.shelf.write(notes.pop("name"), arrays, **notes)
        return named

    @classmethod
    def stored(cls, item: Item, shelf: Shelf) -> Self:
        arrays, notes = item
        notes.update({key: tuple(notes[key]) for key in ("expected", "notices")})
        return cls(
            **notes,
            picture=_rebuilt("picture", NormalPicture, arrays),
            sound=_rebuilt("sound", NormalSound, arrays),
            shelf=shelf,
        )


def refuse_taken(shelf: Shelf, name: str) -> None:
    if name in shelf:
        raise InputError(
            f"There is a profile called \u201c{name}\u201d. Remove it first, or use another name."
        )


def _arrays(path: str, part: Any) -> Iterator[tuple[str, np.ndarray]]:
    if is_dataclass(part):
        for name, value in vars(part).items():
            yield from _arrays(f"{path}.{name}", value)
    elif part is not None:
        yield path, part


def _rebuilt(path: str, kind: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not any(name.startswith(f"{path}.") for name in arrays):
        return arrays.get(path)
    kind = next(iter(get_args(kind)), kind)  # Without its `| None`.
    return kind(*(_rebuilt(f"{path}.{each.name}", each.type, arrays) for each in fields(kind)))
