"""The one door to every analysis, for the app, the command line and Python."""

import copy
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from core.alerts.policy import violence_threshold
from core.cameras.session import LiveSession, Load
from core.cameras.sources import Source, named, read_sources
from core.errors import HearsightError, InputError
from core.events.event import TEST, Event, StoredEvent
from core.events.evidence import EventRecorder
from core.events.notifier import Notifier
from core.events.store import EventStore
from core.features.spectra import mel_overview, scalogram_overview
from core.media.container import Progress
from core.media.recording import Recording, contents_of, frame_at, within_limits
from core.media.sound import mixed_sound
from core.models.checkpoints import NamedStore
from core.models.members import MEMBERS, load_member, member_network
from core.models.pictures import PICTURE_ENCODER, SEGMENTER, VGG_ENCODER
from core.models.runtime import Network, Runtime
from core.models.sound_encoder import SOUND_ENCODER
from core.models.speech import TRANSCRIBER, VOICE_ACTIVITY
from core.models.threat_classifier import THREAT_CLASSIFIER
from core.monitor.result import MonitorResult, Overlays
from core.perception.picture.zones import Zone, Zones
from core.perception.presets import DETECTOR, EXACT_DETECTOR, FUSION_NETWORKS, PRESETS, preset_named
from core.perception.sound.events import SOUND_EVENTS, SoundDetector
from core.perception.sound.words import LanguageBranch
from core.perception.stream import play
from core.scene.classifier import SceneStream, TaughtScene, TaughtScenes, classify, teach
from core.scene.features import RECIPES
from core.scene.result import SceneResult
from core.settings import Settings
from core.taxonomy import MODES, SENSITIVITIES
from core.violence.fusion import ViolenceScorer
from core.violence.result import ViolenceResult
from core.violence.stream import ViolenceStream

# The monitor's vision libraries take a second to import, so its methods import what they need.
if TYPE_CHECKING:
    from core.cameras.manager import CameraManager
    from core.monitor.anomaly.profile import Profile
    from core.monitor.stream import MonitorOptions

__all__ = ["Engine", "LiveSession", "Load", "Progress", "Source", "read_sources"]
File = str | PathLike[str]
_NEEDED = [
    SOUND_ENCODER,
    SOUND_EVENTS,
    VOICE_ACTIVITY,
    TRANSCRIBER,
    THREAT_CLASSIFIER,
    PICTURE_ENCODER,
    DETECTOR,
]
_ON_REQUEST = [VGG_ENCODER, SEGMENTER, EXACT_DETECTOR, *FUSION_NETWORKS.values()]


def _quietly(done_s: float, total_s: float | None) -> None:
    """Report no progress."""


