"""A head that a user trained on their own violent and harmless recordings."""

from collections.abc import Iterator

from core.models.checkpoints import Head
from core.models.runtime import Runtime
from core.models.sound_encoder import BLOCK_S, Embedding
from core.perception.ticks import Finding

OWN_HEAD = "violence/sound.safetensors"  # None is shipped.
VIOLENT_CLASSES = ("violent", "scream", "pain_cry", "gunshot", "explosion")


def spans_of(embedding: Embedding) -> list[slice]:
    """The head judges a few seconds at a time: a whole window would drown one shot or shout."""
    return embedding.spans(length_s=3, hop_s=1)


class OwnHead:
    """Where there is one, it says what is violent in place of the detector."""

    def __init__(self, runtime: Runtime) -> None:
        path = runtime.checkpoint(OWN_HEAD)
        self._head = Head.load(path) if path.exists() else None
        labels = self._head.labels if self._head else ()
        self._columns = [label in VIOLENT_CLASSES for label in labels]
        every = ("scream", "shouting", "gunshot", "explosion")
        self.replaces = every if "violent" in labels else set(every) & set(labels)

    def findings(self, embedding: Embedding) -> Iterator[Finding]:
        if self._head:
            spans = spans_of(embedding)
            scores = self._head.probabilities(embedding.pooled(spans))[:, self._columns].sum(axis=1)
            for span, score in zip(spans, scores.clip(0, 1).tolist(), strict=True):
                yield Finding("violent", score, span.start * BLOCK_S, span.stop * BLOCK_S)
