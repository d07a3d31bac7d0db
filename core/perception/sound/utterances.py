"""Splitting a window's words into utterances, without the words that its edges cut.

Whisper completes or garbles cut words, and half a sentence can mean the opposite of the whole.
Windows overlap, so a short sentence that one window cuts is whole in its neighbour.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from core.models.speech import Speech

_EDGE_S = 0.5  # Words this near an edge may be cut, unless a pause lies between.
_OVERLAP_S = 4.0  # What a window shares with each neighbour.
_RUN_ON_S = 5.5  # Words that go on this long without a break are more than one clause.
_BREAK_S = 0.8  # A gap that ends a sentence where the recogniser gives no punctuation.
_SHORTEST_WORD_S = 0.15  # On average over a segment.
_STEP_S = 0.02
_NOTABLE = 0.05  # Below this probability, harmless sentences are not worth joining.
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


@dataclass(frozen=True)
class Word:
    text: str  # With its punctuation.
    start_s: float
    end_s: float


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
    for words in _sentences(_timed_words(speech)):
        if words[0].start_s < first_s:
            if words[-1].end_s < _OVERLAP_S - _EDGE_S:
                continue
            words = words[1:]
        if words and words[-1].end_s > last_s:
            if is_provisional or words[0].start_s > speech.length_s - _OVERLAP_S + _EDGE_S:
                continue
            words = _finished_clauses(words, last_s)
        if words:
            found.append(words)
    return found


def _timed_words(speech: Speech) -> list[Word]:
    """As if the pace were even within each segment, between the pauses."""
    runs: list[tuple[list[str], float, float]] = []
    for segment in speech.segments:
        texts, start_s = segment.text.split(), segment.start_s
        # Whisper may give a sentence the time of those that follow it.
        while runs and segment.end_s - start_s < len(texts) * _SHORTEST_WORD_S:
            earlier, start_s, _ = runs.pop()
            texts = earlier + texts
        runs.append((texts, start_s, segment.end_s))
    return [word for run in runs for word in _spread(*run, speech)]


def _spread(texts: list[str], start_s: float, end_s: float, speech: Speech) -> list[Word]:
    start_s, end_s = min(start_s, speech.length_s), min(end_s, speech.length_s)
    times_s = np.arange(start_s, end_s + _STEP_S / 2, _STEP_S)
    spoken = np.ones(len(times_s), bool)
    for first_s, last_s in speech.pauses_s:
        spoken &= (times_s < first_s) | (times_s > last_s)
    if spoken.any():
        times_s = times_s[spoken]
    letters = np.cumsum([0, *(len(text) + 1 for text in texts)])
    bounds = times_s[letters * (len(times_s) - 1) // max(letters[-1], 1)].round(2).tolist()
    words = [Word(text, *span_s) for text, span_s in zip(texts, pairwise(bounds), strict=True)]
    return [_on_one_side(word, speech.pauses_s) for word in words]


def _on_one_side(word: Word, pauses_s: Sequence[tuple[float, float]]) -> Word:
    """A word that lies across a pause belongs to the side with more of it."""
    for first_s, last_s in pauses_s:
        before_s, after_s = first_s - word.start_s, word.end_s - last_s
        if min(before_s, after_s) >= 0:
            span_s = (word.start_s, first_s) if before_s > after_s else (last_s, word.end_s)
            word = Word(word.text, *span_s)
    return word


def _sentences(words: Sequence[Word]) -> list[list[Word]]:
    is_punctuated = any(_SENTENCE_END.search(word.text) for word in words)
    starts = [
        index
        for index, (word, following) in enumerate(pairwise(words), 1)
        if _SENTENCE_END.search(word.text)
        or (not is_punctuated and following.start_s - word.end_s >= _BREAK_S)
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
        parts = scored[index : index + 2]
        if {index, index + 1} <= free and _says_more(pair, parts):
            free -= {index, index + 1}
            threat, call = np.max([(each.threat, each.call) for each in (pair, *parts)], 0).tolist()
            chosen[index] = replace(pair, threat=threat, call=call)
            del chosen[index + 1]
    return list(chosen.values())


def _may_be_one_thought(first: list[Word], second: list[Word]) -> bool:
    is_short = max(len(first), len(second)) <= _PAIR_WORDS
    return is_short and second[0].start_s - first[-1].end_s <= _PAIR_GAP_S


def _says_more(pair: Utterance, parts: Sequence[Utterance]) -> bool:
    alone = max(max(part.threat, part.call) for part in parts)
    return max(pair.threat, pair.call) > max(alone, _NOTABLE)
