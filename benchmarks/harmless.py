"""Assembling harmless talk and household sound from the labelled data."""

from pathlib import Path

import numpy as np

from core.media.sound import read_sound
from core.media.stream import RATE
from core.training.clips import Clip, listed_clips

TALK = ("neutral", "calm", "read speech", "speech", "happy", "happiness", "sad", "sadness")
HOUSEHOLD = (
    *("blender", "boiling_water", "breathing", "brushing_teeth", "can_opening", "cat", "clapping"),
    *("clock_tick", "coughing", "cutlery", "dog", "door_slam", "door_wood_creaks", "fridge"),
    *("door_wood_knock", "drinking_sipping", "footsteps", "frying_pan", "keyboard_typing"),
    *("keys_drop", "laughing", "laughter", "microwave", "mouse_click", "music_instrumental"),
    *("music_vocal", "phone", "plates", "pouring_water", "sneezing", "snoring", "stove_burner"),
    *("stove_fan", "toilet_flush", "vacuum_cleaner", "washing_machine", "water_flowing"),
    *("water_drops", "hair_dryer", "daily_activity", "room_background"),
)


def harmless_clips(data: Path, split: str) -> list[Clip]:
    clips = [c for name in ("voices", "sounds", "effects") for c in listed_clips(data, name, split)]
    return [clip for clip in clips if clip.label in TALK + HOUSEHOLD]


def assemble(clips: list[Clip], seconds: float) -> tuple[np.ndarray, list[tuple[float, Clip]]]:
    """The clips in random order, up to 2 s apart, over a room's hiss; and when each begins."""
    rng = np.random.default_rng(0)
    sound = rng.normal(0, 0.001, int(seconds * RATE)).astype(np.float32)
    cursor, starts = 0, []
    while cursor < len(sound):
        for index in rng.permutation(len(clips)):
            if cursor < len(sound):
                samples = read_sound(clips[index].path)[: min(15 * RATE, len(sound) - cursor)]
                gain = rng.uniform(0.1, 0.6) / (np.abs(samples).max() + 1e-6)
                sound[cursor : cursor + len(samples)] += samples * gain
                starts.append((cursor / RATE, clips[index]))
                cursor += len(samples) + int(rng.uniform(0.3, 2) * RATE)
    return sound, starts
