"""Everything that is heard in one stream, window by window."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from core.features.spectra import loudness_db, spectral_shape, spectrum_shape_db
from core.media.stream import RATE, Excerpt, Gap, Sound, Windower
from core.models.runtime import Runtime
from core.models.sound_encoder import BLOCK_S, WINDOW_S, around, blocks_in
from core.perception.sound.alarms import alarm_patterns
from core.perception.sound.events import SoundDetector
from core.perception.sound.own_head import OwnHead
from core.perception.sound.tags import LONG_BLOCKS, Tagger, audible
from core.perception.sound.words import Encoding, LanguageBranch, WindowEncoder
from core.perception.stream import Stopwatch
from core.perception.ticks import TICK_S, Finding, Heard, SoundTick, Tags, Transcript

HOP_S = 6.0  # Anything up to 4 s long is whole in some window.
EDGE_S = (WINDOW_S - HOP_S) / 2  # This much at either end is left to the neighbouring window.
_BEFORE_S = 4.0  # A carbon monoxide alarm repeats too slowly for one window to show it.
_EARLY_S = 0.75
_EARLY_BLOCKS = 3  # As many as can be new to an early look.
_BATCH = 12  # Windows that are transcribed together cost little more than one.
_TEXTURE_BLOCKS, _TEXTURE_LAYERS = 4, 3


def judged_blocks(excerpt: Excerpt, averaged_over: int) -> range:
    """Those that this window answers for, so that each sound gets one chance, in its context."""
    blocks, edge = blocks_in(excerpt.samples), round(EDGE_S / BLOCK_S)
    if excerpt.provisional:  # A sound's first instant says little: a sneeze begins like a shot.
        stop = blocks - 1 - averaged_over // 2
        return range(max(0, stop - _EARLY_BLOCKS), stop)
    return range(0 if excerpt.is_first else edge, blocks if excerpt.is_last else blocks - edge)


def _alarms(excerpt: Excerpt) -> Iterator[Finding]:
    before_s = len(excerpt.before) / RATE
    for each in alarm_patterns(np.concatenate([excerpt.before, excerpt.samples])):
        yield Finding(each.name, each.score, each.start_s - before_s, each.end_s - before_s)


def _placed(excerpt: Excerpt, finding: Finding) -> Finding:
    """From the window's clock to the stream's."""
    start_s, end_s = (
        round(min(excerpt.start_s + time_s, excerpt.end_s), 2)
        for time_s in (finding.start_s, finding.end_s)
    )
    return replace(finding, start_s=start_s, end_s=end_s, provisional=excerpt.provisional)


@dataclass(frozen=True)
class SoundWindow:
    excerpt: Excerpt
    encoding: Encoding | None  # None in silence.
    labels: Sequence[str]
    tags: np.ndarray  # (measured models and other members, blocks, labels)
    findings: Sequence[Finding] = ()

    @classmethod
    def tagged(
        cls,
        excerpt: Excerpt,
        encoding: Encoding | None,
        tagger: Tagger | None,
        emergencies: Mapping[str, np.ndarray] | None = None,
    ) -> "SoundWindow":
        """The tags include the `emergencies`, so that a page shows what raised an alert."""
        own = tagger.labels if tagger else ()
        labels = tuple(dict.fromkeys([*own, *(emergencies or ())]))
        tags = np.zeros((2, blocks_in(excerpt.samples), len(labels)))
        if tagger and encoding:
            tags[..., : len(own)] = tagger.probabilities(encoding) * audible(excerpt.samples)
        for label, scores in (emergencies or {}).items():
            column = tags[0, :, labels.index(label)]
            np.maximum(column, scores, out=column, where=scores >= 0.5)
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
        *,
        words: bool = True,
        live: bool = False,
        batched: bool = False,
    ) -> None:
        self.encoder = WindowEncoder(runtime)
        early_s = _EARLY_S if live else None
        self._windower = Windower(
            window_s=WINDOW_S, hop_s=HOP_S, early_s=early_s, before_s=_BEFORE_S
        )
        self._stopwatch, self._tagger, self._words = stopwatch, tagger, words
        self._detector = runtime.shared(SoundDetector)
        self._language, self._own = runtime.shared(LanguageBranch), runtime.shared(OwnHead)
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
        if not encoding:
            return SoundWindow.tagged(excerpt, encoding, self._tagger)
        with self._stopwatch("sound events"):
            scores = self._detector.scores(encoding.samples, encoding.embedding)
            found = [*self._sounds(excerpt, scores), *_alarms(excerpt)]
            found += self._own.findings(encoding.embedding)
        with self._stopwatch("threats and calls in words"):
            found += self._said(excerpt, encoding)
        with self._stopwatch("sound tags"):
            window = SoundWindow.tagged(excerpt, encoding, self._tagger, scores)
        return replace(window, findings=[_placed(excerpt, finding) for finding in found])

    def _sounds(self, excerpt: Excerpt, scores: Mapping[str, np.ndarray]) -> Iterator[Finding]:
        """One for each kind and block, however unlikely."""
        for label, own in scores.items():
            if label not in self._own.replaces:
                for block in judged_blocks(excerpt, self._detector.thresholds[label].blocks):
                    yield Finding(label, float(own[block]), block * BLOCK_S, (block + 1) * BLOCK_S)

    def _said(self, excerpt: Excerpt, encoding: Encoding) -> Iterator[Finding]:
        if not encoding.speech:
            return
        for said in self._language.utterances(
            encoding.speech,
            is_first=excerpt.is_first,
            is_last=excerpt.is_last,
            is_provisional=excerpt.provisional,
        ):
            for name, score in (("spoken_threat", said.threat), ("spoken_call", said.call)):
                yield Finding(name, score, said.start_s, said.end_s, said.text)
