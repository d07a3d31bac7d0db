"""A window's embedding and its words: transcribing, scoring and joining them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np

from core.errors import ModelError
from core.features.spectra import is_silent, level
from core.models.runtime import Runtime
from core.models.sound_encoder import Embedding, SoundEncoder
from core.models.speech import (
    FRAME_S,
    Segment,
    Speech,
    Transcriber,
    VoiceActivity,
    recognise_with_google,
)
from core.models.threat_classifier import ThreatClassifier, spoken_form
from core.perception.sound.utterances import Utterance, judge, whole_sentences
from core.perception.ticks import Transcript

# Whisper invents text on silence, music and noise, so it sees only windows with this much speech.
_MIN_SPEECH_S = 0.25
_PASSAGE_WORDS, _HOP_WORDS = 60, 30
_FASTEST_WORDS_PER_S = 4.5
_EDGE_WORDS = 3  # A window's edge cuts through speech, so this many words there may be wrong.


@dataclass(frozen=True)
class Encoding:
    samples: np.ndarray  # Levelled.
    embedding: Embedding
    speech: Speech | None  # None when nobody speaks.


class WindowEncoder:
    """For one stream, as it remembers whether Google has failed."""

    def __init__(self, runtime: Runtime) -> None:
        self._settings = runtime.settings
        self._encoder = SoundEncoder(runtime)
        self._voice_activity = VoiceActivity(runtime)
        self._transcriber = Transcriber(runtime)
        self.notices: list[str] = []
        self.used_google = False

    def encode(self, windows: Sequence[np.ndarray], *, words: bool = True) -> list[Encoding | None]:
        """One encoding per window, or None for a silent one."""
        sounds = {i: level(window) for i, window in enumerate(windows) if not is_silent(window)}
        embedded = {i: self._encoder.encode(sound) for i, sound in sounds.items()}
        voiced = {i: self._voice_activity.voiced(sound) for i, sound in sounds.items() if words}
        spoken = [i for i in voiced if voiced[i].sum() * FRAME_S >= _MIN_SPEECH_S]
        transcripts = self._transcriber.transcribe(
            [embedded[i][1] for i in spoken], [voiced[i] for i in spoken]
        )
        speech = {
            i: self._with_chosen_recogniser(transcript, sounds[i])
            for i, transcript in zip(spoken, transcripts, strict=True)
        }
        return [
            Encoding(sounds[i], embedded[i][0], speech.get(i)) if i in sounds else None
            for i in range(len(windows))
        ]

    def _with_chosen_recogniser(self, local: Speech, samples: np.ndarray) -> Speech:
        """Google would misread other languages as English, and is not tried after a failure."""
        if self._settings.recogniser != "google" or local.language != "en" or self.notices:
            return local
        try:
            text = recognise_with_google(samples, self._settings)
        except ModelError as error:
            self.notices.append(f"{error} Whisper transcribed the speech instead.")
            return local
        self.used_google = True
        whole = Segment(text, 0, local.length_s)  # Google gives no times.
        return replace(local, text=text, segments=(whole,)) if text else local


class LanguageBranch:
    def __init__(self, runtime: Runtime) -> None:
        self._classifier = ThreatClassifier(runtime)

    def score(self, texts: Sequence[str]) -> list[float | None]:
        """Each text's most threatening passage; None for a text without words."""
        scored = zip(texts, self.probabilities(texts), strict=True)
        return [threat if spoken_form(text) else None for text, (threat, _) in scored]

    def probabilities(self, texts: Sequence[str]) -> list[tuple[float, float]]:
        """Of a threat and of a call for help, each in a text's likeliest passage."""
        groups = [passages(text) for text in texts]
        rows = iter(self._classifier.probabilities([part for group in groups for part in group]))
        highest = (np.max([(0, 0), *(next(rows) for _ in group)], axis=0) for group in groups)
        return [(float(threat), float(call)) for threat, call in highest]

    def utterances(
        self, speech: Speech, *, is_first: bool, is_last: bool, is_provisional: bool = False
    ) -> list[Utterance]:
        """What is said in a window, in order and without the words that its edges cut.

        `is_first` and `is_last`: the window starts, or ends, where the sound does. A provisional
        window leaves every unfinished sentence to a later one.
        """
        sentences = whole_sentences(
            speech, is_first=is_first, is_last=is_last, is_provisional=is_provisional
        )
        return judge(sentences, self.probabilities)


def passages(text: str) -> list[str]:
    """Overlapping runs of words, each no longer than the texts that the classifier learned from."""
    words = spoken_form(text).split()
    starts = range(0, max(1, len(words) - _PASSAGE_WORDS + _HOP_WORDS), _HOP_WORDS)
    return [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts if words]


def join_transcripts(windows: Iterable[Transcript]) -> str:
    """Words that two windows both heard appear once. One track follows another."""
    words: list[str] = []
    previous_count, previous_end_s, track = 0, 0.0, 0
    for window in sorted(windows, key=lambda window: window.track):
        if window.track != track:
            previous_count, previous_end_s, track = 0, 0.0, window.track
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
