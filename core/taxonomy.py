"""What labels mean, as `taxonomy.toml` states it."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

_TABLES = tomllib.loads((resources.files("core") / "taxonomy.toml").read_text("utf-8"))
MODES = ("room", "industrial")


@dataclass(frozen=True)
class Rule:
    """What some signals mean. `taxonomy.toml` explains each field."""

    label: str
    reason: str
    sense: str
    signals: Sequence[str]
    severity: str = "info"
    modes: Sequence[str] = MODES
    cameras_only: bool = False
    threshold: float = 0.5
    calibrated: bool = False
    confirm_s: float = 0
    unbroken: bool = False
    gap_s: float = 10
    unless: Sequence[str] = ()
    needs: str | None = None
    cause: str | None = None
    anomaly: bool = False
    never_normal: bool = False


HAZARDS: tuple[str, ...] = tuple(_TABLES["hazards"])
EMERGENCIES: tuple[str, ...] = tuple(_TABLES["emergencies"])
SENSITIVITIES: dict[str, float] = _TABLES["sensitivities"]
AUDIOSET: dict[str, list[str]] = _TABLES["audioset"]
RULES = {
    name: Rule(**{"label": name, "signals": [name], "sense": sense} | values)
    for sense, rules in _TABLES["rules"].items()
    for name, values in rules.items()
}
