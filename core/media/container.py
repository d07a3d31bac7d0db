"""Opening a media file, or saying why it cannot be opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from core.errors import InputError


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """Open a file by its content. It cannot make the decoder open another file or address."""
    if path.is_dir():
        raise InputError(f"{path.name} is a folder. Choose a recording inside it.")
    try:
        file = path.open("rb")
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened: {error.strerror}.") from error
    with file:
        if not file.peek(1):
            raise InputError(f"{path.name} is empty (0 bytes). Record or copy it again.")
        try:
            container = av.open(
                file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace"
            )
        except (av.FFmpegError, OSError) as error:
            raise damaged(path) from error
        with container:
            yield container


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path.name} could not be decoded: it is corrupt, or is not a media file. "
        "Export it again in a common format such as WAV, MP3 or MP4."
    )


def stated_duration_s(container: InputContainer) -> float | None:
    """The length in the file's header. Recordings made by a browser have none."""
    return container.duration / av.time_base if container.duration else None
