"""Opening and decoding a media file, or saying why that cannot be done."""

import math
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from core.errors import InputError
from core.media.stream import Gap

# Called with the seconds read so far, and the length if the file states it.
Progress = Callable[[float, float | None], object]
Span = tuple[float, float]
WHOLE: Span = (0, math.inf)
_INDEXED = ("mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm")  # In these, a seek never overshoots.
_STATE_LENGTH = (*_INDEXED, "flac", "mp3")  # For the others, FFmpeg only guesses.
# FFmpeg stops at the end of the first of these, however many are joined. Each holds its mark once.
_MARKS = {_INDEXED[0]: b"ftyp", "flv": b"FLV\x01", "aiff": b"SSND"}
# No frame in the middle of a stream may be larger than 16K video.
_OPTIONS = {"protocol_whitelist": "none", "max_pixels": "140000000"}
_SEEK_S = 10
_SLACK_S = 1.0
_JITTER_S = 0.25
_RESTART_S, _RESET_S = 0.5, 3600  # A larger step back, or forward, is a clock that was set.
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


def picture_streams(container: InputContainer) -> list[av.VideoStream]:
    """Cover art is no video, nor is a text file that FFmpeg offers to draw."""
    streams = () if container.format.name == "tty" else container.streams.video
    return [each for each in streams if not each.disposition & av.stream.Disposition.attached_pic]


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The first video that has a decoder and a size."""
    return next((s for s in picture_streams(container) if s.codec_context and s.width), None)


def may_jump(container: InputContainer) -> bool:
    """In a broadcast format such as MPEG-TS, a step in the timestamps is a break in recording."""
    return av.format.Flags.ts_discont in av.format.Flags(container.format.flags)


class Clock:
    """Puts a file's packets on one timeline, though recordings were joined or a clock was set.

    The first stream to jump goes on from the end of what came before. The others then take the
    same offset, so picture and sound stay together.
    """

    def __init__(self, container: InputContainer) -> None:
        self.end_s = 0.0  # Of every packet so far.
        self._longest_step_s = _RESET_S if may_jump(container) else math.inf
        self._offset_s = -(container.start_time or 0) / av.time_base
        self._streams: dict[int, tuple[float, float]] = {}  # Each one's offset and last time.

    def place(self, packet: av.Packet) -> None:
        """Rewrite its timestamps. A decoder holds frames back, so later would be too late."""
        stream, dts, pts = packet.stream, packet.dts, packet.pts
        if stream.type not in ("video", "audio") or not stream.time_base:
            return
        unit_s = float(stream.time_base)
        offset_s, last_s = self._streams.get(stream.index, (self._offset_s, None))
        if dts is not None:
            if last_s is not None and self._jumps(last_s, dts * unit_s + offset_s):
                if self._jumps(last_s, dts * unit_s + self._offset_s):
                    self._offset_s = self.end_s - dts * unit_s
                offset_s = self._offset_s
            self._streams[stream.index] = offset_s, dts * unit_s + offset_s
        shift = round(offset_s / unit_s)
        packet.dts, packet.pts = (None if each is None else each + shift for each in (dts, pts))
        if (stamp := dts if pts is None else pts) is not None:
            self.end_s = max(self.end_s, (stamp + shift + (packet.duration or 0)) * unit_s)

    def _jumps(self, last_s: float, time_s: float) -> bool:
        return not -_RESTART_S < time_s - last_s < self._longest_step_s


class Track:
    """One stream of a file, read from start to end, or over a span."""

    sense: str

    def __init__(self, path: str | PathLike[str], span_s: Span = WHOLE, number: int = 0) -> None:
        self.path = Path(path)
        self.position_s = span_s[0]  # The end of what has been decoded.
        self.has_frames = False
        self._span_s, self._number = span_s, number
        self._is_damaged = False  # Since the last good frame.
        self._read_bytes = 0  # To the end of the last packet, of any stream.
        self._end: tuple[float, str] = 0.0, "missing"  # Of the recording, and why nothing follows.

    def _decoded(
        self, container: InputContainer, stream: av.stream.Stream, *, hold_s: float = 0
    ) -> Iterator[Gap | tuple[float, Any]]:
        """Each frame with its time, and the gaps. `hold_s` may pass after a frame without one."""
        if self._span_s[0] > _SEEK_S and container.format.name in _INDEXED:
            container.seek((container.start_time or 0) + round(self._span_s[0] - 1) * av.time_base)
        clock = Clock(container)
        for frame in self._frames(container, stream, clock):
            time_s = self.position_s if frame.time is None else max(0, frame.time)
            if time_s >= self._span_s[1]:
                return
            if time_s < self._span_s[0] - 1e-3:
                continue
            due_s = self.position_s + (hold_s if self.has_frames else 0)
            if self._is_damaged:
                yield self._gap(self.position_s, time_s, "damaged")
            elif time_s > due_s + _JITTER_S:
                yield self._gap(due_s, time_s, "missing")
            self.has_frames, self._is_damaged = True, False
            yield time_s, frame
        stated_s = (container.duration or 0) / av.time_base
        is_cut_off = self._is_cut_off(container.format.name, clock.end_s, stated_s)
        self._end = (stated_s, "cut_off") if is_cut_off else (clock.end_s, "missing")
        if self._has_more(container.format.name):
            self._end = clock.end_s, "joined"

    def _frames(
        self, container: InputContainer, stream: av.stream.Stream, clock: Clock
    ) -> Iterator[Any]:
        try:
            for packet in container.demux():
                clock.place(packet)
                self._read_bytes = max(self._read_bytes, (packet.pos or 0) + packet.size)
                try:
                    yield from packet.decode() if packet.stream.index == stream.index else ()
                except av.FFmpegError:
                    self._is_damaged = True
        except av.FFmpegError:
            self._is_damaged = True

    def _last_gap(self) -> Gap:
        """From the track's end to the recording's. Usually it has no length."""
        end_s, cause = self._end
        if self._is_damaged and cause == "missing":
            cause = "damaged" if self.has_frames else "undecodable"
        return self._gap(self.position_s, end_s, cause)

    def _gap(self, start_s: float, end_s: float, cause: str) -> Gap:
        self.position_s = max(start_s, end_s)
        return Gap(self.sense, start_s, self.position_s, cause, self._number)

    def _has_more(self, name: str) -> bool:
        """Whether another file begins after the last packet."""
        if name not in _MARKS or not self._read_bytes:
            return False
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return data.find(_MARKS[name], self._read_bytes) >= 0

    def _is_cut_off(self, name: str, read_s: float, stated_s: float) -> bool:
        if name in ("wav", "avi"):  # For these, FFmpeg states the length that it finds.
            with self.path.open("rb") as file:
                stated = int.from_bytes(file.read(8)[4:], "little")
            size = self.path.stat().st_size
            # A recorder that crashes leaves an early length in a WAV, and FFmpeg stops there.
            is_stale = name == "wav" and 99 < stated < size - 32_000
            return is_stale or size + 1000 < stated < _UNKNOWN_SIZE
        return name in _STATE_LENGTH and read_s < stated_s - _SLACK_S
