"""Two-second bursts of picture and sound: from real clips, and composed from labelled parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from rich.progress import track

from core.engine import Engine
from core.media.pictures import read_photo
from core.media.recording import Contents
from core.media.stream import Excerpt, Frame
from core.monitor.causes import BURST_TICKS, picture_token, sound_token
from core.perception.perception import Perception
from core.perception.picture.zones import Zones
from core.perception.presets import PRESETS
from core.perception.sound.tags import TAGGER, Tagger
from core.perception.sound.windows import SoundWindow
from core.perception.sound.words import Encoding
from core.perception.stream import play
from core.perception.ticks import TICK_S, Tick
from core.training.cache import cached
from core.training.clips import fold_of, read_manifest
from core.training.labels import CAUSES, HAZARD_OF_LABEL, MOVING_CLIPS
from core.training.mixing import load
from core.training.monitor.tags import fit_tagger, tag_of, tagged_clips
from core.training.observing import observe
from core.training.progress import CONSOLE

UNKNOWN = -1
_PER_LABEL = 36
_PRESET = replace(PRESETS["standard"], frame_s=0.25, detect_s=np.inf)


@dataclass(frozen=True)
class Part:
    """One sense's burst."""

    tokens: np.ndarray
    label: str
    fold: int
    moving: int = UNKNOWN


@dataclass(frozen=True)
class Burst:
    picture: np.ndarray
    sound: np.ndarray
    cause: int
    moving: int
    fold: int


def _stream(engine: Engine, contents: Contents) -> tuple[Perception, list[Tick]]:
    ticks: list[Tick] = []
    return Perception(engine.runtime, _PRESET, Zones(), contents, ticks.append), ticks


def real_clips(
    engine: Engine, data: Path, split: str, tags: Sequence[str]
) -> list[tuple[Part, Part]]:
    """The picture and the sound of each burst in `videos/av`."""
    rows = read_manifest(data / "videos", split).query("task == 'av'")

    def compute() -> Iterator[tuple[Part, Part]]:
        for row in track(list(rows.itertuples()), "Watching clips", console=CONSOLE):
            recording = _PRESET.recording(row.path)
            stream, ticks = _stream(engine, recording.contents)
            play([recording], stream, lambda *_: None)
            moving = 1 if row.label in MOVING_CLIPS else UNKNOWN
            for start in range(0, len(ticks) - BURST_TICKS + 1, 2):
                burst = ticks[start : start + BURST_TICKS]
                picture = np.stack([picture_token(tick.picture) for tick in burst])
                sound = np.stack([sound_token(tick.sound, tags) for tick in burst])
                fold = fold_of(row.group)
                yield Part(picture, row.label, fold, moving), Part(sound, row.label, fold)

    return cached(
        engine.settings,
        "clips",
        [*rows.path, engine.runtime.checkpoint(TAGGER)],
        lambda: list(compute()),
    )


def filmed_photos(engine: Engine, data: Path, split: str) -> list[Part]:
    """Photos as a camera would film them, half of them with something moving."""
    scenes = read_manifest(data / "scenes", split).query("modality != 'audio'")
    rows = pd.concat([scenes, read_manifest(data / "hazards", split)]).sample(
        frac=1, random_state=0
    )
    rows = rows[
        rows.groupby("label").cumcount() < _PER_LABEL * (1 + rows.label.isin(HAZARD_OF_LABEL))
    ]
    rng = np.random.default_rng(0)

    def compute() -> Iterator[Part]:
        for row in track(list(rows.itertuples()), "Filming photos", console=CONSOLE):
            moving = int(rng.integers(2))
            stream, ticks = _stream(engine, Contents(video=True))
            for frame in _film(read_photo(row.path, longest=768), bool(moving), rng):
                stream.feed(frame)
            stream.finish()
            tokens = [picture_token(tick.picture) for tick in ticks[-BURST_TICKS:]]
            yield Part(np.stack(tokens), row.label, fold_of(row.group), moving)

    return cached(engine.settings, "filmed", rows.path, lambda: list(compute()))


