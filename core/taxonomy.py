"""What labels mean, as `taxonomy.toml` states it."""

import tomllib
from importlib import resources

_TABLES = tomllib.loads((resources.files("core") / "taxonomy.toml").read_text("utf-8"))


def _inverted(table: dict[str, list[str]]) -> dict[str, str]:
    return {label: name for name, labels in table.items() for label in labels}


VOICE_CLASSES: dict[str, str] = _inverted(_TABLES["voices"])
VIOLENT_SOUNDS: dict[str, str] = _TABLES["violent"]
VOCAL_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["vocal"])
AMBIGUOUS_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["ambiguous"])
UNSPECIFIC_SOUNDS: frozenset[str] = frozenset(_TABLES["tags"]["unspecific"])
QUIET_SOUNDS: frozenset[str] = frozenset(_TABLES["tags"]["quiet"])
OVERLAPPING_TAGS: list[list[str]] = _TABLES["tags"]["overlapping"]
SAME_TAG: dict[str, str] = _TABLES["tags"]["same"]
PLACE_OF_SOUND: dict[str, str] = _inverted(_TABLES["places"])
