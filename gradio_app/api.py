"""The three named endpoints. Each returns what the command line prints with `--json`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from gradio import FileData

from core import HearsightError
from core.records import Record


def violence(
    file: FileData,
    request: gr.Request,
    threshold: float | None = None,
    sensitivity: str | None = None,
) -> dict:
    """Check a recording for threats, screams, aggressive shouting and violent sounds.

    Args:
        file: An audio or video file.
        threshold: The probability from which it is flagged.
        sensitivity: `low`, `normal` or `high`, where no threshold is given.
    """
    return _answer(
        request.state.engine.check_violence, file, threshold=threshold, sensitivity=sensitivity
    )


def scene(file: FileData, request: gr.Request, sound: FileData | None = None) -> dict:
    """Say where a video, a photo or a sound was recorded.

    Args:
        file: A video, a photo or a sound.
        sound: A sound to judge together with a photo.
    """
    return _answer(request.state.engine.classify_scene, file, *filter(None, [sound]))


def monitor(
    file: FileData,
    request: gr.Request,
    mode: str = "room",
    profile: str | None = None,
    zones: list[str] | None = None,
    sensitivity: str | None = None,
) -> dict:
    """Say what is wrong in a video, a sound or a photo of a room or a workshop.

    Args:
        file: A video, a sound or a photo.
        mode: `room` or `industrial`.
        profile: The name of a profile of what is normal.
        zones: Each as in `hide:0,0,0.5,0.25`.
        sensitivity: `low`, `normal` or `high`.
    """
    return _answer(
        request.state.engine.monitor,
        file,
        mode=mode,
        normal=profile,
        zones=zones or (),
        sensitivity=sensitivity,
    )


def _answer(analyse: Callable[..., Record], *files: Any, **options: Any) -> dict:
    # Only a `path` in a file's description has been checked to be this visitor's upload.
    if not all(isinstance(file, dict) and isinstance(file.get("path"), str) for file in files):
        raise gr.Error("Send the file with gradio_client's handle_file.", print_exception=False)
    paths = [Path(file["path"]) for file in files]
    try:
        return {"file": paths[0].name, **analyse(*paths, **options).to_dict()}
    except HearsightError as error:
        raise gr.Error(str(error), print_exception=False) from error


def build() -> None:
    for endpoint in (violence, scene, monitor):
        gr.api(endpoint, api_name=endpoint.__name__, concurrency_id="analysis")
