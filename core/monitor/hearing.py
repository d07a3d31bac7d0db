"""Everything that is heard in one stream of sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.features.spectra import loudness_db, spectral_shape, spectrum_shape_db
from core.media.sound import RATE
from core.media.windows import Excerpt
from core.models.listener import Hearing, Listener
from core.models.sound_encoder import BLOCK_S, blocks_in
from core.monitor.result import TICK_S, Heard
from core.monitor.stopwatch import Stopwatch
from core.monitor.tagging import SHORT_BLOCKS, Tagger, around, audible
from core.violence.analyser import Scorer, windower
from core.violence.result import Window

_TEXTURE_BLOCKS = 4
_TEXTURE_LAYERS = 3


@dataclass(frozen=True)
class Listening:
    """One tick of the sound, as the anomaly methods and the rules need it."""

    heard: Heard
    tags: dict[str, float]  # All of them.
    texture: np.ndarray | None  # How the embedding varies over two seconds; None in silence.
    spectrum: np.ndarray  # Over the same time, whatever the gain.
    violence: Window | None  # On the whole window, in the modes that check for it.


@dataclass(frozen=True)
class HeardWindow:
    excerpt: Excerpt
    hearing: Hearing | None  # None in silence.
    labels: Sequence[str]
    tags: np.ndarray  # (blocks, labels)
    violence: Window | None = None

    def at(self, time_s: float) -> Listening:
        """The sound centred on a frame's time."""
        samples, size = self.excerpt.samples, int(TICK_S * RATE)
        start = round((time_s - self.excerpt.start_s) * RATE) - size // 2
        centred = samples[np.clip(start, 0, max(0, len(samples) - size)) :][:size]
        block = int(
            np.clip(round((time_s - self.excerpt.start_s) / BLOCK_S), 0, len(self.tags) - 1)
        )
        tags = dict(zip(self.labels, self.tags[block].astype(float).round(4).tolist(), strict=True))
        top = {tag: tags[tag] for tag in sorted(tags, key=lambda tag: -tags[tag])[:5]}
        span = around(block, _TEXTURE_BLOCKS, len(self.tags))
        texture = None
        if self.hearing:
            # The means would shift with the levelling, which one bang sets for a whole window.
            deviations = self.hearing.embedding.deviations[span, :_TEXTURE_LAYERS]
            texture = deviations.mean(axis=0).ravel()
        return Listening(
            Heard(top, loudness_db(centred), *spectral_shape(centred)),
            tags,
            texture,
            spectrum_shape_db(samples[span.start * size : span.stop * size]),
            self.violence,
        )


def tagged(tagger: Tagger, excerpt: Excerpt, hearing: Hearing | None) -> np.ndarray:
    """(blocks, labels)."""
    blocks = blocks_in(excerpt.samples)
    if hearing is None:
        return np.zeros((blocks, len(tagger.labels)))
    gates = np.array([audible(piece) for piece in np.array_split(excerpt.samples, blocks)])
    nearby = [[gates[around(block, SHORT_BLOCKS, blocks)].max()] for block in range(blocks)]
    return tagger.probabilities(hearing, range(blocks)) * nearby


class Ear:
    """Hears one stream, in the same windows as the violence check."""

    def __init__(
        self,
        listener: Listener,
        tagger: Tagger,
        watch: Stopwatch,
        *,
        scorer: Scorer | None = None,
        words: bool = True,
        live: bool = False,
    ) -> None:
        self.listener = listener
        self.windower = windower(live=live)
        self._tagger = tagger
        self._watch = watch
        self._scorer = scorer
        self._words = words

    def feed(self, samples: np.ndarray) -> Iterator[HeardWindow]:
        return map(self._hear, self.windower.feed(samples))

    def finish(self) -> Iterator[HeardWindow]:
        return map(self._hear, self.windower.finish())

    def _hear(self, excerpt: Excerpt) -> HeardWindow:
        with self._watch("sound embedding and transcript"):
            (hearing,) = self.listener.hear([excerpt.samples], words=self._words)
        with self._watch("sound tags"):
            tags = tagged(self._tagger, excerpt, hearing)
        violence = None
        if self._scorer:
            with self._watch("violence"):
                violence = self._scorer.score(excerpt, hearing)
        return HeardWindow(excerpt, hearing, self._tagger.labels, tags, violence)
