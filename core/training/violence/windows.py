"""The windows that the forest and the fusion are fitted on."""

from pathlib import Path

from core.models.runtime import Runtime
from core.perception.sound.own_head import VIOLENT_CLASSES
from core.training.clips import Clip
from core.training.observing import Observation, observe
from core.training.synthesis import VOICES, noise_clips, spoken_clips
from core.training.texts import written_sentences
from core.training.violence.corpus import everyday_clips, recorded_clips, sound_class

# Few in the data, and the likeliest false alarms.
LOOK_ALIKES = (
    "laughter",
    "laughing",
    "cheering_applause",
    "children_playing",
    "coughing",
    "music_vocal",
    "music_instrumental",
    "street_music",
)
PASSES = 3
_SPOKEN = ("threat", "plea", "lookalike", "everyday", "rude")


def recorded_windows(runtime: Runtime, data: Path) -> list[Observation]:
    """Every training clip as it is, and then several times in medleys."""
    clips = recorded_clips(data, "train")
    everyday = everyday_clips(data) + noise_clips(runtime.settings.home / "cache" / "noise")
    scarce = [clip for clip in clips if sound_class(clip) in (*VIOLENT_CLASSES, *LOOK_ALIKES)]
    voices = [clip for clip in clips if clip.collection == "voices"]
    # Encoding each of these in every pass would double the time and add little.
    others = sorted({*clips, *everyday} - {*voices, *scarce}, key=lambda clip: clip.path)
    windows = observe(runtime, clips + everyday, words=True)
    for seed in range(PASSES):
        windows += observe(
            runtime,
            voices + scarce * 2 + others[seed % 2 :: 2],
            seed=seed,
            backgrounds=backgrounds_of(everyday),
            words=seed == 0,
        )
    return windows


def vocal_windows(runtime: Runtime, data: Path) -> list[Observation]:
    """More medleys of what is hardest to tell apart: voices, screams, laughter, crowds and song."""
    clips = recorded_clips(data, "train")
    hard = [clip for clip in clips if clip.label in (*LOOK_ALIKES, "scream", "crying_baby")]
    voices = [clip for clip in clips if clip.collection == "voices"]
    backgrounds = backgrounds_of(everyday_clips(data))
    return [
        window
        for seed in range(PASSES, 2 * PASSES)
        for window in observe(
            runtime, voices + hard * 2, seed=seed, backgrounds=backgrounds, words=seed == PASSES
        )
    ]


def spoken_windows(runtime: Runtime, data: Path, sentences: int) -> list[Observation]:
    """Threats and harmless sentences that the language classifier was not fitted on.

    They are spoken by a synthesiser, alone and then among real voices, sounds and noise.
    """
    said = written_sentences("train").query("held_out and kind in @_SPOKEN")
    held_out = said.sample(frac=1, random_state=0)
    folder = runtime.settings.home / "cache" / "speech"
    spoken = spoken_clips(held_out[:sentences], VOICES["train"], folder)
    company = recorded_clips(data, "train")[::12]
    backgrounds = backgrounds_of(everyday_clips(data))
    return observe(runtime, spoken, words=True) + observe(
        runtime, spoken + company, seed=0, backgrounds=backgrounds, words=True
    )


def backgrounds_of(everyday: list[Clip]) -> list[Clip]:
    return [clip for clip in everyday if clip.label in ("ambience", "machine")]
