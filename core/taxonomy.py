"""What labels mean, as `taxonomy.toml` states it."""

import tomllib
from importlib import resources

_TABLES = tomllib.loads((resources.files("core") / "taxonomy.toml").read_text("utf-8"))

VOICE_CLASSES: dict[str, str] = {
    label: name for name, labels in _TABLES["voices"].items() for label in labels
}
VIOLENT_SOUNDS: dict[str, str] = _TABLES["violent"]
VOCAL_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["vocal"])
AMBIGUOUS_SOUNDS: frozenset[str] = frozenset(_TABLES["sounds"]["ambiguous"])
