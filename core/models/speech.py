"""Finding speech, and turning it into English text without the text that Whisper invents."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress, pairwise
from typing import Any

import numpy as np
from scipy.special import softmax
from tokenizers import Tokenizer

from core.errors import ModelError
from core.media.stream import RATE
from core.models.catalogue import WHISPER
from core.models.runtime import NetworkSpec, Runtime
from core.settings import Settings

VOICE_ACTIVITY = NetworkSpec("Voice activity", "silero.VoiceActivity")
_FRAME, _CONTEXT = 512, 64
FRAME_S = _FRAME / RATE
END, FIRST_TIME = 50257, 50364  # Words come before END, and times from FIRST_TIME on.
_TIME_S = 0.02
_UNHEARD_S = 0.7  # Less speech than this after a segment is a word cut by the window's edge.
_LATE_S = 0.3  # A segment may start this long after the speech does.
TRANSCRIBER = NetworkSpec("Transcriber", "whisper.Decoder", WHISPER, int8=True)
_GROWTH = 24
_MAX_TOKENS = 88  # Ten seconds of the fastest speech.
_MIN_LOG_PROBABILITY = -1.3
_MIN_TRANSLATED_LOG_PROBABILITY = -0.8
_SURE_OF_LANGUAGE = 0.85
_PAUSE_S = 0.25
_LANGUAGES = """
af Afrikaans, am Amharic, ar Arabic, as Assamese, az Azerbaijani, ba Bashkir, be Belarusian,
bg Bulgarian, bn Bengali, bo Tibetan, br Breton, bs Bosnian, ca Catalan, cs Czech, cy Welsh,
da Danish, de German, el Greek, en English, es Spanish, et Estonian, eu Basque, fa Persian,
fi Finnish, fo Faroese, fr French, gl Galician, gu Gujarati, ha Hausa, haw Hawaiian, he Hebrew,
hi Hindi, hr Croatian, ht Haitian Creole, hu Hungarian, hy Armenian, id Indonesian, is Icelandic,
it Italian, ja Japanese, jw Javanese, ka Georgian, kk Kazakh, km Khmer, kn Kannada, ko Korean,
la Latin, lb Luxembourgish, ln Lingala, lo Lao, lt Lithuanian, lv Latvian, mg Malagasy, mi Maori,
mk Macedonian, ml Malayalam, mn Mongolian, mr Marathi, ms Malay, mt Maltese, my Burmese, ne Nepali,
nl Dutch, nn Nynorsk, no Norwegian, oc Occitan, pa Punjabi, pl Polish, ps Pashto, pt Portuguese,
ro Romanian, ru Russian, sa Sanskrit, sd Sindhi, si Sinhala, sk Slovak, sl Slovenian, sn Shona,
so Somali, sq Albanian, sr Serbian, su Sundanese, sv Swedish, sw Swahili, ta Tamil, te Telugu,
tg Tajik, th Thai, tk Turkmen, tl Tagalog, tr Turkish, tt Tatar, uk Ukrainian, ur Urdu, uz Uzbek,
vi Vietnamese, yi Yiddish, yo Yoruba, zh Chinese
"""


def language_name(code: str) -> str:
    """The English name of one of Whisper's languages. An unknown code is returned as it is."""
    return dict(entry.split(maxsplit=1) for entry in _LANGUAGES.strip().split(",")).get(code, code)


class VoiceActivity:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(VOICE_ACTIVITY)

    def voiced(self, samples: np.ndarray) -> np.ndarray:
        """For each frame of `FRAME_S`, whether it is speech."""
        padded = np.pad(samples, (_CONTEXT, -len(samples) % _FRAME))
        frames = np.lib.stride_tricks.sliding_window_view(padded, _CONTEXT + _FRAME)[::_FRAME]
        (probabilities,) = self._network(frames.copy())
        return probabilities > 0.5


