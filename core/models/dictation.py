"""Choosing Whisper's tokens for one window.

Left alone, Whisper often stops where the speaker changes, and a reply goes unheard. So it writes
timed segments, `<start> words <end>`, and may not stop while the window holds more speech.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from core.models.voice_activity import FRAME_S

END, FIRST_TIME = 50257, 50364  # Words come before END, and times from FIRST_TIME on.
_TIME_S = 0.02
_UNHEARD_S = 0.7  # Less speech than this after a segment is a word cut by the window's edge.
_LATE_S = 0.3  # A segment may start this long after the speech does.


class Dictation:
    def __init__(self, voiced: np.ndarray, suppressed: Sequence[int]) -> None:
        """`voiced` says for each of the voice activity's frames whether it is speech."""
        self.words: list[int] = []
        self._speech_s = np.flatnonzero(voiced) * FRAME_S
        self._suppressed = suppressed
        self._scores: list[float] = []
        self._time = 0  # The last time written, in steps.
        self._segment: int | None = None  # How many words the open segment has.

    @property
    def confidence(self) -> float:
        """The mean log probability of the words, and of ending where they do."""
        return float(np.mean(self._scores))

    def choose(self, logits: np.ndarray) -> int:
        """The next token; END when the window is done."""
        if self._segment is None:
            unheard = self._speech_s[self._speech_s >= self._time * _TIME_S]
            if self.words and len(unheard) * FRAME_S < _UNHEARD_S:
                return END
            self._segment = 0
            latest = int((unheard[0] + _LATE_S) / _TIME_S)
            return self._write_time(logits[FIRST_TIME + self._time : FIRST_TIME + latest + 1])

        logits[self._suppressed] = -np.inf
        logits[END + 1 : FIRST_TIME + self._time + 1] = -np.inf
        if not self._segment:
            logits[END:] = -np.inf
        probabilities = softmax(logits)
        word, closing = int(probabilities[:END].argmax()), probabilities[END:].sum()
        self._scores.append(np.log(max(probabilities[word], closing)))
        if closing > probabilities[word]:
            if probabilities[END] > closing / 2:
                return END
            self._segment = None
            return self._write_time(logits[FIRST_TIME + self._time :])
        self.words.append(word)
        self._segment += 1
        if loop := looping_tail(self.words):
            del self.words[-loop:], self._scores[-loop:]
            return END
        return word

    def _write_time(self, logits: np.ndarray) -> int:
        """`logits` are those of the times from the last one on."""
        self._time += int(logits.argmax())
        return FIRST_TIME + self._time


def looping_tail(tokens: Sequence[int]) -> int:
    """How many final tokens merely repeat a phrase. People do repeat short ones, so allow that."""
    for period in range(1, len(tokens) // 2 + 1):
        repeats = max(2, -(-16 // period))
        if tokens[-period * repeats :] == [*tokens[-period:]] * repeats:
            return period * (repeats - 1)
    return 0
