"""Setting the monitor up for a stream, and running it over a file."""

from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from core.media.container import Progress
from core.media.replay import Replay
from core.media.sound import SoundTrack
from core.models.catalogue import WHISPER
from core.models.detectors import Detr, Yolo, class_names
from core.models.listener import Listener
from core.models.members import MEMBERS, Members
from core.models.runtime import Runtime
from core.models.transcripts import join_transcripts
from core.monitor.analyser import MonitorAnalyser
from core.monitor.detection import HybridDetector
from core.monitor.hearing import Ear
from core.monitor.presets import DETECTOR, Preset
from core.monitor.result import Moment, MonitorResult
from core.monitor.sight import Sight
from core.monitor.stopwatch import Stopwatch
from core.monitor.tagging import Tagger
from core.monitor.tracking import Tracker


class Monitor:
    """Holds what streams share."""

    def __init__(self, runtime: Runtime, members: Members) -> None:
        self._runtime = runtime
        self._members = members
        self._tagger = cache(lambda ensemble: Tagger(runtime, members, ensemble=ensemble))

    def detectors(self, preset: Preset) -> list[Yolo | Detr]:
        """The leading detector, and the one that checks it, if any."""
        detr = Detr(self._runtime.network(DETECTOR), short_side=preset.detr_side)
        if (yolo := self._members.loaded("yolo")) is None:
            return [detr]
        return [Yolo(yolo), detr] if preset.check_s else [Yolo(yolo)]

    def run(self, path: Path, preset: Preset, progress: Progress) -> MonitorResult:
        replay = Replay(path, every_s=preset.frame_s, longest=preset.longest_side)
        watch = Stopwatch()
        sight, ear, models, missing = None, None, [], []
        if replay.contents.photo or replay.contents.video:
            detectors = self.detectors(preset.for_photo() if replay.contents.photo else preset)
            tracker = Tracker(class_names(), frame_s=preset.frame_s)
            sight = Sight(HybridDetector(detectors, preset, watch), tracker, preset, watch)
            models += [detector.network.source for detector in detectors]
            missing += ["yolo"] * (not isinstance(detectors[0], Yolo))
        if replay.contents.sound:
            tagger = self._tagger(preset.ensemble)
            ear = Ear(Listener(self._runtime), tagger, watch)
            models += [WHISPER, *(member.source for member in tagger.members.values())]
            missing += tagger.missing

        analyser = MonitorAnalyser(sight, ear, watch)
        timeline: list[Moment] = []
        for item in watch.each("decoding", replay):
            timeline += analyser.feed(item)
            progress(replay.position_s, replay.stated_duration_s)
        timeline += analyser.finish()

        titles = [MEMBERS[name].title for name in missing]
        notices = [f"Analysed without {', '.join(titles)}, which could not be loaded."] * bool(
            titles
        )
        return MonitorResult(
            preset=preset.name,
            duration_s=replay.position_s,
            timeline=tuple(timeline),
            tracks=sight.tracker.tracks(shortest_s=preset.detect_s) if sight else (),
            sounds=_loudest_tags(timeline),
            transcript=join_transcripts(analyser.said),
            seconds=dict(watch.seconds),
            notices=(*replay.notices, *notices, *(ear.listener.notices if ear else ())),
            models=(*map(str, models), self._runtime.describe("monitor")),
            missing_models=tuple(titles),
        )

    def tag(self, path: Path, preset: Preset) -> dict[str, float]:
        """Each label's highest probability anywhere in the file, likeliest first."""
        tagger = self._tagger(preset.ensemble)
        ear = Ear(Listener(self._runtime), tagger, Stopwatch(), words=False)
        best = np.zeros(len(tagger.labels))
        for chunk in chain(SoundTrack(path), [None]):
            for window in ear.finish() if chunk is None else ear.feed(chunk):
                best = np.maximum(best, window.tags.max(axis=0))
        return {tagger.labels[index]: float(best[index]) for index in np.argsort(-best)}


def _loudest_tags(timeline: list[Moment]) -> dict[str, float]:
    heard = [pair for moment in timeline if moment.heard for pair in moment.heard.tags.items()]
    best = dict(sorted(heard, key=lambda pair: pair[1]))
    return {tag: best[tag] for tag in sorted(best, key=lambda tag: -best[tag]) if best[tag] >= 0.5}
