"""Setting the monitor up for a stream."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from core.media.ahead import ahead
from core.media.container import Progress
from core.media.replay import Replay
from core.media.sound import SoundTrack
from core.models.catalogue import DINO, WHISPER
from core.models.detectors import Detr, Yolo, class_names
from core.models.listener import Listener
from core.models.members import MEMBERS, Members
from core.models.picture_encoder import PictureEncoder
from core.models.runtime import Runtime
from core.monitor.analyser import MonitorAnalyser, Percept
from core.monitor.anomaly.profile import Profile
from core.monitor.causes import CrossModal, Explainer
from core.monitor.detection import HybridDetector
from core.monitor.findings import Rulebook
from core.monitor.following import Follower, Motion
from core.monitor.hazards import HazardModel, Lookout
from core.monitor.hearing import Ear
from core.monitor.judge import Judge
from core.monitor.presets import Preset
from core.monitor.sight import Sight
from core.monitor.stopwatch import Stopwatch
from core.monitor.tagging import Tagger
from core.monitor.tracking import Tracker
from core.monitor.zones import Zones
from core.violence.analyser import Scorer

_CHUNKS_AHEAD = 12


@dataclass(frozen=True)
class Brief:
    """What one stream is watched for, and how."""

    preset: Preset
    mode: str = "room"
    profile: Profile | None = None
    zones: Zones = Zones()  # noqa: RUF009  # It never changes.


class Monitor:
    """Holds what streams share, and makes the parts that each needs for itself."""

    def __init__(self, runtime: Runtime, members: Members, scorer: Scorer) -> None:
        self.runtime = runtime
        self._members = members
        self._scorer = scorer
        self.tagger = cache(lambda ensemble: Tagger(runtime, members, ensemble=ensemble))

    @cached_property
    def _hazards(self) -> HazardModel:
        return HazardModel.load(self.runtime.checkpoint)

    @cached_property
    def fusion(self) -> CrossModal:
        return CrossModal(self.runtime)

    def detectors(self, preset: Preset) -> list[Yolo | Detr]:
        """The leading detector, and the one that checks it, if any."""
        detr = Detr(self.runtime.network(preset.detector), short_side=preset.detr_side)
        if (yolo := self._members.loaded("yolo")) is None:
            return [detr]
        return [Yolo(yolo), detr] if preset.check_s else [Yolo(yolo)]

    def lookout(self, zones: Zones) -> Lookout:
        return Lookout(PictureEncoder(self.runtime), self._hazards, zones)

    def analyser(
        self, brief: Brief, *, picture: bool, sound: bool, words: bool = True, live: bool = False
    ) -> MonitorAnalyser:
        preset, watch, sight, ear = brief.preset, Stopwatch(), None, None
        if picture:
            detector = HybridDetector(self.detectors(preset), preset, watch, live=live)
            tracker = Tracker(class_names(), frame_s=preset.frame_s, paths=not live)
            follower = Follower(detector, tracker, preset, watch)
            sight = Sight(follower, self.lookout(brief.zones), brief.zones, watch)
        if sound:
            scorer = self._scorer if brief.mode == "room" else None
            tagger = self.tagger(preset.ensemble)
            ear = Ear(Listener(self.runtime), tagger, watch, scorer=scorer, words=words, live=live)
        return MonitorAnalyser(sight, ear, watch, live=live)

    def judge(self, brief: Brief, watch: Stopwatch) -> Judge:
        settings = self.runtime.settings
        return Judge(
            Rulebook((brief.mode,), settings.violence_threshold),
            Explainer(self.fusion, brief.preset.fusion),
            brief.profile,
            settings.weights.model_dump(),
            watch,
        )

    def models(self, preset: Preset, *, picture: bool, sound: bool) -> tuple[list[str], list[str]]:
        """Those that serve these senses, and the titles of members that could not be loaded."""
        used, missing = [], []
        if picture:
            detectors = self.detectors(preset)
            used += [*(detector.network.source for detector in detectors), DINO]
            missing += ["yolo"] * (not isinstance(detectors[0], Yolo))
        if sound:
            tagger = self.tagger(preset.ensemble)
            used += [WHISPER, *(member.source for member in tagger.members.values())]
            missing += tagger.missing
        names = [*map(str, used), self.runtime.describe("monitor")]
        return names, [MEMBERS[name].title for name in missing]

    def tag(self, path: Path, preset: Preset, progress: Progress) -> dict[str, float]:
        """Each label's highest probability anywhere in the file, likeliest first."""
        tagger, track = self.tagger(preset.ensemble), SoundTrack(path)
        ear = Ear(Listener(self.runtime), tagger, Stopwatch(), words=False)
        best = np.zeros(len(tagger.labels))
        for chunk in chain(track, [None]):
            progress(track.position_s, track.stated_duration_s)
            for window in ear.finish() if chunk is None else ear.feed(chunk):
                best = np.maximum(best, window.tags.max(axis=0))
        return {tagger.labels[index]: float(best[index]) for index in np.argsort(-best)}


def perceive(analyser: MonitorAnalyser, replay: Replay, progress: Progress) -> Iterator[Percept]:
    """A file, replayed at full speed. The sound is heard on a thread of its own."""
    heard: deque[Future[None]] = deque()
    ear = ThreadPoolExecutor(1, "hearsight-ear")
    try:
        for item in ahead(map(analyser.prepare, analyser.watch.each("decoding", replay))):
            progress(replay.position_s, replay.stated_duration_s)
            if isinstance(item, Motion):
                analyser.feed(item)
            else:
                heard.append(ear.submit(analyser.feed, item))
            while heard and (heard[0].done() or len(heard) > _CHUNKS_AHEAD):
                heard.popleft().result()
            yield from analyser.percepts()
        for chunk in heard:
            chunk.result()
    finally:
        ear.shutdown(cancel_futures=True)
    analyser.end_picture()
    yield from analyser.percepts()
