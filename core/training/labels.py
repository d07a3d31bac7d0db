"""What the labels of data sets mean, as `labels.toml` states it."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

_TABLES = tomllib.loads((resources.files("core.training") / "labels.toml").read_text("utf-8"))


@dataclass(frozen=True)
class Cause:
    tags: Sequence[str]
    pictures: Sequence[str] = ()
    clips: Sequence[str] = ()


def _inverted(table: dict[str, list[str]]) -> dict[str, str]:
    return {label: name for name, labels in table.items() for label in labels}


VOICE_CLASSES = _inverted(_TABLES["voices"])
AMBIGUOUS_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["ambiguous"])
UNSPECIFIC_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["unspecific"])
QUIET_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["quiet"])
OVERLAPPING_TAGS: list[list[str]] = _TABLES["tags"]["overlapping"]
SAME_TAG: dict[str, str] = _TABLES["same"]
PLACE_OF_SOUND = _inverted(_TABLES["places"])
HAZARD_OF_LABEL = _inverted(_TABLES["hazards"])
NOT_ORDINARY: frozenset[str] = frozenset(_TABLES["videos"]["not_ordinary"])
MOVING_CLIPS: frozenset[str] = frozenset(_TABLES["videos"]["moving"])
CAUSES = {name: Cause(**values) for name, values in _TABLES["causes"].items()}
