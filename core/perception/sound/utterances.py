"""Splitting a window's words into utterances, without the words that its edges cut.

Whisper completes or garbles cut words, and half a sentence can mean the opposite of the whole.
Windows overlap, so a short sentence that one window cuts is whole in its neighbour.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from core.models.speech import Speech, Word

_EDGE_S = 0.5  # Words this near an edge may be cut, unless a pause lies between.
_OVERLAP_S = 4.0  # What a window shares with each neighbour.
_RUN_ON_S = 5.5  # Words that go on this long without a break are more than one clause.
_BREAK_S = 0.8  # A gap that ends a sentence, whatever the punctuation.
_PAIR_WORDS, _PAIR_GAP_S = 9, 1.5  # Sentences this short and this close may be one thought.
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMrs)[.!?]\W*$")
_CLAUSE_END = re.compile(r"[,;:]\W*$")
# Texts to their probabilities of a threat and of a call for help.
Classify = Callable[[Sequence[str]], Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class Utterance:
    start_s: float  # Within the window.
    end_s: float
    text: str  # What an alert quotes: the whole sentence or sentences.
    threat: float  # Of harm, or a plea under attack. 0.5 is the threshold.
    call: float  # For help. 0.5 is the threshold.


def whole_sentences(
    speech: Speech, *, is_first: bool, is_last: bool, is_provisional: bool = False
) -> list[list[Word]]:
    """The sentences that no edge cuts, and the safe part of those too long for any window."""
    first_s = -np.inf if is_first else _EDGE_S
    last_s = np.inf if is_last else speech.length_s - _EDGE_S
    for start_s, end_s in speech.pauses_s:
        if start_s < _EDGE_S / 2:
            first_s = -np.inf
        if end_s > speech.length_s - _EDGE_S / 4:
            last_s = np.inf
    found = []
    for words in _sentences(speech.words):
        if words[0].start_s < first_s:
            if words[-1].end_s < _OVERLAP_S - _EDGE_S:
                continue
            words = [word for word in words if word.start_s >= first_s]
        if words and words[-1].end_s > last_s:
            if is_provisional or words[0].start_s > speech.length_s - _OVERLAP_S + _EDGE_S:
                continue
            words = _finished_clauses(words, last_s)
        if words:
            found.append(words)
    return found


def _sentences(words: Sequence[Word]) -> list[list[Word]]:
    starts = [
        index
        for index, (word, following) in enumerate(pairwise(words), 1)
        if _SENTENCE_END.search(word.text) or following.start_s - word.end_s >= _BREAK_S
    ]
    return [list(words[a:b]) for a, b in pairwise([0, *starts, len(words)]) if words]


def _finished_clauses(words: list[Word], last_s: float) -> list[Word]:
    """Of a sentence that goes on after `last_s`. The next window hears its last clause."""
    safe = [word for word in words if word.end_s <= last_s]
    count = max((i for i, word in enumerate(safe, 1) if _CLAUSE_END.search(word.text)), default=0)
    return safe if last_s + _EDGE_S - words[count].start_s >= _RUN_ON_S else safe[:count]


def judge(sentences: Sequence[list[Word]], classify: Classify) -> list[Utterance]:
    """Each sentence alone, or joined to the next where the two say more than either."""
    pairs = [i for i, pair in enumerate(pairwise(sentences)) if _may_be_one_thought(*pair)]
    groups = [*sentences, *(sentences[i] + sentences[i + 1] for i in pairs)]
    texts = [" ".join(word.text for word in words) for words in groups]
    scored = [
        Utterance(words[0].start_s, words[-1].end_s, text, *scores)
        for words, text, scores in zip(groups, texts, classify(texts), strict=True)
    ]
    chosen = dict(enumerate(scored[: len(sentences)]))
    joined = zip(pairs, scored[len(sentences) :], strict=True)
    free = set(chosen)
    for index, pair in sorted(joined, key=lambda item: -max(item[1].threat, item[1].call)):
        if {index, index + 1} <= free and _says_more(pair, scored[index : index + 2]):
            free -= {index, index + 1}
            chosen[index] = pair
            del chosen[index + 1]
    return list(chosen.values())


def _may_be_one_thought(first: list[Word], second: list[Word]) -> bool:
    is_short = max(len(first), len(second)) <= _PAIR_WORDS
    return is_short and second[0].start_s - first[-1].end_s <= _PAIR_GAP_S


def _says_more(pair: Utterance, parts: Sequence[Utterance]) -> bool:
    alone = max(max(part.threat, part.call) for part in parts)
    return max(pair.threat, pair.call) > max(alone, 0.2)


def spread_words(text: str, speech: Speech) -> tuple[Word, ...]:
    """Times for another recogniser's words, as if the pace were even between the pauses."""
    from core.models.speech import Word

    times_s = np.linspace(0, speech.length_s, 1000)
    for start_s, end_s in speech.pauses_s:
        times_s = times_s[(times_s <= start_s) | (times_s >= end_s)]
    words = text.split()
    letters = np.cumsum([0, *(len(word) + 1 for word in words)])
    bounds = np.interp(letters, (0, letters[-1]), (0, len(times_s) - 1)).astype(int)
    return tuple(
        Word(word, float(times_s[first]), float(times_s[last]))
        for word, (first, last) in zip(words, pairwise(bounds), strict=True)
    )
