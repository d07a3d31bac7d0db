"""Refusing what is too large, before any of it is analysed."""

from collections.abc import Sequence
from pathlib import Path

import av

from core.errors import InputError
from core.media.container import Progress, open_media, picture_stream
from core.media.pictures import photo_size
from core.settings import Settings


def within_limits(paths: Sequence[Path], settings: Settings, progress: Progress) -> Progress:
    """Check what the files state. The returned callback checks a length that they do not state."""

    def check(name: str, setting: str, amount: float, unit: str) -> None:
        if amount > (limit := getattr(settings, setting)):
            raise InputError(
                f"{name} is over the limit of {limit:g} {unit}. Split it or save a smaller copy, "
                f"or raise HEARSIGHT_{setting.upper()}."
            )

    def checked(done_s: float, total_s: float | None) -> object:
        check("The recording", "max_hours", done_s / 3600, "hours")
        return progress(done_s, total_s)

    for path in paths:
        check(path.name, "max_gb", path.stat().st_size / 1e9 if path.is_file() else 0, "GB")
        if (size := photo_size(path)) is None:
            with open_media(path) as container:
                check(
                    path.name, "max_hours", (container.duration or 0) / av.time_base / 3600, "hours"
                )
                stream = picture_stream(container)
                size = (stream.width, stream.height) if stream else (0, 0)
        check(path.name, "max_megapixels", size[0] * size[1] / 1e6, "megapixels")
    return checked
