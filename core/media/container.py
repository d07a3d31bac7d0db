"""Opening and decoding a media file, or saying why that cannot be done."""

import math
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
Span = tuple[float, float]
WHOLE: Span = (0, math.inf)
_INDEXED = ("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm")  # Here seeking lands before its target.
_STATE_LENGTH = (*_INDEXED, "flac", "mp3")  # For the others, FFmpeg only guesses.
# No frame in the middle of a stream may be larger than 16K video.
_OPTIONS = {"protocol_whitelist": "none", "max_pixels": "140000000"}
_SEEK_S = 10
_SLACK_S = 1.0
_UNKNOWN_SIZE = 0x7FFF0000  # Recorders that write to a pipe state this much or more.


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
            container = av.open(file, "r", options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            file.seek(0)
            if file.read(8)[4:] == b"ftyp":
                raise InputError(
                    f"{path.name} is corrupt or was cut off before its index was written, so no "
                    "part of it can be decoded. Copy it again from where it was recorded."
                ) from error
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
    """One stream of a file, read from start to end, or over a span."""

    def __init__(self, path: str | PathLike[str], span_s: Span = WHOLE) -> None:
        self.path = Path(path)
        self.stated_duration_s: float | None = None  # Recordings made by a browser state none.
        self.position_s = 0.0
        self.notices: list[str] = []  # Each says that a part could not be read.
        self._span_s = span_s

    def _decoded(
        self, container: InputContainer, stream: av.stream.Stream
    ) -> Iterator[tuple[float | None, Any]]:
        """Every frame that can be decoded, with its time in a player. Damage becomes a notice."""
        self.stated_duration_s = container.duration / av.time_base if container.duration else None
        start_s = (container.start_time or 0) / av.time_base
        if self._span_s[0] > _SEEK_S and container.format.name in _INDEXED:
            container.seek(round((start_s + self._span_s[0] - 1) * av.time_base))
        read_s = 0.0  # Of any stream: one track may well end before another.
        try:
            for packet in container.demux():
                if packet.pts is not None or packet.dts is not None:
                    end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                    read_s = max(read_s, float(end * packet.stream.time_base) - start_s)  # type: ignore[operator]
                if packet.stream.index != stream.index:
                    continue
                try:
                    frames: list[Any] = packet.decode()
                except av.FFmpegError:
                    self._report_damage(stream)
                    continue
                for frame in frames:
                    yield None if frame.time is None else frame.time - start_s, frame
        except av.FFmpegError:
            self._report_damage(stream)
        if self._is_cut_off(container, read_s):
            self.notices = [
                f"The recording is cut off at {clock(read_s)}, and was analysed that far."
            ]

    def _is_cut_off(self, container: InputContainer, read_s: float) -> bool:
        name = container.format.name
        if name in ("wav", "avi"):  # For these, FFmpeg states the length that it finds.
            with self.path.open("rb") as file:
                stated = int.from_bytes(file.read(8)[4:], "little")
            return self.path.stat().st_size + 1000 < stated < _UNKNOWN_SIZE
        return name in _STATE_LENGTH and read_s < (self.stated_duration_s or 0) - _SLACK_S

    def _report_damage(self, stream: av.stream.Stream) -> None:
        self.notices = self.notices or [
            f"The {stream.type} is damaged near {clock(self.position_s)}. "
            "Only what could be decoded was analysed."
        ]
