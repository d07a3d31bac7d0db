"""Reading sources at their real pace, and keeping them connected and analysed."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import av
from av.container import InputContainer

from core.cameras.monitor import LiveMonitor
from core.cameras.session import CHUNK_S, LiveSession
from core.cameras.sources import Source, kind_of, shown
from core.errors import HearsightError
from core.media.container import picture_stream, picture_streams
from core.media.pictures import Scaler
from core.media.recording import arrival_s
from core.media.sound import MOST_TRACKS, Resampler
from core.media.stream import Frame, Sound
from core.perception.presets import Preset

_KEY_FRAME_S = 10.0  # A stream that is joined midway gives no picture until its next key frame.
_TIMEOUT_S = 8.0, 4.0  # To open, and to read.
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "analyzeduration": "1000000",
    "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls,http,https,crypto",
}
log = logging.getLogger(__name__)
_UNWATCHED = "%s holds more %s than is watched. Give each track or part as a source of its own."
_FIRST_RETRY_S, _LAST_RETRY_S = 1.0, 30.0
_BEHIND_S, _CAUGHT_UP_S = 15, 3  # Of sound that waits.


@dataclass(frozen=True)
class Capture:
    address: str
    session: LiveSession
    preset: Preset
    stop: threading.Event
    first_track: int = 0  # The session's number for this address's first sound track.

    def run(self, on_input: Callable[[], object]) -> None:
        """Until the source ends, fails or is stopped."""
        if (kind := kind_of(self.address)) == "file":
            self._play()
            return
        device = None if kind == "stream" else kind
        name = self.address.removeprefix(f"{kind}:") if device else self.address
        options = {} if device else _STREAM_OPTIONS
        with av.open(
            name, "r", device, options, timeout=_TIMEOUT_S, metadata_errors="replace"
        ) as source:
            self._follow(source, on_input)

    def _play(self) -> None:
        session = self.session
        for item in self.preset.recording(Path(self.address), CHUNK_S):
            if self.stop.wait(arrival_s(item) - session.now_s):
                return
            if isinstance(item, Frame):
                session.put_frame(item.pixels.view)
            elif isinstance(item, Sound):
                session.put_sound(item.samples, self.first_track + item.track)
            elif item.cause == "undecodable":
                session.undecodable_s[item.sense] = item.start_s
            elif item.cause in ("skipped", "joined"):
                log.warning(_UNWATCHED, shown(self.address), item.sense)

    def _follow(self, source: InputContainer, on_input: Callable[[], object]) -> None:
        session, sounds = self.session, source.streams.audio[:MOST_TRACKS]
        picture: Any = picture_stream(source) or next(iter(picture_streams(source)), None)
        for sense, unwatched in (
            ("picture", picture_streams(source)[1:]),
            ("sound", source.streams.audio[MOST_TRACKS:]),
        ):
            if unwatched:
                log.warning(_UNWATCHED, shown(self.address), sense)
        scaler, resamplers = Scaler(self.preset.longest_side), [Resampler(CHUNK_S) for _ in sounds]
        # A camera sets its own pace. A served file or a playlist comes as fast as it is asked for.
        paced = bool(source.duration) or source.format.name == "hls"
        started, slot = monotonic() - (source.start_time or 0) / av.time_base, -1
        decoded_s = dict.fromkeys(("picture", "sound"), session.now_s)
        for packet in source.demux(*filter(None, [picture, *sounds])):
            due = started + float(packet.dts * packet.time_base) if paced and packet.dts else 0
            if self.stop.wait(due - monotonic()):
                return
            sense = "sound" if packet.stream.type == "audio" else "picture"
            try:
                frames: list[Any] = packet.decode()
            except av.FFmpegError:  # A lost packet spoils a frame or two, and no more.
                frames = []
            if frames:
                on_input()
                decoded_s[sense] = session.now_s
                session.undecodable_s.pop(sense, None)
            elif session.now_s - decoded_s[sense] > _KEY_FRAME_S:
                session.undecodable_s[sense] = decoded_s[sense]
            for frame in frames:
                if sense == "sound":
                    track = sounds.index(packet.stream)
                    for chunk in resamplers[track].feed(frame):
                        session.put_sound(chunk, self.first_track + track)
                elif slot != (slot := int(session.now_s / self.preset.frame_s)):
                    session.put_frame(partial(scaler.pixels, frame, picture.sample_aspect_ratio))


class CameraManager:
    """`run` ends when every source has, which only files do, or once `stop` is set."""

    def __init__(self, cameras: Mapping[str, tuple[Source, LiveMonitor]]) -> None:
        self.stop = threading.Event()
        self.sessions = {name: LiveSession(stream) for name, (_, stream) in cameras.items()}
        self._failures: list[str] = []
        self._threads = [
            threading.Thread(target=self._watch, args=(name, source), daemon=True)
            for name, (source, _) in cameras.items()
        ]

    def run(self) -> None:
        for thread in self._threads:
            thread.start()
        for thread in self._threads:
            while thread.is_alive():
                thread.join(0.2)  # Briefly, so that signals are handled on every system.
        if self._failures:
            raise HearsightError(" ".join(self._failures))

    def _watch(self, name: str, source: Source) -> None:
        session, is_behind = self.sessions[name], False
        lost: set[str] = set()
        captures = [
            Capture(address, session, session.stream.options.preset, self.stop, first_track)
            for address, first_track in ((source.address, 0), (source.microphone, MOST_TRACKS))
            if address
        ]
        readers = [
            threading.Thread(target=self._read, args=(name, capture, lost), daemon=True)
            for capture in captures
        ]
        for reader in readers:
            reader.start()
        while readers[0].is_alive() and not session.failure and not self.stop.wait(0.1):
            delay_s = session.load.sound_delay_s
            if is_behind != (is_behind := delay_s > (_CAUGHT_UP_S if is_behind else _BEHIND_S)):
                state = "falling behind, so alerts come late" if is_behind else "caught up"
                log.warning("%s: %s (%.0f s of sound is waiting)", name, state, delay_s)
        session.close()
        if session.failure:  # Exit, so that a service manager restarts it.
            self._failures.append(f"{name}: {session.failure}")
            self.stop.set()

    def _read(self, name: str, capture: Capture, lost: set[str]) -> None:
        address, session, retry_s = capture.address, capture.session, _FIRST_RETRY_S

        def on_input() -> None:
            nonlocal retry_s
            if address in lost:
                log.info("%s: connected", name)
                lost.discard(address)
                session.lost_s, retry_s = session.lost_s if lost else None, _FIRST_RETRY_S

        while not self.stop.is_set():
            cause = "it ended"
            try:
                capture.run(on_input)
            except HearsightError as error:
                self._failures.append(str(error))
            except (av.FFmpegError, OSError, ValueError) as error:  # Its text holds the address.
                cause = getattr(error, "strerror", None) or "it cannot be opened"
            if kind_of(address) == "file" or self.stop.is_set():
                return
            lost.add(address)
            session.lost_s = session.lost_s or session.now_s
            message = "%s: lost at %.0f s (%s); next try in %g s"
            log.warning(message, name, session.now_s, cause, retry_s)
            self.stop.wait(retry_s)
            retry_s = min(retry_s * 2, _LAST_RETRY_S)
