"""Opening and decoding a media file, or saying why that cannot be done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from core.errors import InputError
from core.records import clock

# Called with the seconds read so far, and the length if the file states it.
Progress = Callable[[float, float | None], object]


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


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The video, if any. Cover art is none, nor is a text file that FFmpeg offers to draw."""
    for stream in container.streams.video:
        cover = stream.disposition & av.stream.Disposition.attached_pic
        if stream.codec_context and stream.width and not cover and container.format.name != "tty":
            return stream
    return None


class Track:
    """One stream of a file, read from start to end."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.stated_duration_s: float | None = None  # Recordings made by a browser state none.
        self.position_s = 0.0
        self.notices: list[str] = []

    def _decoded(self, container: InputContainer, stream: av.stream.Stream) -> Iterator[Any]:
        """Every frame that can be decoded. Damage becomes a notice."""
        self.stated_duration_s = container.duration / av.time_base if container.duration else None
        try:
            for packet in container.demux(stream):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self._report_damage(stream)
        except av.FFmpegError:
            self._report_damage(stream)

    def _report_damage(self, stream: av.stream.Stream) -> None:
        self.notices = self.notices or [
            f"The {stream.type} is damaged near {clock(self.position_s)}. "
            "Only what could be decoded was analysed."
        ]
