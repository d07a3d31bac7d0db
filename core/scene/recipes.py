"""The two ways to describe a picture and a sound. Everything after them is shared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.errors import InputError
from core.features.spectra import level, mel_spectrogram, mfcc, power_spectrogram
from core.media.sound import RATE
from core.models.catalogue import DINO, VGG, WHISPER
from core.models.picture_encoder import PictureEncoder, VggEncoder
from core.models.runtime import Runtime
from core.models.sound_encoder import BLOCK_S, SoundEncoder

RECIPES = ("default", "paper")
LONGEST_SIDE = 448  # Pictures are read at this size, which is twice what an encoder takes.
# The middle of each stretch in seconds, and a row of features for each.
Stretches = tuple[np.ndarray, np.ndarray]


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
