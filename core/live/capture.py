"""Reading one address into a session, at its real pace."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import monotonic

import av
from av.container import InputContainer

from core.live.session import Session
from core.live.sources import kind_of
from core.media.container import picture_stream
from core.media.pictures import Frame, Scaler
from core.media.replay import Replay
from core.media.sound import Mixer
from core.monitor.presets import Preset

_CHUNK_S = 0.1
_TIMEOUT_S = 8.0, 4.0  # To open, and to read.
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "analyzeduration": "1000000",
    "protocol_whitelist": "rtsp,rtsps,rtp,udp,tcp,tls,http,https,crypto",
}


def capture(
    address: str,
    session: Session,
    preset: Preset,
    stop: threading.Event,
    alive: Callable[[], object],
) -> None:
    """Until it ends, fails or is stopped. `alive` is called whenever something arrives."""
    if (kind := kind_of(address)) == "file":
        _replay(Path(address), session, preset, stop)
        return
    device = None if kind == "stream" else kind
    name = address.removeprefix(f"{kind}:") if device else address
    options = {} if device else _STREAM_OPTIONS
    with av.open(
        name, "r", device, options, timeout=_TIMEOUT_S, metadata_errors="replace"
    ) as source:
        _follow(source, session, preset, stop, alive)


def _replay(path: Path, session: Session, preset: Preset, stop: threading.Event) -> None:
    replay = Replay(path, every_s=preset.frame_s, longest=preset.longest_side, chunk_s=_CHUNK_S)
    for time_s, item in replay.timed():
        if stop.wait(time_s - session.now_s):
            return
        if isinstance(item, Frame):
            session.put_frame(item.pixels.view)
        elif len(item):
            session.put_sound(item)


def _follow(
    source: InputContainer,
    session: Session,
    preset: Preset,
    stop: threading.Event,
    alive: Callable[[], object],
) -> None:
    picture = picture_stream(source)
    scaler, mixer = Scaler(preset.longest_side), Mixer(_CHUNK_S)
    # A camera sets its own pace. A served file or a playlist comes as fast as it is asked for.
    paced = bool(source.duration) or source.format.name == "hls"
    started, slot = monotonic() - (source.start_time or 0) / av.time_base, -1
    for packet in source.demux(*filter(None, [picture, *source.streams.audio[:1]])):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # A lost packet spoils a frame or two, and no more.
            continue
        for frame in frames:
            if stop.wait(started + frame.time - monotonic() if paced and frame.time else 0):  # type: ignore[union-attr]
                return
            alive()
            if isinstance(frame, av.AudioFrame):
                for chunk in mixer.feed(frame):
                    session.put_sound(chunk)
            elif picture and slot != (slot := int(session.now_s / preset.frame_s)):
                session.put_frame(partial(scaler.pixels, frame, picture.sample_aspect_ratio))  # type: ignore[arg-type]
