"""The one door to every analysis, for the app, the command line and Python."""

import copy
from collections.abc import Iterable
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from core.errors import InputError
from core.events.store import EventStore, StoredEvent
from core.features.overview import mel_overview, scalogram_overview
from core.media.container import Progress
from core.media.limits import within_limits
from core.media.sound import SoundTrack
from core.models.members import MEMBERS, Members
from core.models.picture_encoder import PICTURE_ENCODER, VGG_ENCODER
from core.models.runtime import Network, Runtime
from core.models.segmenter import SEGMENTER
from core.models.shelf import Shelf
from core.models.sound_encoder import SOUND_ENCODER
from core.models.threat_classifier import THREAT_CLASSIFIER
from core.models.transcriber import TRANSCRIBER
from core.models.voice_activity import VOICE_ACTIVITY
from core.monitor.presets import DETECTOR, EXACT_DETECTOR, FUSION_NETWORKS, preset_named
from core.monitor.result import MonitorResult, Overlays
from core.monitor.zones import Zone, Zones
from core.scene.classifier import SceneClassifier
from core.scene.result import SceneResult
from core.scene.taught import TaughtScene, TaughtScenes
from core.settings import Settings
from core.violence.analyser import Scorer
from core.violence.check import check_recording
from core.violence.result import ViolenceResult
from core.violence.verdict import check_threshold

# The monitor's vision libraries take a second to import, so its methods import what they need.
if TYPE_CHECKING:
    from core.monitor.anomaly.profile import Profile
    from core.monitor.monitor import Brief, Monitor

File = str | PathLike[str]
_NEEDED = [
    *(SOUND_ENCODER, VOICE_ACTIVITY, TRANSCRIBER, THREAT_CLASSIFIER, PICTURE_ENCODER, DETECTOR),
    *FUSION_NETWORKS.values(),
]
_JOINING = ["yolo", "ast"]
_ON_REQUEST = [VGG_ENCODER, SEGMENTER, EXACT_DETECTOR]


def _quietly(done_s: float, total_s: float | None) -> None:
    """Report no progress."""


def _listed(paths: File | Iterable[File]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def _monitor(runtime: Runtime, members: Members, scorer: Scorer) -> "Monitor":
    from core.monitor.monitor import Monitor

    return Monitor(runtime, members, scorer)


class Engine:
    """Cheap to create: networks load on first use. One engine can serve many threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.runtime = Runtime(self.settings)
        self.members = Members(self.runtime)
        self.scorer = Scorer(self.runtime)
        self.scenery = SceneClassifier(self.runtime)
        self._monitor = cache(partial(_monitor, self.runtime, self.members, self.scorer))
        self._store_in(self.settings.home)

    def _store_in(self, folder: Path) -> None:
        self.events = EventStore(folder / "events", self.settings)
        self.places = TaughtScenes(folder / "scenes")
        self.profile_shelf = Shelf(folder / "profiles", "profile")

    def storing_in(self, folder: Path) -> Self:
        """An engine that shares these networks, but has its own events, places and profiles."""
        engine = copy.copy(self)
        engine._store_in(folder)
        return engine

    @property
    def monitoring(self) -> "Monitor":
        return self._monitor()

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
        _ = (
            self.scorer.fusion,
            self.scorer.acoustic,
            self.monitoring,
        )  # These take seconds to import.

    def _limited(self, paths: File | Iterable[File], progress: Progress = _quietly) -> Progress:
        return within_limits(_listed(paths), self.settings, progress)

    def check_violence(
        self, path: File, *, threshold: float | None = None, progress: Progress = _quietly
    ) -> ViolenceResult:
        """Judge the sound of an audio or video file."""
        default = self.settings.violence_threshold
        threshold = check_threshold(default if threshold is None else threshold)
        return check_recording(self.scorer, Path(path), threshold, self._limited(path, progress))

    def score_text(self, text: str) -> float:
        """The probability that English text threatens harm, or pleads under attack."""
        (probability,) = self.scorer.language.score([text])
        if probability is None:
            raise InputError("The text has no words to score.")
        return probability

    def classify_scene(
        self, *paths: File, recipe: str | None = None, progress: Progress = _quietly
    ) -> SceneResult:
        """Say where a video, a photo, a sound, or a photo with a sound was recorded."""
        recipe, progress = recipe or self.settings.scene_recipe, self._limited(paths, progress)
        return self.scenery.classify(_listed(paths), recipe, self.places, progress)

    def teach_scene(self, name: str, paths: File | Iterable[File]) -> TaughtScene:
        """Learn a place from a few photos or clips. Teaching a name again adds to it."""
        files = _listed(paths)
        return self.scenery.teach(name, files, self.places, self._limited(files))

    def taught_scenes(self) -> tuple[TaughtScene, ...]:
        return self.places.listed()

    def forget_scene(self, name: str) -> None:
        self.places.remove(name)

    def brief(
        self,
        *,
        mode: str = "room",
        normal: "Profile | str | None" = None,
        zones: Iterable[Zone | str] = (),
        preset: str | None = None,
    ) -> "Brief":
        """`monitor`'s options, checked."""
        from core.monitor.anomaly.profile import Profile
        from core.monitor.findings import check_mode
        from core.monitor.monitor import Brief

        if isinstance(normal, str):
            normal = Profile.stored(self.profile_shelf.read(normal), self.profile_shelf)
        return Brief(preset_named(preset, self.settings), check_mode(mode), normal, Zones(zones))

    def monitor(
        self,
        path: File,
        *,
        mode: str = "room",
        normal: "Profile | str | None" = None,
        zones: Iterable[Zone | str] = (),
        preset: str | None = None,
        progress: Progress = _quietly,
    ) -> MonitorResult:
        """Say what is wrong in a video, a sound or a photo. Nothing is stored; see `keep`."""
        from core.monitor.review import review

        brief = self.brief(mode=mode, normal=normal, zones=zones, preset=preset)
        return review(self.monitoring, Path(path), brief, self._limited(path, progress))

    def keep(
        self, path: File, result: MonitorResult, *, progress: Progress = _quietly
    ) -> list[StoredEvent]:
        """Put a result's events into `events`, with the evidence of each alert."""
        from core.monitor.keeping import keep_recorded

        return keep_recorded(self.events, Path(path), result, progress)

    def learn_normal(
        self,
        paths: File | Iterable[File],
        *,
        zones: Iterable[Zone | str] = (),
        preset: str | None = None,
        progress: Progress = _quietly,
    ) -> "Profile":
        """Learn one place or machine from recordings in which nothing is wrong."""
        from core.monitor.learning import learn

        files, brief = _listed(paths), self.brief(zones=zones, preset=preset)
        progress = self._limited(files, progress)
        return learn(self.monitoring, files, brief, self.profile_shelf, progress)

    def profiles(self) -> tuple["Profile", ...]:
        from core.monitor.anomaly.profile import Profile

        items, _ = self.profile_shelf.everything()
        return tuple(Profile.stored(item, self.profile_shelf) for item in items)

    def forget_profile(self, name: str) -> None:
        self.profile_shelf.remove(name)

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
        chosen = preset_named(preset, self.settings)
        return self.monitoring.tag(Path(path), chosen, self._limited(path))

    def scalogram(self, path: File) -> np.ndarray:
        """Morlet wavelet power to draw, in dB: (at most 2,000 moments, 32 scales)."""
        return scalogram_overview(SoundTrack(path))

    def spectrogram(self, path: File) -> np.ndarray:
        """A mel spectrogram to draw, in dB: (at most 2,000 moments, 64 bands)."""
        return mel_overview(SoundTrack(path))
