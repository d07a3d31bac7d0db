"""The one door to every analysis, for the app, the command line and Python."""

from collections.abc import Callable
from os import PathLike

import numpy as np

from core.errors import InputError
from core.features.overview import mel_overview
from core.media.sound import SoundTrack
from core.models.catalogue import ROBERTA, WHISPER
from core.models.runtime import Network, Runtime
from core.models.sound_encoder import SOUND_ENCODER
from core.models.threat_classifier import THREAT_CLASSIFIER
from core.models.transcriber import TRANSCRIBER
from core.models.voice_activity import VOICE_ACTIVITY
from core.settings import Settings
from core.violence.analyser import Scorer, ViolenceAnalyser
from core.violence.result import ViolenceResult, Window
from core.violence.verdict import check_threshold, decide

File = str | PathLike[str]
# Called with the seconds read so far, and the length if the file states it.
Progress = Callable[[float, float | None], object]
_SHORTEST_S = 0.1


class Engine:
    """Cheap to create: networks load on first use. One engine can serve many threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.runtime = Runtime(self.settings)
        self._violence = Scorer(self.runtime)

    @property
    def networks(self) -> list[Network]:
        """The networks that the default settings use, in the order that they are needed."""
        blueprints = SOUND_ENCODER, VOICE_ACTIVITY, TRANSCRIBER, THREAT_CLASSIFIER
        return [self.runtime.network(blueprint) for blueprint in blueprints]

    def load(self) -> None:
        """Download, convert and load those networks now, so that nothing waits for them later."""
        for network in self.networks:
            network.load()

    def check_violence(
        self, path: File, *, threshold: float | None = None, progress: Progress | None = None
    ) -> ViolenceResult:
        """Judge the sound of an audio or video file of any length."""
        default = self.settings.violence_threshold
        threshold = check_threshold(default if threshold is None else threshold)
        track = SoundTrack(path)
        analyser = ViolenceAnalyser(self._violence, batch=8)
        windows: list[Window] = []
        for chunk in track:
            windows += analyser.feed(chunk)
            if progress:
                progress(track.position_s, track.stated_duration_s)
        if track.position_s < _SHORTEST_S:
            raise InputError(
                f"{track.path.name} is too short to judge: it has under {_SHORTEST_S} s of sound."
            )
        windows += analyser.finish()
        models = [str(WHISPER), "silero-vad", str(ROBERTA), self.runtime.describe("violence")]
        return decide(
            windows,
            threshold,
            notices=track.notices + analyser.listener.notices,
            models=models + ["google"] * analyser.listener.used_google,
        )

    def score_text(self, text: str) -> float:
        """The probability that English text threatens harm, or pleads under attack."""
        (probability,) = self._violence.language.score([text])
        if probability is None:
            raise InputError("The text has no words to score.")
        return probability

    def spectrogram(self, path: File) -> np.ndarray:
        """A mel spectrogram to draw, in dB: (at most 2,000 moments, 64 bands)."""
        return mel_overview(SoundTrack(path))
