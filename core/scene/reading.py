"""From files to a recipe's features, as they stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.features.spectra import is_silent
from core.media.ahead import ahead
from core.media.container import Progress
from core.media.pictures import Frame
from core.media.replay import Replay
from core.media.sound import RATE
from core.media.windows import EagerWindower, Excerpt, Windower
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

    def __init__(self, recipe: Recipe, *, live: bool = False) -> None:
        self._recipe = recipe
        self.windower = (EagerWindower if live else Windower)(window_s=WINDOW_S, hop_s=WINDOW_S)

    def see(self, frame: Frame) -> Glimpse:
        features = None if is_blank(frame.pixels) else self._recipe.picture(frame.pixels)
        return Glimpse("image", frame.time_s, features)

    def hear(self, samples: np.ndarray) -> Iterator[Glimpse]:
        for excerpt in self.windower.feed(samples):
            yield from self._glimpses(excerpt)

    def finish(self) -> Iterator[Glimpse]:
        for excerpt in self.windower.finish(slack_s=1):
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

    def __init__(self, paths: Sequence[Path], recipe: Recipe, progress: Progress) -> None:
        self._replays = [Replay(path, every_s=STEP_S, longest=LONGEST_SIDE) for path in paths]
        found = [replay.contents for replay in self._replays]
        pictures, sounds = sum(c.photo or c.video for c in found), sum(c.sound for c in found)
        if not paths or pictures > 1 or sounds > 1:
            raise InputError("Give one video, one photo, one sound, or one photo and one sound.")
        self._observer = Observer(recipe)
        self._progress = progress
        self._count, self._stride = 0, 1
        self.frames: list[Frame] = []  # A few of those seen, evenly spread.

    @property
    def duration_s(self) -> float:
        return max(replay.position_s for replay in self._replays)

    @property
    def notices(self) -> list[str]:
        return [notice for replay in self._replays for notice in replay.notices]

    def __iter__(self) -> Iterator[Glimpse]:
        for replay in self._replays:
            for item in ahead(replay):
                self._progress(replay.position_s, replay.stated_duration_s)
                if isinstance(item, Frame):
                    self._keep(item)
                    yield self._observer.see(item)
                else:
                    yield from self._observer.hear(item)
        yield from self._observer.finish()

    def _keep(self, frame: Frame) -> None:
        if self._count % self._stride == 0:
            self.frames.append(frame)
        self._count += 1
        if len(self.frames) > _KEPT_FRAMES:
            self.frames, self._stride = self.frames[::2], self._stride * 2