def _listed(paths: File | Iterable[File]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


class Engine:
    """Cheap to create: networks load on first use. One engine can serve many threads."""

    modes, presets, recipes = MODES, tuple(PRESETS), RECIPES
    contents = staticmethod(contents_of)
    frame_at = staticmethod(frame_at)

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self.runtime = Runtime(self.settings)
        self.scorer = self.runtime.shared(ViolenceScorer)
        self._store_in(self.settings.home)

    def _store_in(self, folder: Path) -> None:
        self.events = EventStore(folder / "events", self.settings)
        self.places = TaughtScenes(folder / "scenes")
        self.profile_store = NamedStore(folder / "profiles", "profile")

    def storing_in(self, folder: Path) -> Self:
        """An engine that shares these networks, but has its own events, places and profiles."""
        engine = copy.copy(self)
        engine._store_in(folder)
        return engine

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(self.settings)

    def catalogue(self, *, everything: bool = False) -> list[Network]:
        """The networks that the default settings use, or all of them."""
        more = map(self.runtime.network, _ON_REQUEST if everything else ())
        members = [member_network(self.runtime, name) for name in self._joining(everything)]
        return [*self.networks, *more, *members]

    def _joining(self, everything: bool) -> list[str]:
        return list(MEMBERS) if everything else ["yolo", *PRESETS[self.settings.preset].members]

    @property
    def networks(self) -> list[Network]:
        """Those that the default settings cannot do without."""
        return list(map(self.runtime.network, _NEEDED))

    def load(self, *, everything: bool = False) -> None:
        """Download, convert and load the catalogue now, so that nothing waits for it later."""
        for spec in [*_NEEDED, *(_ON_REQUEST if everything else ())]:
            self.runtime.network(spec).load()
        for name in self._joining(everything):
            self.runtime.shared(load_member, name)
        _ = self.scorer.fusion, self.scorer.forest, import_module("core.cameras.monitor")  # Slow.

    def _limited(self, paths: File | Iterable[File], progress: Progress = _quietly) -> Progress:
        return within_limits(_listed(paths), self.settings, progress)

    def check_violence(
        self,
        path: File,
        *,
        threshold: float | None = None,
        sensitivity: str | None = None,
        progress: Progress = _quietly,
    ) -> ViolenceResult:
        """Judge the sound of an audio or video file. A `threshold` wins over a `sensitivity`."""
        stream = ViolenceStream(self.runtime, threshold, sensitivity)
        progress = self._limited(path, progress)
        result = play([Recording(Path(path))], stream, progress)
        assert result, "a recording without sound is refused"
        return result

    def sensitivities(self) -> dict[str, dict[str, float]]:
        """Each one's thresholds, and its `recall` and `false_alerts` an hour on held-out sound."""
        costs = self.runtime.shared(SoundDetector).costs
        return {
            name: {
                "threshold": each,
                "violence_threshold": violence_threshold(self.settings, name),
                **costs[name],
            }
            for name, each in SENSITIVITIES.items()
        }

    def score_text(self, text: str) -> float:
        """The probability that English text threatens harm, or pleads under attack."""
        (probability,) = self.runtime.shared(LanguageBranch).score([text])
        if probability is None:
            raise InputError("The text has no words to score.")
        return probability

    def classify_scene(
        self, *paths: File, recipe: str | None = None, progress: Progress = _quietly
    ) -> SceneResult:
        """Say where a video, a photo, a sound, or a photo with a sound was recorded."""
        recipe, progress = recipe or self.settings.scene_recipe, self._limited(paths, progress)
        return classify(self.runtime, _listed(paths), recipe, self.places, progress)

    def teach_scene(self, name: str, paths: File | Iterable[File]) -> TaughtScene:
        """Learn a place from a few photos or clips. Teaching a name again adds to it."""
        files = _listed(paths)
        return teach(self.runtime, name, files, self.places, self._limited(files))

    def taught_scenes(self) -> tuple[TaughtScene, ...]:
        return self.places.listed()

    def forget_scene(self, name: str) -> None:
        self.places.remove(name)

    def monitor_options(
        self,
        *,
        mode: str = "room",
        normal: "Profile | str | None" = None,
        zones: Iterable[Zone | str] = (),
        preset: str | None = None,
        camera: bool = False,
        sensitivity: str | None = None,
    ) -> "MonitorOptions":
        """`monitor`'s options, checked."""
        from core.monitor.anomaly.profile import Profile
        from core.monitor.stream import MonitorOptions

        if isinstance(normal, str):
            normal = Profile.stored(self.profile_store.read(normal), self.profile_store)
        chosen = preset_named(preset, self.settings)
        return MonitorOptions(chosen, mode, normal, Zones(zones), camera, sensitivity)

    def monitor(
        self,
        path: File,
        *,
        mode: str = "room",
        normal: "Profile | str | None" = None,
        zones: Iterable[Zone | str] = (),
        preset: str | None = None,
        sensitivity: str | None = None,
        progress: Progress = _quietly,
    ) -> MonitorResult:
        """Say what is wrong in a video, a sound or a photo. Nothing is stored; see `keep`."""
        from core.monitor.stream import MonitorStream

        options = self.monitor_options(
            mode=mode, normal=normal, zones=zones, preset=preset, sensitivity=sensitivity
        )
        progress, recording = self._limited(path, progress), options.preset.recording(Path(path))
        stream = MonitorStream(self.runtime, options, recording.contents)
        return play([recording], stream, progress)

    def live(
        self, analysis: str, on_event: Callable[[Event], object], **options: Any
    ) -> LiveSession:
        """Start `violence`, `scene` or `monitor` on input that is yet to come.

        `options` are those of the same analysis on a file, and for the monitor the `source`
        that its events are stored under and a `notifier`.
        """
        from core.cameras.monitor import LiveMonitor

        self.load()
        if analysis == "violence":
            return LiveSession(
                ViolenceStream(self.runtime, **options, live=True, on_event=on_event)
            )
        if analysis == "scene":
            recipe = options.get("recipe") or self.settings.scene_recipe
            return LiveSession(SceneStream(self.runtime, recipe, self.places, live=True))
        source, notifier = options.pop("source", "live"), options.pop("notifier", None)
        recorder = EventRecorder(self.events, source, notifier, on_event)
        chosen = self.monitor_options(**options)
        return LiveSession(LiveMonitor(self.runtime, chosen, recorder))

    def watch(
        self,
        sources: Iterable[Source],
        on_event: Callable[[str, Event], object],
        preset: str | None,
    ) -> "CameraManager":
        """Check the sources and load the models. `run` on the result then follows them."""
        from core.cameras.manager import CameraManager
        from core.cameras.monitor import LiveMonitor

        cameras = {}
        for name, each in named(sources).items():
            chosen = self.monitor_options(
                mode=each.mode,
                normal=each.profile,
                zones=each.zones,
                preset=preset,
                camera=True,
                sensitivity=each.sensitivity,
            )
            recorder = EventRecorder(self.events, name, self.notifier, partial(on_event, name))
            cameras[name] = each, LiveMonitor(self.runtime, chosen, recorder)
        self.load()
        return CameraManager(cameras)

    def send_test_alert(self) -> None:
        """To every address in the `notify` setting, with one try each."""
        if not self.settings.notify:
            raise InputError("There is nowhere to send it. Set HEARSIGHT_NOTIFY first.")
        notifier = Notifier(self.settings, retry_after_s=())
        notifier.send(TEST, "Hearsight")
        notifier.close(60)
        if notifier.undelivered:
            raise HearsightError("The test did not reach every address.")

    def keep(
        self, path: File, result: MonitorResult, *, progress: Progress = _quietly
    ) -> list[StoredEvent]:
        """Put a result's events into `events`, with the evidence of each alert."""
        from core.monitor.evidence import keep_recorded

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

        files, options = _listed(paths), self.monitor_options(zones=zones, preset=preset)
        progress = self._limited(files, progress)
        return learn(self.runtime, files, options, self.profile_store, progress)

    def profiles(self) -> tuple["Profile", ...]:
        from core.monitor.anomaly.profile import Profile

        items, _ = self.profile_store.everything()
        return tuple(Profile.stored(item, self.profile_store) for item in items)

    def forget_profile(self, name: str) -> None:
        self.profile_store.remove(name)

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
        from core.annotate.drawing import render

        found, overlays = result.annotations(), overlays or Overlays()
        render(self.runtime, Path(path), found, Path(target), overlays, progress)

    def tag_sounds(self, path: File, *, preset: str | None = None) -> dict[str, float]:
        """The probability of each sound, likeliest first. In a quiet room, all are under 0.5."""
        from core.perception.perception import highest_tags

        chosen, progress = preset_named(preset, self.settings), self._limited(path)
        return highest_tags(self.runtime, Path(path), chosen, progress)

    def scalogram(self, path: File) -> np.ndarray:
        """Morlet wavelet power to draw, in dB: (at most 2,000 moments, 32 scales)."""
        return scalogram_overview(mixed_sound(path))

    def spectrogram(self, path: File) -> np.ndarray:
        """A mel spectrogram to draw, in dB: (at most 2,000 moments, 64 bands)."""
        return mel_overview(mixed_sound(path))
