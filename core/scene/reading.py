"""From files to a recipe's features, as they stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.features.spectra import is_silent
from core.media.container import Progress, Track
from core.media.pictures import Frame, VideoTrack, contents_of, read_photo
from core.media.sound import RATE, SoundTrack
from core.media.windows import Excerpt, Windower
from core.models.sound_encoder import WINDOW_S
from core.scene.recipes import LONGEST_SIDE, Recipe, is_blank

STEP_S = 2.5  # A video is looked at, and an answer given, this often.
_KEPT_FRAMES = 8


@dataclass(frozen=True)
class Glimpse:
    """What one sense took in around one moment."""

    sense: str
    time_s: float
    features: np.ndarray | None  # None for a blank picture, or for silence.


class Observer:
    """Turns one stream's frames and sound into glimpses."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._windower = Windower(window_s=WINDOW_S, hop_s=WINDOW_S)

    def see(self, frame: Frame) -> Glimpse:
        features = None if is_blank(frame.pixels) else self._recipe.picture(frame.pixels)
        return Glimpse("image", frame.time_s, features)

    def hear(self, samples: np.ndarray) -> Iterator[Glimpse]:
        for excerpt in self._windower.feed(samples):
            yield from self._glimpses(excerpt)

    def finish(self) -> Iterator[Glimpse]:
        for excerpt in self._windower.finish(slack_s=1):
            yield from self._glimpses(excerpt)

    def _glimpses(self, excerpt: Excerpt) -> Iterator[Glimpse]:
        if is_silent(excerpt.samples):
            times = np.arange(excerpt.start_s, excerpt.end_s, STEP_S)
            yield from (Glimpse("audio", float(time_s), None) for time_s in times)
            return
        for middle_s, features in zip(*self._recipe.sound(excerpt.samples), strict=True):
            around = excerpt.samples[
                int(max(0, middle_s - 1.5) * RATE) : int((middle_s + 1.5) * RATE)
            ]
            heard = None if is_silent(around) else features
            yield Glimpse("audio", excerpt.start_s + float(middle_s), heard)


class Recording:
    """A video, a photo, a sound, or a picture and a sound. Iterating replays it."""

    def __init__(
        self,
        paths: Sequence[Path],
        recipe: Recipe,
        progress: Progress,
    ) -> None:
        found = [(path, contents_of(path)) for path in paths]
        self._photos = [path for path, has in found if has.photo]
        self._videos = [
            VideoTrack(path, every_s=STEP_S, longest=LONGEST_SIDE)
            for path, has in found
            if has.video
        ]
        self._sounds = [SoundTrack(path) for path, has in found if has.sound]
        if not paths or len(self._photos + self._videos) > 1 or len(self._sounds) > 1:
            raise InputError("Give one video, one photo, one sound, or one photo and one sound.")
        self._observer = Observer(recipe)
        self._progress = progress
        self._tracks: list[Track] = [*self._videos, *self._sounds]
        self._stride = 1
        self.frames: list[Frame] = []  # A few of those seen, evenly spread.

    @property
    def duration_s(self) -> float:
        return max((track.position_s for track in self._tracks), default=0.0)

    @property
    def notices(self) -> list[str]:
        return [notice for track in self._tracks for notice in track.notices]

    def __iter__(self) -> Iterator[Glimpse]:
        stills = [Frame(0, read_photo(path, longest=LONGEST_SIDE)) for path in self._photos]
        for index, frame in enumerate(self._videos[0] if self._videos else stills):
            self._keep(index, frame)
            yield self._observer.see(frame)
            self._report()
        for track in self._sounds:
            for samples in track:
                yield from self._observer.hear(samples)
                self._report()
        yield from self._observer.finish()

    def _keep(self, index: int, frame: Frame) -> None:
        if index % self._stride == 0:
            self.frames.append(frame)
        if len(self.frames) > _KEPT_FRAMES:
            self.frames, self._stride = self.frames[::2], self._stride * 2

    def _report(self) -> None:
        if self._tracks:
            done_s = sum(track.position_s for track in self._tracks) / len(self._tracks)
            self._progress(done_s, self._tracks[0].stated_duration_s)
