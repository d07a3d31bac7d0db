"""The recordings that the detector learns from: decoded once, each with its tags and pools."""

import tomllib
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import resources
from itertools import groupby
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy import fft

from core.errors import InputError
from core.features.spectra import is_silent, power_spectrogram
from core.media.sound import read_sound
from core.media.stream import RATE
from core.settings import Settings
from core.training.cache import cached
from core.training.clips import Clip, listed_clips
from core.training.progress import CONSOLE

LABELS = tomllib.loads((resources.files("core.training.sound") / "labels.toml").read_text("utf-8"))
COLLECTIONS = (
    *("sounds", "effects", "voices"),
    *(f"more/{name}" for name in ("background", "events", "bursts", "calls", "voices", "further")),
)
_LONGEST_S = 30
_FRAME = RATE // 20
_PLAIN_BURSTS = 6  # One in so many is kept of the bursts that resemble no emergency.


@dataclass(frozen=True)
class LabelledSound:
    """A clip without the silence at its ends."""

    clip: Clip
    tags: tuple[str, ...]
    pools: tuple[str, ...]
    stored: np.ndarray = field(repr=False, compare=False)

    @property
    def samples(self) -> np.ndarray:
        return np.asarray(self.stored, np.float32) / 32767

    @property
    def duration_s(self) -> float:
        return len(self.stored) / RATE

    @property
    def is_unspecific(self) -> bool:
        return self.clip.label in LABELS["unspecific"] or self.clip.collection == "more/bursts"

    @property
    def is_held_out(self) -> bool:
        """A fifth of the groups are left out of fitting, and choose the thresholds."""
        return zlib.crc32(self.clip.group.encode()) % 5 == 0


def sound_clips(data: Path, split: str) -> list[Clip]:
    clips = [clip for name in COLLECTIONS for clip in listed_clips(data, name, split)]
    chosen = {label for labels in LABELS["bursts"].values() for label in labels}
    return [
        clip
        for clip in clips
        if clip.label not in LABELS["skipped"]
        and (
            clip.collection != "more/bursts"
            or clip.label in chosen
            or zlib.crc32(clip.path.name.encode()) % _PLAIN_BURSTS == 0
        )
    ]


def labelled_sounds(settings: Settings, clips: Iterable[Clip]) -> list[LabelledSound]:
    """Those of the clips that can be decoded, and whose meaning is clear."""

    def origin(clip: Clip) -> tuple[str, str]:
        return clip.collection, clip.source

    found = []
    for _, own in groupby(sorted(clips, key=origin), origin):
        listed = list(own)
        paths = [clip.path for clip in listed]
        joined, ends, tones = cached(
            settings, "decoded", paths, partial(_decoded, paths), mapped=True
        )
        for clip, stored, tone in zip(
            listed, np.split(np.asarray(joined), ends[:-1]), tones, strict=True
        ):
            if len(stored) and (meaning := _meaning(clip, *tone)):
                found.append(LabelledSound(clip, *meaning, stored))
    return found


def _meaning(
    clip: Clip, shrill_s: float, breaths: float
) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Its tags and its pools."""
    label, collection = LABELS["same"].get(clip.label, clip.label), clip.collection
    if collection.endswith("bursts"):
        kind = next((kind for kind, labels in LABELS["bursts"].items() if label in labels), None)
        is_picked = {"scream": shrill_s >= 0.4, "crying_adult": breaths >= 3, "skipped": False}
        if kind in is_picked:
            return ((kind,), (kind,)) if is_picked[kind] else None
        tags: tuple[str, ...] = ("laughing",) if kind == "laughing" else ()
        return tags, ("cheerful" if kind else "vocal_burst",)
    if collection.endswith("calls"):
        word, tone = label.split("_")
        is_help = word in ("help", "bacho")
        if tone in ("calm", "happy"):
            # A quiet "help" may come from someone too weak to shout, so it counts for neither side.
            return (
                (("speech", "word_help"), ("calm_call",)) if is_help else (("speech",), ("word",))
            )
        if is_help:
            return ("call_for_help", "speech", "yell", "word_help"), ("call_for_help",)
        return ("speech", "yell"), ("yell",)  # A shouted "stop" is no call, but not calm either.
    if collection == "spoken":
        kinds = {"threat": "spoken_threat", "plea": "spoken_threat", "call": "spoken_call"}
        return ("speech",), (kinds.get(label, "sentence"),)
    if collection.endswith("voices"):
        tags = tuple(LABELS["voices"].get(label, ["speech"]))
        if tags[0] != "speech":
            return tags, tags[:1]
        return tags, ("lively",) if "joy" in tags else ("speech", "talk")
    pools = [name for name, labels in LABELS["pools"].items() if label in labels]
    if label in LABELS["unspecific"] or label in LABELS["quiet"]:
        return (), tuple(pools)
    pools += {"speech": ["talk"], "music": ["music"]}.get(label, [])
    if "lookalike" not in pools:
        pools.append(label if label in LABELS["foreground"] else "other")
    return (label,), tuple(pools)


def _decoded(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the samples, where each clip ends, and what `_tone` says of it."""
    sounds = []
    for path in track(paths, f"Decoding {paths[0].parent.name}", console=CONSOLE):
        try:
            sounds.append(_trimmed(read_sound(path)))
        except InputError as error:
            CONSOLE.print(f"Left out: {error}", markup=False)
            sounds.append(np.zeros(0, np.int16))
    tones = [_tone(each / 32767) if 0 < len(each) < 6 * RATE else (0, 0) for each in sounds]
    return np.concatenate(sounds), np.cumsum([len(each) for each in sounds]), np.array(tones)


def _trimmed(samples: np.ndarray) -> np.ndarray:
    if len(samples) < _FRAME // 2 or is_silent(samples):
        return np.zeros(0, np.int16)
    samples = samples - samples.mean()
    power = frame_power(samples)
    heard = np.flatnonzero(power >= power.max() / 3000)
    first = max(0, heard[0] - 1, min(power.argmax() - 20, heard[-1] - 20 * _LONGEST_S))
    samples = samples[first * _FRAME : (heard[-1] + 3) * _FRAME][: _LONGEST_S * RATE]
    return (samples * (32767 / np.abs(samples).max())).astype(np.int16)


def frame_power(samples: np.ndarray) -> np.ndarray:
    """Per twentieth of a second."""
    return np.add.reduceat(samples**2, np.arange(0, len(samples), _FRAME)) / _FRAME


def at_level(samples: np.ndarray, level_db: float) -> np.ndarray:
    """At that level while it sounds, whatever its pauses."""
    power = frame_power(samples) + 1e-12
    return samples * np.float32(
        10 ** (level_db / 20) / np.sqrt(power[power >= power.max() / 100].mean())
    )


def _tone(samples: np.ndarray) -> tuple[float, float]:
    """For how long a voice is loud, high and strained at once; and how many bursts it has."""
    power = power_spectrogram(samples.astype(np.float32), size=512, hop=320)
    loudness = power.sum(axis=1) + 1e-12
    is_loud = loudness >= loudness.max() / 10
    is_strained = power[:, 24:].sum(axis=1) > 0.6 * loudness  # Above 750 Hz.
    periods = 8 + fft.irfft(power)[:, 8:200].argmax(axis=1)
    is_shrill = is_loud & is_strained & (RATE / periods > 330)
    onsets = np.diff((loudness >= loudness.max() / 30).astype(int), prepend=0) > 0
    return float(is_shrill.sum() * 0.02), float(onsets.sum())
