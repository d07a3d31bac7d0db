"""The two recipes for describing a picture and a sound, and applying one to a stream."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from core.errors import InputError
from core.features.pictures import has_edges, small_grey
from core.features.spectra import is_silent, level, mel_spectrogram, mfcc, power_spectrogram
from core.media.stream import RATE, Excerpt, Frame, Gap, Sound, Windower
from core.models.catalogue import DINO, VGG, WHISPER
from core.models.pictures import PictureEncoder, VggEncoder
from core.models.runtime import Runtime
from core.models.sound_encoder import BLOCK_S, WINDOW_S, SoundEncoder
from core.perception.stream import Stream

RECIPES = ("default", "paper")
LONGEST_SIDE = 448  # Pictures are read at this size, which is twice what an encoder takes.
# The middle of each stretch in seconds, and a row of features for each.
Stretches = tuple[np.ndarray, np.ndarray]
STEP_S = 2.5  # A video is looked at, and an answer given, this often.
_KEPT_FRAMES = 8


@dataclass(frozen=True)
class Recipe:
    name: str
    models: tuple[str, ...]
    picture: Callable[[np.ndarray], np.ndarray]
    sound: Callable[[np.ndarray], Stretches]  # Takes up to 10 s.


def recipe_named(name: str, runtime: Runtime) -> Recipe:
    if name == "default":
        sound = partial(_whisper_stretches, SoundEncoder(runtime))
        return Recipe(name, (str(DINO), str(WHISPER)), PictureEncoder(runtime).embed, sound)
    if name == "paper":
        return Recipe(name, (str(VGG),), VggEncoder(runtime).embed, mfcc_stretches)
    raise InputError(f"There is no recipe called {name!r}. Choose {' or '.join(RECIPES)}.")


def is_blank(pixels: np.ndarray) -> bool:
    """One colour all over, as behind a lens cap."""
    return bool(pixels[::4, ::4].std(axis=(0, 1)).max() < 2)


def _whisper_stretches(encoder: SoundEncoder, samples: np.ndarray) -> Stretches:
    embedding, _ = encoder.encode(level(samples))
    spans = embedding.spans(length_s=4, hop_s=2)
    middles = [(span.start + min(span.stop, len(embedding.means))) / 2 * BLOCK_S for span in spans]
    return np.array(middles), embedding.pooled(spans)


def mfcc_stretches(samples: np.ndarray) -> Stretches:
    """104 attributes per second: 13 MFCCs from each of 8 overlapping windows."""
    seconds = max(1, len(samples) // RATE)
    whole = np.resize(level(samples), seconds * RATE)
    power = power_spectrogram(whole, size=RATE // 4, hop=RATE // 8)[:-1]
    coefficients = mfcc(mel_spectrogram(power, bands=26), count=13)
    return np.arange(seconds) + 0.5, coefficients.reshape(seconds, 104)


@dataclass(frozen=True)
class SceneFeatures:
    """Of one sense, around one moment."""

    sense: str
    time_s: float
    features: np.ndarray | None  # None for a blank picture, or for silence.


class FeatureStream(Stream[Any]):
    """Its result is the features themselves, for teaching and training."""

    def __init__(self, recipe: Recipe, *, live: bool = False) -> None:
        super().__init__(WINDOW_S if live else math.inf)
        self.frames: list[Frame] = []  # A few of those seen, evenly spread.
        self._found: list[SceneFeatures] = []
        self._recipe = recipe
        early_s = STEP_S / 2 if live else None
        self._windower = Windower(window_s=WINDOW_S, hop_s=WINDOW_S, early_s=early_s)
        self._step, self._count, self._stride = -1, 0, 1

    def result(self) -> Any:
        return self._found

    def _take(self, found: list[SceneFeatures], *, provisional: bool = False) -> None:
        """Those of one frame or one window."""
        self._found += found

    def _see(self, frame: Frame) -> str:
        if (step := int((frame.time_s + 1e-3) / STEP_S)) > self._step:
            self._step = step
            self._keep(frame)
            features = None if is_blank(frame.pixels) else self._recipe.picture(frame.pixels)
            self._take([SceneFeatures("image", frame.time_s, features)])
        return "" if has_edges(small_grey(frame.pixels)) else "blank"

    def _hear(self, item: Sound | Gap) -> None:
        self._describe(self._windower.feed(item))

    def _flush(self) -> None:
        self._describe(self._windower.finish(slack_s=1))

    def _describe(self, excerpts: Iterable[Excerpt]) -> None:
        for excerpt in excerpts:
            self._take(list(self._features(excerpt)), provisional=excerpt.provisional)

    def _features(self, excerpt: Excerpt) -> Iterator[SceneFeatures]:
        if is_silent(excerpt.samples):
            times = np.arange(excerpt.start_s, excerpt.end_s, STEP_S)
            yield from (SceneFeatures("audio", float(time_s), None) for time_s in times)
            return
        for middle_s, features in zip(*self._recipe.sound(excerpt.samples), strict=True):
            around = excerpt.samples[
                int(max(0, middle_s - 1.5) * RATE) : int((middle_s + 1.5) * RATE)
            ]
            heard = None if is_silent(around) else features
            yield SceneFeatures("audio", excerpt.start_s + float(middle_s), heard)

    def _keep(self, frame: Frame) -> None:
        if self._count % self._stride == 0:
            self.frames.append(frame)
        self._count += 1
        if len(self.frames) > _KEPT_FRAMES:
            self.frames, self._stride = self.frames[::2], self._stride * 2
