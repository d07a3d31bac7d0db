"""The file format of everything that we train: named arrays and notes, without pickle."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from core.errors import ModelError

FORMAT = 1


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


def read_checkpoint(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(path, "numpy") as file:
            notes = json.loads((file.metadata() or {})["hearsight"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path} is missing or damaged. Restore it, or train it again.") from error
    if notes.pop("format") > FORMAT:
        raise ModelError(f"{path} was written by a newer Hearsight. Upgrade to use it.")
    return arrays, notes