class TokenDecoder:
    """Choosing Whisper's tokens for one window.

    Left alone, Whisper often stops where the speaker changes, and a reply goes unheard. So it
    writes timed segments, `<start> words <end>`, and may not stop while there is more speech.
    """

    def __init__(self, voiced: np.ndarray, suppressed: Sequence[int]) -> None:
        """`voiced` says for each of the voice activity's frames whether it is speech."""
        self.words: list[int] = []
        self.spans_s: list[tuple[float, float]] = []  # When each of those tokens is said.
        self.breaks: list[int] = []  # How many tokens came before each segment's end.
        self._speech_s = np.flatnonzero(voiced) * FRAME_S
        self._suppressed = suppressed
        self._scores: list[float] = []
        self._time = 0  # The last time written, in steps.
        self._segment: int | None = None  # How many words the open segment has.
        self._ends: list[int] = []  # Where the open segment would have closed after each word.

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
        if self._segment:
            self._ends.append(self._time + int(logits[FIRST_TIME + self._time :].argmax()))
        if closing > probabilities[word]:
            self.close_segment()
            if probabilities[END] > closing / 2:
                return END
            return self._write_time(logits[FIRST_TIME + self._time :])
        self.words.append(word)
        self._segment += 1
        if loop := looping_tail(self.words):
            del self.words[-loop:], self._scores[-loop:], self.spans_s[len(self.words) :]
            return END
        return word

    def close_segment(self) -> None:
        """Time the open segment's tokens. A median mends the guesses that are out of order."""
        if count := len(self.words) - len(self.spans_s):
            ends = np.pad([self._time, *self._ends], (0, 1), "edge")[: count + 1]
            ends[1:-1] = np.median([ends[:-2], ends[1:-1], ends[2:]], axis=0)
            times = np.minimum(np.maximum.accumulate(ends), ends[-1]) * _TIME_S
            self.spans_s += pairwise(times.tolist())
            self.breaks.append(len(self.words))
        self._segment, self._ends = None, []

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


@dataclass(frozen=True)
class Segment:
    text: str  # A sentence, or a part of one.
    start_s: float  # Within the window, and only roughly.
    end_s: float


@dataclass(frozen=True)
class Speech:
    text: str  # In English; empty when the words could not be made out.
    language: str  # What was spoken, as an ISO 639 code; "en" unless Whisper is sure.
    segments: tuple[Segment, ...] = ()  # The parts of `text`.
    pauses_s: tuple[tuple[float, float], ...] = ()  # Where nobody speaks.
    length_s: float = 0  # Of the window.


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_file(str(WHISPER.file("tokenizer.json")))


@cache
def _config() -> dict[str, Any]:
    return json.loads(WHISPER.file("generation_config.json").read_bytes())


def _pauses_s(voiced: np.ndarray) -> tuple[tuple[float, float], ...]:
    changes = np.flatnonzero(np.diff(voiced, prepend=True, append=True)) * FRAME_S
    return tuple((a, b) for a, b in changes.reshape(-1, 2).tolist() if b - a >= _PAUSE_S)


def _segments(decoder: TokenDecoder) -> tuple[Segment, ...]:
    """Whisper's own, split after each sentence. Its guesses at other words' times are poor."""
    decoder.close_segment()
    tokens, spans_s = decoder.words, decoder.spans_s
    pieces = [_tokenizer().decode([token]) for token in tokens]
    ends = [
        i for i, (a, b) in enumerate(pairwise(pieces), 1) if set(a) & set(".!?") and b[:1] == " "
    ]
    return tuple(
        Segment(text, spans_s[first][0], spans_s[stop - 1][1])
        for first, stop in pairwise(
            sorted({min(i, len(tokens)) for i in (0, *ends, *decoder.breaks)})
        )
        if (text := _tokenizer().decode(tokens[first:stop]).strip())
    )


