"""`hearsight evaluate monitor`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from core.engine import Engine
from core.errors import InputError
from core.training.monitor import alerts, perception
from core.training.monitor.train import PARTS
from core.training.report import Report


def evaluate(
    engine: Engine, data: Path, presets: Sequence[str] = ("standard",), parts: Sequence[str] = ()
) -> Report:
    """The named parts, or else every part that `data` has the folders for, on the test splits."""
    given = engine, data
    every: dict[str, tuple[Sequence[str], Callable[[], Report]]] = {
        "detection": (["objects"], lambda: {"Detection": perception.detection(*given, presets)}),
        "tracking": (["videos"], lambda: {"Tracking people": perception.tracking(*given, presets)}),
        "tags": (["sounds"], lambda: {"Sound tags": perception.sound_tags(*given, presets)}),
        "hazards": (["hazards"], lambda: alerts.hazard_pictures(*given)),
        "alerts": (["videos"], lambda: alerts.video_alerts(*given)),
        "anomalies": (["videos"], lambda: alerts.anomalies(*given)),
        "machines": (["machines"], lambda: alerts.machines(*given)),
        "fusion": (PARTS["fusion"], lambda: alerts.fusion(*given)),
    }
    possible = [part for part in every if all((data / name).is_dir() for name in every[part][0])]
    if not possible or set(parts) - set(possible):
        needs = "; ".join(f"{part} needs {', '.join(names)}" for part, (names, _) in every.items())
        raise InputError(f"{data} lacks the folders for that. Of the parts, {needs}.")
    return {title: rows for part in parts or possible for title, rows in every[part][1]().items()}
