"""The one door to every analysis, for the app, the command line and Python."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.errors import InputError
from core.features.overview import mel_overview, scalogram_overview
from core.media.container import Progress
from core.media.sound import SoundTrack
from core.models.catalogue import MPNET, WHISPER
from core.models.members import MEMBERS, Members
from core.models.picture_encoder import PICTURE_ENCODER, VGG_ENCODER
from core.models.runtime import Network, Runtime
from core.models.segmenter import SEGMENTER
from core.models.sound_encoder import SOUND_ENCODER
from core.models.threat_classifier import THREAT_CLASSIFIER
from core.models.transcriber import TRANSCRIBER
from core.models.voice_activity import VOICE_ACTIVITY
from core.monitor.presets import DETECTOR, preset_named
from core.monitor.result import MonitorResult, Overlays
from core.scene.classifier import SceneClassifier
from core.scene.result import SceneResult
from core.scene.taught import TaughtScene, clean_name
from core.settings import Settings
from core.violence.analyser import Scorer, ViolenceAnalyser
from core.violence.result import ViolenceResult, Window
from core.violence.verdict import check_threshold, decide

if TYPE_CHECKING:
    from core.monitor.monitor import Monitor

File = str | PathLike[str]
_SHORTEST_S = 0.1
_NEEDED = [SOUND_ENCODER, VOICE_ACTIVITY, TRANSCRIBER, THREAT_CLASSIFIER, PICTURE_ENCODER, DETECTOR]
_JOINING = ["yolo", "ast"]
_ON_REQUEST = [VGG_ENCODER, SEGMENTER]


def _quietly(done_s: float, total_s: float | None) -> None:
    """Report no progress."""


class Engine:
    """Cheap to create: networks load on first use. One engine can serve many threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.runtime = Runtime(self.settings)
        self.members = Members(self.runtime)
        self._violence = Scorer(self.runtime)
        self._scene = SceneClassifier(self.runtime)

    def catalogue(self, *, everything: bool = False) -> list[Network]:
        """The networks that the default settings use, or all of them."""
        required, members = _NEEDED + _ON_REQUEST * everything, MEMBERS if everything else _JOINING
        return [*map(self.runtime.network, required), *map(self.members.network, members)]

    @property
    def networks(self) -> list[Network]:
        """Those that the default settings cannot do without."""
        return list(map(self.runtime.network, _NEEDED))

    def load(self, *, everything: bool = False) -> None:
        """Download, convert and load the catalogue now, so that nothing waits for it later."""
        for blueprint in _NEEDED + _ON_REQUEST * everything:
            self.runtime.network(blueprint).load()
        for name in MEMBERS if everything else _JOINING:
            self.members.loaded(name)

    def check_violence(
        self, path: File, *, threshold: float | None = None, progress: Progress = _quietly
    ) -> ViolenceResult:
        """Judge the sound of an audio or video file of any length."""
        default = self.settings.violence_threshold
        threshold = check_threshold(default if threshold is None else threshold)
        track = SoundTrack(path)
        analyser = ViolenceAnalyser(self._violence, batch=8)
        windows: list[Window] = []
        for chunk in track:
            windows += analyser.feed(chunk)
            progress(track.position_s, track.stated_duration_s)
        if track.position_s < _SHORTEST_S:
            raise InputError(
                f"{track.path.name} is too short to judge: it has under {_SHORTEST_S} s of sound."
            )
        windows += analyser.finish()
        models = [str(WHISPER), "silero-vad", str(MPNET), self.runtime.describe("violence")]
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

    def classify_scene(
        self, *paths: File, recipe: str | None = None, progress: Progress = _quietly
    ) -> SceneResult:
        """Say where a video, a photo, a sound, or a photo with a sound was recorded."""
        recipe = recipe or self.settings.scene_recipe
        return self._scene.classify([Path(path) for path in paths], recipe, progress)

    def teach_scene(self, name: str, paths: File | Iterable[File]) -> TaughtScene:
        """Learn a place from a few photos or clips. Teaching a name again adds to it."""
        paths = [paths] if isinstance(paths, str | PathLike) else paths
        return self._scene.teach(name, [Path(path) for path in paths])

    def taught_scenes(self) -> tuple[TaughtScene, ...]:
        return self._scene.taught.listed()

    def forget_scene(self, name: str) -> None:
        self._scene.taught.remove(clean_name(name))

    @cached_property
    def _monitor(self) -> "Monitor":
        from core.monitor.monitor import Monitor  # The vision libraries take a second to import.

        return Monitor(self.runtime, self.members)

    def monitor(
        self, path: File, *, preset: str | None = None, progress: Progress = _quietly
    ) -> MonitorResult:
        """Follow the objects, sounds and speech in a video, a sound or a photo."""
        return self._monitor.run(Path(path), preset_named(preset, self.settings), progress)

    def render(
        self,
        path: File,
        result: MonitorResult,
        target: File,
        *,
        overlays: Overlays | None = None,
        progress: Progress = _quietly,
    ) -> None:
        """Write a copy with the result drawn on it: MP4 for a video, JPEG or PNG for a photo."""
        from core.monitor.render import render

        render(self.runtime, Path(path), result, Path(target), overlays or Overlays(), progress)

    def tag_sounds(self, path: File, *, preset: str | None = None) -> dict[str, float]:
        """The probability of each sound, likeliest first. In a quiet room, all are under 0.5."""
        return self._monitor.tag(Path(path), preset_named(preset, self.settings))

    def scalogram(self, path: File) -> np.ndarray:
        """Morlet wavelet power to draw, in dB: (at most 2,000 moments, 32 scales)."""
        return scalogram_overview(SoundTrack(path))

    def spectrogram(self, path: File) -> np.ndarray:
        """A mel spectrogram to draw, in dB: (at most 2,000 moments, 64 bands)."""
        return mel_overview(SoundTrack(path))
