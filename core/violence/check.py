"""The violence check on a file."""

from pathlib import Path

from core.errors import InputError
from core.media.container import Progress
from core.media.sound import SoundTrack
from core.models.catalogue import MPNET, WHISPER
from core.violence.analyser import Scorer, ViolenceAnalyser
from core.violence.result import ViolenceResult, Window
from core.violence.verdict import decide

_SHORTEST_S = 0.1
_BATCH = 8


def check_recording(
    scorer: Scorer, path: Path, threshold: float, progress: Progress
) -> ViolenceResult:
    track = SoundTrack(path)
    analyser = ViolenceAnalyser(scorer, batch=_BATCH)
    windows: list[Window] = []
    for chunk in track:
        progress(track.position_s, track.stated_duration_s)
        windows += analyser.feed(chunk)
    if track.position_s < _SHORTEST_S:
        raise InputError(
            f"{path.name} is too short to judge: it has under {_SHORTEST_S} s of sound."
        )
    windows += analyser.finish()
    models = [str(WHISPER), "silero-vad", str(MPNET), scorer.runtime.describe("violence")]
    return decide(
        windows,
        threshold,
        notices=track.notices + analyser.listener.notices,
        models=models + ["google"] * analyser.listener.used_google,
        complete=not track.notices,
    )
