"""Sounds that no data set of ours holds: spoken sentences, and plain electronic noise."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.progress import track
from scipy import signal

from core.media.stream import RATE
from core.media.writing import write_sound
from core.models.catalogue import HubModel
from core.training.clips import Clip
from core.training.degrade import coloured_noise
from core.training.progress import CONSOLE

PIPER = HubModel("rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413", ())
NOISES = 90
# No test voice is heard in training.
VOICES = {
    "train": ("en_US-ljspeech-medium", "en_US-john-medium", "en_US-bryce-medium"),
    "test": ("en_US-kristin-medium", "en_US-norman-medium", "en_GB-cori-high"),
}


def speak(text: str, voice: str, *, slowness: float = 1.0) -> np.ndarray:
    from piper import SynthesisConfig

    chunks = list(_voice(voice).synthesize(text, SynthesisConfig(length_scale=slowness)))
    rate = chunks[0].sample_rate
    samples = np.concatenate([np.pad(chunk.audio_float_array, (0, rate // 6)) for chunk in chunks])
    return signal.resample_poly(samples, RATE, rate) * 0.7


@cache
def _voice(name: str) -> Any:
    from piper import PiperVoice

    file = f"en/{name.replace('-', '/')}/{name}.onnx"
    return PiperVoice.load(PIPER.file(file), PIPER.file(f"{file}.json"))


def spoken_clips(sentences: pd.DataFrame, voices: Sequence[str], folder: Path) -> list[Clip]:
    """Each sentence in one of the voices, labelled with its kind."""
    clips = []
    for row in track(list(sentences.itertuples()), "Speaking sentences", console=CONSOLE):
        digest = hashlib.sha256(row.text.encode()).digest()
        voice, slowness = voices[digest[0] % len(voices)], 0.8 + digest[1] / 255 * 0.3
        path = folder / voice / f"{digest.hex()[:16]}.opus"
        _write_once(path, partial(speak, row.text, voice, slowness=slowness))
        clips.append(Clip(path, row.kind, row.text, voice, "spoken", row.text))
    return clips


def noise_clips(folder: Path) -> list[Clip]:
    """Hiss, hum, tones, sweeps and beeps."""
    paths = [folder / f"{seed}.opus" for seed in range(NOISES)]
    for seed, path in enumerate(paths):
        _write_once(path, partial(_noise, seed))
    return [Clip(path, "noise", path.stem, "synthetic", "noise") for path in paths]


def _noise(seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    time = np.arange(int(rng.uniform(1, 7) * RATE)) / RATE
    pitch = np.exp(rng.uniform(np.log(50), np.log(3000), 2))
    if seed % 3 == 0:
        sound = coloured_noise(len(time), rng)
    elif seed % 9 == 1:
        sound = signal.chirp(time, pitch[0], time[-1], pitch[1])
    else:
        overtones = range(1, rng.choice([2, 4, 7]))
        sound = np.sum([np.sin(2 * np.pi * pitch[0] * n * time) / n**2 for n in overtones], axis=0)
        if seed % 2:
            sound *= time * rng.uniform(0.7, 5) % 1 < rng.uniform(0.05, 0.6)
    return 0.5 * sound / np.abs(sound).max()


def _write_once(path: Path, make: Callable[[], np.ndarray]) -> None:
    """As Opus, like the recorded clips, so that the codec does not reveal the label."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_sound(path.with_suffix(".draft"), make())
        path.with_suffix(".draft").replace(path)