class Transcriber:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(TRANSCRIBER)

    def transcribe(
        self, states: Sequence[np.ndarray], voiced: Sequence[np.ndarray]
    ) -> list[Speech]:
        """Several windows cost little more than one, as reading the weights dominates a step."""
        if not states:
            return []
        sound = np.stack(states)
        logits, past = self._start(["en"] * len(sound), sound)
        codes = list(_config()["lang_to_id"])
        odds = softmax(logits[:, 0, list(_config()["lang_to_id"].values())], axis=1)
        guesses = [codes[index].strip("<|>") for index in odds.argmax(axis=1)]
        languages = np.where(odds.max(axis=1) >= _SURE_OF_LANGUAGE, guesses, "en").tolist()
        if set(languages) != {"en"}:
            logits, past = self._start(languages, sound)
        decoders = [TokenDecoder(frames, _config()["suppress_tokens"]) for frames in voiced]
        self._decode(decoders, logits, sound, past)
        return list(map(self._speech, decoders, languages, guesses, voiced))

    def _start(self, languages: list[str], sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        config = _config()
        prompts = [
            [
                config["decoder_start_token_id"],
                config["lang_to_id"][f"<|{language}|>"],
                config["task_to_id"]["transcribe" if language == "en" else "translate"],
            ]
            for language in languages
        ]
        past = np.zeros((12, len(sound), _GROWTH, 512), np.float32)
        return self._step(np.array(prompts), sound, past, 0)

    def _step(
        self, tokens: np.ndarray, sound: np.ndarray, past: np.ndarray, seen: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """`past` holds the keys and values of `seen` tokens, and room for more."""
        room, count = past.shape[2], tokens.shape[1]
        mask = np.triu(np.full((count, room + count), -1e9, np.float32), room + 1)
        mask[:, seen:room] = -1e9
        logits, new = self._network(tokens, np.arange(seen, seen + count), mask, sound, past)
        if seen + count > room:  # In large steps, as each new shape costs the runtime time.
            past = np.pad(past, ((0, 0), (0, 0), (0, _GROWTH), (0, 0)))
        past[:, :, seen : seen + count] = new
        return logits, past

    def _decode(
        self, decoders: list[TokenDecoder], logits: np.ndarray, sound: np.ndarray, past: np.ndarray
    ) -> None:
        for seen in range(logits.shape[1], _MAX_TOKENS):
            chosen = np.array(
                [each.choose(row[-1]) for each, row in zip(decoders, logits, strict=True)]
            )
            going = chosen != END
            if not going.any():
                break
            if not going.all():
                decoders = list(compress(decoders, going))
                chosen, sound = chosen[going], sound[going]
                past = np.ascontiguousarray(past[:, going])
            logits, past = self._step(chosen[:, None], sound, past, seen)

    def _speech(
        self, decoder: TokenDecoder, language: str, guess: str, voiced: np.ndarray
    ) -> Speech:
        segments = _segments(decoder)
        text = " ".join(segment.text for segment in segments)
        # Made to hear another language as English, Whisper invents as much as in translating it.
        floor = _MIN_LOG_PROBABILITY if guess == "en" else _MIN_TRANSLATED_LOG_PROBABILITY
        # Whisper sometimes ignores the request to translate.
        letters = [letter for letter in text if letter.isalpha()]
        english = sum(letter.isascii() for letter in letters) > 0.97 * len(letters)
        if decoder.confidence < floor or not english:
            text, segments = "", ()
        return Speech(text, language, segments, _pauses_s(voiced), len(voiced) * FRAME_S)


def recognise_with_google(samples: np.ndarray, settings: Settings) -> str:
    """The English words in levelled sound, if any. Only on request: speech leaves the machine."""
    import speech_recognition

    recogniser = speech_recognition.Recognizer()
    recogniser.operation_timeout = settings.google_timeout_s
    audio = speech_recognition.AudioData((samples * 32767).astype("<i2").tobytes(), RATE, 2)
    try:
        return recogniser.recognize_google(audio, endpoint=str(settings.google_endpoint))
    except speech_recognition.UnknownValueError:
        return ""
    except (speech_recognition.RequestError, OSError, ValueError, KeyError) as error:
        raise ModelError(f"Google's recogniser gave no answer ({error}).") from error