def _film(photo: np.ndarray, moving: bool, rng: np.random.Generator) -> Iterator[Frame]:
    """With sensor noise and flicker. What moves is an oval cut from the photo itself."""
    size = np.array(photo.shape[1::-1])
    oval = np.zeros(photo.shape[:2], np.uint8)
    centre, axes = size * rng.uniform(0.3, 0.7, 2), size * rng.uniform(0.06, 0.3, 2)
    cv2.ellipse(oval, (tuple(centre), tuple(axes * 2), 0), 1, cv2.FILLED)
    step = rng.normal(size=2)
    step *= size.max() * rng.uniform(0.01, 0.06) / np.hypot(*step) * moving
    noise = rng.uniform(0, 4)
    for index in range(BURST_TICKS + 1):
        shift = (step * index).round().astype(int)[::-1]
        covered = np.roll(oval, shift, (0, 1))[..., None] > 0
        light = np.where(covered, np.roll(photo, shift, (0, 1)), photo) * rng.uniform(0.99, 1.01)
        light += rng.normal(0, noise, (*oval.shape, 1))
        yield Frame(index * TICK_S, light.clip(0, 255).astype(np.uint8))


def heard_sounds(engine: Engine, data: Path, split: str, tags: Sequence[str]) -> list[Part]:
    """The loudest burst of each clip.

    A training clip is tagged by a tagger that has not heard it. Else the fusion would learn that
    the sound is never wrong.
    """
    clips = tagged_clips(data, split)

    def compute() -> Iterator[Part]:
        windows = observe(engine.runtime, clips)
        for fold in sorted({window.fold for window in windows}):
            others = [window for window in windows if window.fold != fold]
            head = fit_tagger(others, tags, hidden=256, epochs=10) if split == "train" else None
            tagger = Tagger(engine.runtime, (), head)
            for window in windows:
                if window.fold == fold:
                    excerpt = Excerpt(0, load(window.parts[0].path))
                    encoding = Encoding(excerpt.samples, window.embedding, None)
                    heard = SoundWindow.tagged(excerpt, encoding, tagger)
                    first = max(0, int(window.energy[0].argmax()) - 1)
                    ticks = [heard.at((first + tick) * TICK_S) for tick in range(BURST_TICKS)]
                    tokens = np.stack([sound_token(tick, tags) for tick in ticks])
                    yield Part(tokens, tag_of(window.parts[0]), fold)

    files = [*(clip.path for clip in clips), engine.runtime.checkpoint(TAGGER)]
    return cached(engine.settings, "bursts", files, lambda: list(compute()))


def as_bursts(pairs: Sequence[tuple[Part, Part]]) -> list[Burst]:
    causes = {label: index for index, cause in enumerate(CAUSES.values()) for label in cause.clips}
    return [
        Burst(picture.tokens, sound.tokens, causes[picture.label], picture.moving, picture.fold)
        for picture, sound in pairs
        if picture.label in causes
    ]


def composed(pictures: Sequence[Part], sounds: Sequence[Part], per_cause: int) -> list[Burst]:
    """Each cause's sounds, mostly with the pictures that suit it. Give parts of one split."""
    rng, bursts = np.random.default_rng(0), []
    ordinary = [part for part in pictures if part.label not in HAZARD_OF_LABEL]
    for index, cause in enumerate(CAUSES.values()):
        heard = [own for tag in cause.tags if (own := [s for s in sounds if s.label == tag])]
        suited = [part for part in pictures if part.label in cause.pictures] or ordinary
        needs_picture = bool(set(cause.pictures) & {*HAZARD_OF_LABEL, "fight"})
        for _ in range(per_cause if heard else 0):
            pool = suited if needs_picture or rng.random() < 0.8 else ordinary
            own = heard[rng.integers(len(heard))]
            picture, sound = pool[rng.integers(len(pool))], own[rng.integers(len(own))]
            bursts.append(Burst(picture.tokens, sound.tokens, index, picture.moving, picture.fold))
    return bursts
