"""Joining the transcripts of overlapping windows."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Protocol

from core.models.threat_classifier import spoken_form


class Transcribed(Protocol):
    @property
    def start_s(self) -> float: ...
    @property
    def end_s(self) -> float: ...
    @property
    def transcript(self) -> str: ...


_FASTEST_WORDS_PER_S = 4.5
_EDGE_WORDS = 3  # A window's edge cuts through speech, so this many words there may be wrong.


def join_transcripts(windows: Iterable[Transcribed]) -> str:
    """Words that two windows both heard appear once."""
    words: list[str] = []
    previous_count, previous_end_s = 0, 0.0
    for window in windows:
        new = window.transcript.split()
        reach = round(max(0, previous_end_s - window.start_s) * _FASTEST_WORDS_PER_S)
        start = len(words) - min(reach, previous_count)
        keep, skip = _seam(words[start:], new[:reach])
        words[start + keep :] = new[skip:]
        previous_count, previous_end_s = len(new), window.end_s
    return " ".join(words)


def _seam(tail: list[str], head: list[str]) -> tuple[int, int]:
    """How many words of `tail` to keep, and of `head` to skip."""
    before, after = ([spoken_form(word) for word in words] for words in (tail, head))
    match = SequenceMatcher(None, before, after, autojunk=False).find_longest_match()
    unmatched = max(len(tail) - match.a - match.size, match.b)
    # A short match away from the edges is a common phrase said twice.
    if match.size >= 4 or (match.size and unmatched <= min(match.size, _EDGE_WORDS)):
        middle = (match.size + 1) // 2
        return match.a + middle, match.b + middle
    return len(tail), 0
