"""What the words say."""

import re
from collections.abc import Sequence

from core.models.runtime import Runtime
from core.models.threat_classifier import ThreatClassifier, spoken_form

_PASSAGE_WORDS, _HOP_WORDS = 60, 30


class LanguageBranch:
    def __init__(self, runtime: Runtime) -> None:
        self._classifier = ThreatClassifier(runtime)

    def score(self, texts: Sequence[str]) -> list[float | None]:
        """Each text's most threatening passage; None for a text without words."""
        groups = [passages(text) for text in texts]
        scores = iter(self._classifier.probabilities([part for group in groups for part in group]))
        return [max((float(next(scores)) for _ in group), default=None) for group in groups]

    def threatening_parts(self, text: str) -> tuple[str, ...]:
        """The sentences of a threatening text that threaten alone, or else all of it."""
        sentences = re.split(r"(?<=[.!?])\s+", text)
        if len(sentences) == 1:
            return (text,)
        scored = zip(sentences, self.score(sentences), strict=True)
        return tuple(sentence for sentence, score in scored if score and score >= 0.5) or (text,)


def passages(text: str) -> list[str]:
    """Overlapping runs of words, each no longer than the texts that the classifier learned from."""
    words = spoken_form(text).split()
    starts = range(0, max(1, len(words) - _PASSAGE_WORDS + _HOP_WORDS), _HOP_WORDS)
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts if words]
