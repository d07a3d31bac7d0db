"""Running composed windows through the pretrained networks, once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from rich.progress import track

from core.features.spectra import timbre
from core.models.catalogue import WHISPER
from core.models.members import Embedder
from core.models.runtime import Runtime
from core.models.sound_encoder import Embedding
from core.perception.sound.words import WindowEncoder
from core.training.cache import cached
from core.training.clips import Clip
from core.training.mixing import Mix, alone, medleys
from core.training.progress import CONSOLE


@dataclass(frozen=True)
class Observation:
    parts: tuple[Clip, ...]
    energy: np.ndarray  # (parts, blocks)
    embedding: Embedding
    timbre: np.ndarray
    text: str | None  # None where the window was not transcribed.
    others: tuple[Embedding, ...] = ()  # From further members of the audio ensemble.

    @property
    def fold(self) -> int:
        return self.parts[0].fold

    def presence(self, spans: Sequence[slice]) -> tuple[np.ndarray, np.ndarray]:
        """(spans, parts) twice: each part's energy against its best span, and against the rest."""
        energy = np.stack([self.energy[:, span].sum(axis=1) for span in spans]) + 1e-12
        return energy / energy.max(axis=0), energy / energy.sum(axis=1, keepdims=True)


def observe(
    runtime: Runtime,
    clips: Sequence[Clip],
    *,
    seed: int | None = None,
    backgrounds: Sequence[Clip] = (),
    words: bool = False,
    members: Sequence[Embedder] = (),
) -> list[Observation]:
    """The clips as they are or, given a seed, composed into medleys."""

    def compute() -> list[Observation]:
        mixes = alone(clips) if seed is None else medleys(clips, backgrounds, seed)
        title = f"Listening to {len(clips)} clips" + ("" if seed is None else " in medleys")
        return list(track(_observe(runtime, mixes, words, members), title, console=CONSOLE))

    recipe = (
        WHISPER,
        list(clips),
        list(backgrounds),
        seed,
        words,
        *(member.source for member in members),
    )
    return cached(runtime.settings, recipe, (clip.path for clip in clips), compute)


def _observe(
    runtime: Runtime, mixes: Iterator[Mix], words: bool, members: Sequence[Embedder]
) -> Iterator[Observation]:
    encoder = WindowEncoder(runtime)
    while batch := list(islice(mixes, 24)):
        encodings = encoder.encode([mix.samples for mix in batch], words=words)
        for mix, encoding in zip(batch, encodings, strict=True):
            if encoding:
                text = encoding.speech.text if encoding.speech else ""
                yield Observation(
                    mix.parts,
                    mix.energy,
                    _compact(encoding.embedding),
                    timbre(encoding.samples),
                    text if words else None,
                    tuple(_compact(member.embed(encoding.samples)) for member in members),
                )


def _compact(embedding: Embedding) -> Embedding:
    return Embedding(embedding.means.astype(np.float16), embedding.deviations.astype(np.float16))
