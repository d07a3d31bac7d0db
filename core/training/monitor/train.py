"""`hearsight train monitor`."""

from collections.abc import Sequence
from pathlib import Path

from core.engine import Engine
from core.errors import InputError
from core.settings import Settings
from core.training.monitor.fusion import train_fusion
from core.training.monitor.hazards import train_hazards
from core.training.monitor.tags import train_tags
from core.training.sound.train import train_detector

# In the order of training, since the fusion reads the tags; and the folders that each needs.
PARTS = {
    "events": ("sounds",),
    "tags": ("sounds",),
    "hazards": ("hazards",),
    "fusion": ("sounds", "scenes", "hazards", "videos"),
}


def train(settings: Settings, data: Path, out: Path, parts: Sequence[str] = ()) -> None:
    """Write the named parts to `out/monitor`, or else all that `data` has the folders for."""
    possible = [part for part in PARTS if all((data / name).is_dir() for name in PARTS[part])]
    if not possible or set(parts) - set(possible):
        needs = "; ".join(f"{part} needs {', '.join(names)}" for part, names in PARTS.items())
        raise InputError(f"{data} lacks the folders for that. Of the parts, {needs}.")
    out.mkdir(parents=True, exist_ok=True)
    engine = Engine(settings.model_copy(update={"checkpoints": out}))
    steps = {
        "events": train_detector,
        "tags": train_tags,
        "hazards": train_hazards,
        "fusion": train_fusion,
    }
    for part in possible:
        if part in (parts or possible):
            steps[part](engine, data, out)
