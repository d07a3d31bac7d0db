"""The clips that the violence check learns from and is tested on, and what each label means."""

from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from core.perception.sound.own_head import VIOLENT_CLASSES
from core.training.clips import Clip, class_folder, listed_clips
from core.training.labels import AMBIGUOUS_SOUNDS, VOICE_CLASSES

OWN_CLASSES = ("violent", "non_violent")
SPOKEN_VIOLENCE = ("threat", "plea")
_VIOLENT_VOICES = ("shouting", "distress")


def recorded_clips(data: Path, split: str) -> list[Clip]:
    """Clips from the manifests under `data`, and from its folders per class."""
    clips = [
        clip
        for collection in ("voices", "sounds", "effects")
        for clip in listed_clips(data, collection, split)
        if clip.label not in AMBIGUOUS_SOUNDS
    ]
    clips += [
        Clip(row.path, row.label, row.group, row.source, "own")
        for name in OWN_CLASSES
        if (data / name).is_dir()
        for row in class_folder(data / name, split).itertuples()
    ]
    if {sounds_violent(clip) for clip in clips} != {True, False}:
        raise InputError(
            f"{data} needs a `violent` and a `non_violent` folder of recordings, or manifests "
            "in `voices`, `sounds` and `effects`. docs/training.md describes both."
        )
    return clips


def everyday_clips(data: Path) -> list[Clip]:
    """Harmless sound from the other tasks' training data: places, machines and knocks."""
    # Those two sources also supply test clips of `sounds`.
    places = "modality == 'audio' and not source.str.contains('ESC-50|Kitchen20')"
    kinds = {
        "ambience": listed_clips(data, "scenes", "train", places),
        "machine": listed_clips(data, "machines", "train")[::4],
        "knock": listed_clips(data, "videos", "train", "source == 'greatest-hits'"),
    }
    return [replace(clip, label=label) for label, clips in kinds.items() for clip in clips]


def voice_class(clip: Clip) -> str | None:
    """None for a clip that is no voice."""
    if clip.collection in ("voices", "own"):
        return VOICE_CLASSES.get(clip.label, "calm")
    return "calm" if clip.collection == "spoken" or clip.label == "speech" else None


def sound_class(clip: Clip) -> str:
    if clip.collection in ("voices", "spoken") and clip.label != "scream":
        return "speech"
    return clip.label


def sounds_violent(clip: Clip) -> bool:
    return voice_class(clip) in _VIOLENT_VOICES or sound_class(clip) in VIOLENT_CLASSES


def is_violent(clip: Clip) -> bool:
    return sounds_violent(clip) or clip.label in SPOKEN_VIOLENCE
