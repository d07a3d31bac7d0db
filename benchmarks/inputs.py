"""The benchmarks' inputs: a few source clips, looped and scaled to each length and size."""

import argparse
import hashlib
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np

from core.media.pictures import VideoTrack
from core.media.sound import read_sound
from core.media.stream import RATE, Frame
from core.media.writing import write_sound, write_video
from core.settings import Settings

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
EXAMPLES = ROOT / "gradio_app" / "examples"
SIZES = {"480p": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
_FPS = 25


def add_sources(parser: argparse.ArgumentParser) -> None:
    """The defaults are from the labelled data where it is present, and else the app's examples."""
    speech = sorted((DATA / "voices" / "librispeech").glob("*.opus"))
    usual = {
        "speech": (speech, [EXAMPLES / "plea-amid-talk.ogg"], "recordings of talk"),
        "busy": (
            DATA / "videos/tracking/TUD-Stadtmitte.mp4",
            EXAMPLES / "table.mp4",
            "a busy video",
        ),
        "quiet": (
            DATA / "videos/ordinary/intel_bottle-detection.mp4",
            EXAMPLES / "walk.mp4",
            "a video whose first frame stands for an empty room",
        ),
    }
    for name, (labelled, example, meaning) in usual.items():
        default = labelled if DATA.is_dir() else example
        parser.add_argument(
            f"--{name}",
            type=Path,
            nargs="+" if name == "speech" else None,
            default=default,
            help=meaning,
        )
    parser.add_argument("--photo", type=Path, default=EXAMPLES / "path.jpg")


@dataclass
class Inputs:
    """Each file is made once, and kept in Hearsight's cache."""

    sources: argparse.Namespace

    def _path(self, name: str) -> Path:
        given = repr([self.sources.speech, self.sources.busy, self.sources.quiet]).encode()
        folder = Settings().home / "cache" / f"benchmark-{hashlib.sha256(given).hexdigest()[:8]}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def talk(self, seconds: int, *, half: bool = False) -> np.ndarray:
        """With `half`, every other half minute is only a room's noise."""
        speech = np.concatenate([read_sound(path) for path in self.sources.speech])
        samples = np.resize(speech, seconds * RATE)
        if half:
            samples[np.arange(len(samples)) // (30 * RATE) % 2 == 1] = 0
        return samples + _room(seconds)

    def sound(self, seconds: int, *, half: bool = False) -> Path:
        if not (path := self._path(f"talk-{seconds}-{half}.flac")).exists():
            write_sound(path, self.talk(seconds, half=half), container="flac", codec="flac")
        return path

    def frames(self, kind: str) -> list[np.ndarray]:
        """A loop, which plays forwards and then backwards."""
        track = VideoTrack(getattr(self.sources, kind), every_s=0, longest=640)
        frames = [frame.pixels for frame in islice(track, 100 if kind == "busy" else 1)]
        if kind == "quiet":
            grain = np.random.default_rng(0).normal(0, 2, (12, *frames[0].shape[:2], 1))
            frames = list((frames[0] + grain).clip(0, 255).astype(np.uint8))
        frames = [cv2.resize(frame, SIZES["480p"]) for frame in frames]
        return frames + frames[::-1]

    def video(self, kind: str, size: str, seconds: int) -> Path:
        """A busy one has talk for a third of its length, and a quiet one only a room's noise."""
        if not (path := self._path(f"{kind}-{size}-{seconds}.mp4")).exists():
            loop = islice(cycle(self.frames(kind)), seconds * _FPS)
            frames = (Frame(i / _FPS, cv2.resize(each, SIZES[size])) for i, each in enumerate(loop))
            sound = _room(seconds)
            if kind == "busy":
                sound = np.where(
                    np.arange(len(sound)) // (10 * RATE) % 3, sound, self.talk(seconds)
                )
            write_video(draft := path.with_stem("draft"), frames, np.array_split(sound, seconds))
            draft.replace(path)
        return path


def seconds_of(path: Path) -> float:
    with av.open(path) as container:
        return (container.duration or 0) / av.time_base


def _room(seconds: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(seconds * RATE, np.float32) * 0.001
