"""Everything that is heard in one stream, window by window."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from core.features.spectra import loudness_db, spectral_shape, spectrum_shape_db
from core.media.stream import RATE, Excerpt, Gap, Sound, Windower
from core.models.runtime import Runtime
from core.models.sound_encoder import BLOCK_S, WINDOW_S, blocks_in
from core.perception.sound.events import LONG_BLOCKS, Tagger, around, audible
from core.perception.sound.words import Encoding, WindowEncoder
from core.perception.stream import Stopwatch
from core.perception.ticks import TICK_S, Heard, SoundTick, Tags, Transcript, Window
from core.taxonomy import VIOLENT_SOUNDS

HOP_S = 6.0  # Anything up to 4 s long is whole in some window.
_EARLY_S = 0.75
_BATCH = 12  # Windows that are transcribed together cost little more than one.
_TEXTURE_BLOCKS, _TEXTURE_LAYERS = 4, 3
Scorer = Callable[[Excerpt, Encoding | None], Window]


@dataclass(frozen=True)
class SoundWindow:
    excerpt: Excerpt
    encoding: Encoding | None  # None in silence.
    labels: Sequence[str]
    tags: np.ndarray  # (measured models and other members, blocks, labels)
    violence: Window | None = None

    @classmethod
    def tagged(
        cls, excerpt: Excerpt, encoding: Encoding | None, tagger: Tagger | None
    ) -> "SoundWindow":
        labels = tagger.labels if tagger else ()
        tags = np.zeros((2, blocks_in(excerpt.samples), len(labels)))
        if tagger and encoding:
            tags = np.array(tagger.probabilities(encoding)) * audible(excerpt.samples)
        return cls(excerpt, encoding, labels, tags)

    @property
    def transcript(self) -> Transcript:
        excerpt, speech = self.excerpt, self.encoding.speech if self.encoding else None
        text = speech.text if speech else ""
        return Transcript(excerpt.start_s, excerpt.end_s, text, excerpt.track)

    def at(self, time_s: float) -> SoundTick:
        """The sound centred on this time."""
        samples, size, block = self.excerpt.samples, int(TICK_S * RATE), self._block(time_s)
        start = round((time_s - self.excerpt.start_s) * RATE) - size // 2
        centred = samples[np.clip(start, 0, max(0, len(samples) - size)) :][:size]
        shown = self.tags[:, block].max(axis=0)
        top = {self.labels[i]: round(float(shown[i]), 4) for i in np.argsort(-shown)[:5]}
        span, texture = around(block, _TEXTURE_BLOCKS, self.tags.shape[1]), None
        if self.encoding:
            # The means would shift with the levelling, which one bang sets for a whole window.
            deviations = self.encoding.embedding.deviations[span, :_TEXTURE_LAYERS]
            texture = deviations.mean(axis=0).ravel()
        own = self.tags[0, max(0, block - LONG_BLOCKS // 2) : block + 1][::-1]
        return SoundTick(
            Heard(top, loudness_db(centred), *spectral_shape(centred)),
            self._named(own[0]),
            self._named(np.cumprod(own[1:] >= 0.9 * own[0], axis=0).sum(axis=0) * BLOCK_S),
            self._named(self.tags[1, block]) if self.tags[1].any() else {},
            texture,
            spectrum_shape_db(samples[span.start * size : span.stop * size]),
        )

    def most_violent_tags(self, *span_s: float) -> Tags:
        """An early look counts only what is new, or each sound would get a dozen chances."""
        since_s = self.excerpt.end_s - 2 * _EARLY_S if self.excerpt.provisional else 0
        first, last = (self._block(max(time_s, since_s)) for time_s in span_s)
        blocks = self.tags[0, first : last + 1]
        violent = blocks * [label in VIOLENT_SOUNDS for label in self.labels]
        return self._named(blocks[violent.max(axis=1, initial=0).argmax()])

    def _block(self, time_s: float) -> int:
        return min(max(round((time_s - self.excerpt.start_s) / BLOCK_S), 0), self.tags.shape[1] - 1)

    def _named(self, probabilities: np.ndarray) -> Tags:
        return dict(zip(self.labels, probabilities.tolist(), strict=True))


class SoundPerception:
    """`batched` waits for many windows before it returns any, which is faster for long sound."""

    def __init__(
        self,
        runtime: Runtime,
        stopwatch: Stopwatch,
        tagger: Tagger | None,
        scorer: Scorer | None,
        *,
        words: bool = True,
        live: bool = False,
        batched: bool = False,
    ) -> None:
        self.encoder = WindowEncoder(runtime)
        early_s = _EARLY_S if live else None
        self._windower = Windower(window_s=WINDOW_S, hop_s=HOP_S, early_s=early_s)
        self._stopwatch, self._tagger, self._scorer, self._words = stopwatch, tagger, scorer, words
        self._least = 2 * _BATCH if batched else 1
        self._waiting: list[Excerpt] = []

    def feed(self, item: Sound | Gap) -> list[SoundWindow]:
        self._waiting += self._windower.feed(item)
        has_ended = isinstance(item, Gap) and not item.is_brief
        return self._flush() if has_ended or len(self._waiting) >= self._least else []

    def finish(self) -> list[SoundWindow]:
        self._waiting += self._windower.finish()
        return self._flush()

    def _flush(self) -> list[SoundWindow]:
        excerpts, self._waiting = self._waiting, []
        if len(excerpts) <= _BATCH:
            return self._perceive(excerpts)
        # One half keeps the cores busy while the other is in Python.
        halves = excerpts[: len(excerpts) // 2], excerpts[len(excerpts) // 2 :]
        with ThreadPoolExecutor(2, "hearsight-sound") as pool:
            return [window for half in pool.map(self._perceive, halves) for window in half]

    def _perceive(self, excerpts: Sequence[Excerpt]) -> list[SoundWindow]:
        with self._stopwatch("sound embedding and transcript"):
            encodings = self.encoder.encode([each.samples for each in excerpts], words=self._words)
        return list(map(self._described, excerpts, encodings))

    def _described(self, excerpt: Excerpt, encoding: Encoding | None) -> SoundWindow:
        with self._stopwatch("sound tags"):
            window = SoundWindow.tagged(excerpt, encoding, self._tagger)
        if not self._scorer:
            return window
        with self._stopwatch("violence"):
            violence = self._scorer(excerpt, encoding)
        tags = window.most_violent_tags(*violence.evidence_s)
        return replace(window, violence=replace(violence, tags=tags))
