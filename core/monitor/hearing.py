"""Everything that is heard in one stream of sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.features.spectra import loudness_db, spectral_shape
from core.media.sound import RATE
from core.media.windows import Excerpt, Windower
from core.models.listener import Hearing, Listener
from core.models.sound_encoder import BLOCK_S, WINDOW_S, blocks_in
from core.monitor.result import TICK_S, Heard
from core.monitor.stopwatch import Stopwatch
from core.monitor.tagging import SHORT_BLOCKS, Tagger, around, audible
from core.violence.analyser import HOP_S


@dataclass(frozen=True)
class HeardWindow:
    excerpt: Excerpt
    hearing: Hearing | None  # None in silence.
    labels: Sequence[str]
    tags: np.ndarray  # (blocks, labels)

    def block_at(self, time_s: float) -> int:
        return int(np.clip((time_s - self.excerpt.start_s) // BLOCK_S, 0, len(self.tags) - 1))

    def at(self, time_s: float) -> Heard:
        """The sound centred on a frame's time."""
        samples, size = self.excerpt.samples, int(TICK_S * RATE)
        start = round((time_s - self.excerpt.start_s) * RATE) - size // 2
        centred = samples[np.clip(start, 0, max(0, len(samples) - size)) :][:size]
        tags = self.tags[self.block_at(time_s)]
        top = {self.labels[index]: round(float(tags[index]), 4) for index in np.argsort(-tags)[:5]}
        return Heard(top, loudness_db(centred), *spectral_shape(centred))


class Ear:
    """Hears one stream, in the same windows as the violence check."""

    def __init__(
        self, listener: Listener, tagger: Tagger, watch: Stopwatch, *, words: bool = True
    ) -> None:
        self.listener = listener
        self._tagger = tagger
        self._watch = watch
        self._words = words
        self._windower = Windower(window_s=WINDOW_S, hop_s=HOP_S)

    def feed(self, samples: np.ndarray) -> Iterator[HeardWindow]:
        return map(self._hear, self._windower.feed(samples))

    def finish(self) -> Iterator[HeardWindow]:
        return map(self._hear, self._windower.finish())

    def _hear(self, excerpt: Excerpt) -> HeardWindow:
        with self._watch("sound embedding and transcript"):
            (hearing,) = self.listener.hear([excerpt.samples], words=self._words)
        blocks = blocks_in(excerpt.samples)
        tags = np.zeros((blocks, len(self._tagger.labels)))
        if hearing:
            with self._watch("sound tags"):
                tags = self._tagger.probabilities(hearing, range(blocks))
                pieces = np.array_split(excerpt.samples, blocks)
                gates = np.array([audible(piece) for piece in pieces])
                tags *= [
                    [gates[around(block, SHORT_BLOCKS, blocks)].max()] for block in range(blocks)
                ]
        return HeardWindow(excerpt, hearing, self._tagger.labels, tags)
