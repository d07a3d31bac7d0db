"""What labels mean, as `taxonomy.toml` states it."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

_TABLES = tomllib.loads((resources.files("core") / "taxonomy.toml").read_text("utf-8"))
MODES = ("room", "industrial")


@dataclass(frozen=True)
class Rule:
    label: str
    reason: str
    severity: str = "info"
    modes: Sequence[str] = MODES
    signal: str | None = None
    tags: Sequence[str] = ()
    threshold: float = 0.5
    confirm_s: float = 0.5
    gap_s: float = 10
    cause: str | None = None


@dataclass(frozen=True)
class Cause:
    tags: Sequence[str]
    pictures: Sequence[str] = ()
    clips: Sequence[str] = ()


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
HAZARDS: tuple[str, ...] = tuple(_TABLES["hazards"])
HAZARD_OF_LABEL: dict[str, str] = _inverted(_TABLES["hazards"])
NOT_ORDINARY: frozenset[str] = frozenset(_TABLES["videos"]["not_ordinary"])
MOVING_CLIPS: frozenset[str] = frozenset(_TABLES["videos"]["moving"])
EVERYDAY_SOUNDS: frozenset[str] = frozenset(_TABLES["tags"]["everyday"])
RULES = {name: Rule(**values) for name, values in _TABLES["rules"].items()}
CAUSES = {name: Cause(**values) for name, values in _TABLES["causes"].items()}
