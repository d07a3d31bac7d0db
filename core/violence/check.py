"""The violence check on a file."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from core.errors import InputError
from core.media.container import Progress
from core.media.sound import SoundTrack
from core.media.windows import Excerpt
from core.models.catalogue import MPNET, WHISPER
from core.violence.analyser import Scorer, ViolenceAnalyser
from core.violence.result import ViolenceResult, Window
from core.violence.verdict import decide

_SHORTEST_S = 0.1
_BATCH = 12


def check_recording(
    scorer: Scorer, path: Path, threshold: float, progress: Progress
) -> ViolenceResult:
    track = SoundTrack(path)
    analyser = ViolenceAnalyser(scorer)

    def excerpts() -> Iterator[Excerpt]:
        for chunk in track:
            progress(track.position_s, track.stated_duration_s)
            yield from analyser.windower.feed(chunk)
        if track.position_s < _SHORTEST_S:
            raise InputError(
                f"{path.name} is too short to judge: it has under {_SHORTEST_S} s of sound."
            )
        yield from analyser.windower.finish()

    # Two batches at a time, so that one keeps the cores busy while the other is in Python.
    windows: list[Window] = []
    running: deque[Future[list[Window]]] = deque()
    with ThreadPoolExecutor(2, "hearsight-ear") as pool:
        waiting = excerpts()
        while batch := list(islice(waiting, _BATCH)):
            running.append(pool.submit(analyser.score, batch))
            if len(running) > 2:
                windows += running.popleft().result()
        windows += [window for each in running for window in each.result()]
    models = [str(WHISPER), "silero-vad", str(MPNET), scorer.runtime.describe("violence")]
    return decide(
        windows,
        threshold,
        notices=track.notices + analyser.listener.notices,
        models=models + ["google"] * analyser.listener.used_google,
        complete=not track.notices,
    )
