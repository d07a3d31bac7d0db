"""Both senses of one stream, lined up in ticks."""

import math
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from core.media.container import Progress
from core.media.recording import Contents, Recording
from core.media.sound import MOST_TRACKS
from core.media.stream import Frame, Gap, Sound
from core.models.runtime import Runtime
from core.perception.picture.frames import PicturePerception
from core.perception.picture.zones import Zones
from core.perception.presets import Preset
from core.perception.sound.tags import Tagger
from core.perception.sound.windows import EDGE_S, SoundPerception, SoundWindow
from core.perception.stream import Stream, play
from core.perception.ticks import FAINTEST, TICK_S, PictureTick, Tags, Tick, tick_of

_LIVE_S = 60  # How much of a live stream is kept.
_PICTURE = -1  # Its number, beside those of the sound tracks.


class Perception(Stream[Any]):
    """Calls `on_tick` in order, one call at a time, once every track is done with that tick.

    A file states its `contents`, and those tracks are waited for from the start. A live source has
    none, and each of its tracks is waited for only while it gives something.
    """

    _on_tick: Callable[..., object]  # A subclass may define it in place of passing it.

    def __init__(
        self,
        runtime: Runtime,
        preset: Preset,
        zones: Zones,
        contents: Contents | None,
        on_tick: Callable[[Tick], object] | None,
        words: bool = False,
    ) -> None:
        super().__init__(math.inf if contents else _LIVE_S)
        self._is_live, has = contents is None, contents or Contents(video=True, sound_tracks=1)
        self.picture: PicturePerception | None = None
        if has.picture:
            self.picture = PicturePerception(runtime, preset, zones, self.stopwatch, self.keep_s)
        self.tagger = runtime.shared(Tagger, preset.members) if has.sound else None
        pace = {"words": words, "live": self._is_live, "batched": not has.picture}
        self.sound = SoundPerception(runtime, self.stopwatch, self.tagger, **pace)
        self._lock = threading.RLock()
        if on_tick:
            self._on_tick = on_tick
        self._held: dict[int, Tick] = {}
        self._next = 0  # The first tick that has not been passed on.
        tracks = range(_PICTURE if has.picture else 0, min(has.sound_tracks, MOST_TRACKS))
        # For each track that is waited for, the first tick that it has not finished.
        self._done = {} if self._is_live else dict.fromkeys(tracks, 0)

    def prepare(self, frame: Frame) -> Frame:
        assert self.picture
        return self.picture.measure(frame)

    def result(self) -> Any:
        return self.log.coverage()

    def _flush(self) -> None:
        self._take_windows(self.sound.finish())
        with self._lock:
            self._take_picture(self.picture.end(0) if self.picture else None)
            self._done.clear()
            self._release()

    def _see(self, frame: Frame) -> str:
        assert self.picture
        finished = self.picture.feed(frame)
        with self._lock:
            self._take_picture(finished)
            self._done[_PICTURE] = tick_of(frame.time_s)
            self._release()
        return self.picture.lack

    def _miss(self, gap: Gap) -> None:
        if self.picture and not gap.track:
            with self._lock:
                self._take_picture(self.picture.end(gap.start_s))
                self._take_gap(gap, _PICTURE)

    def _hear(self, item: Sound | Gap) -> None:
        if isinstance(item, Sound):
            with self._lock:
                self._done.setdefault(item.track, tick_of(item.start_s))
        self._take_windows(self.sound.feed(item))
        if isinstance(item, Gap) and (self._is_live or not item.is_brief):
            with self._lock:
                self._take_gap(item, item.track)

    def _take_picture(self, picture: PictureTick | None) -> None:
        if picture:
            self._tick(max(self._next, tick_of(picture.time_s))).picture = picture

    def _take_gap(self, gap: Gap, track: int) -> None:
        if self._is_live:
            self._tick(max(self._next, tick_of(gap.end_s) - 1)).gaps.append(gap)
            self._done.pop(track, None)
        else:
            self._done[track] = tick_of(gap.end_s)
        self._release()

    def _take_windows(self, windows: Iterable[SoundWindow]) -> None:
        """The ticks at a window's end are held, and the next window replaces them."""
        for window in windows:
            excerpt = window.excerpt
            first = max(self._done.get(excerpt.track, 0), tick_of(excerpt.start_s))
            done = max(first, tick_of(excerpt.end_s - (0 if self._is_live else EDGE_S)))
            with self.stopwatch("sound features"):
                last = math.ceil(excerpt.end_s / TICK_S - 1e-3)
                ticks = {index: window.at(index * TICK_S) for index in range(first, last)}
            with self._lock:
                for index, sound in ticks.items():
                    self._tick(index).sounds[excerpt.track] = sound
                self._tick(first := max(first, self._next)).transcripts.append(window.transcript)
                for finding in window.findings:
                    if finding.score >= FAINTEST:
                        due = min(tick_of(finding.start_s), last if excerpt.is_last else done - 1)
                        self._tick(max(due, first)).findings.append(finding)
                self._done[excerpt.track] = done
                self._release()

    def _tick(self, index: int) -> Tick:
        """A live track may return with a tick that has already been passed on. That is dropped."""
        tick = Tick(index * TICK_S)
        return self._held.setdefault(index, tick) if index >= self._next else tick

    def _release(self) -> None:
        until = min(self._done.values(), default=math.inf)
        for index in sorted(index for index in self._held if index < until):
            self._next = index + 1
            self._on_tick(self._held.pop(index))


def highest_tags(runtime: Runtime, path: Path, preset: Preset, progress: Progress) -> Tags:
    """Each tag's highest probability anywhere in a file, likeliest first."""
    highest = dict.fromkeys(runtime.shared(Tagger, preset.members).labels, 0.0)

    def note(tick: Tick) -> None:
        for sound in tick.sounds.values():
            for tag, probability in (*sound.tags.items(), *sound.member_tags.items()):
                highest[tag] = max(highest.get(tag, 0), probability)

    recording = Recording(path)
    contents = Contents(sound_tracks=recording.contents.sound_tracks)
    play([recording], Perception(runtime, preset, Zones(), contents, note), progress)
    return dict(sorted(highest.items(), key=lambda pair: -pair[1]))
