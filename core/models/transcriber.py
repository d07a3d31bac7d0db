"""Whisper's decoder: encoded speech to English text, without the text that it invents."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from core.models.catalogue import WHISPER
from core.models.dictation import END, Dictation
from core.models.runtime import Blueprint, Runtime
from core.models.voice_activity import FRAME_S

TRANSCRIBER = Blueprint("Transcriber", "whisper.Decoder", WHISPER, int8=True)
_GROWTH = 24
_MAX_TOKENS = 88  # Ten seconds of the fastest speech.
_MIN_LOG_PROBABILITY = -1.3
_MIN_TRANSLATED_LOG_PROBABILITY = -0.8


@dataclass(frozen=True)
class Speech:
    text: str  # In English; empty when the words could not be made out.
    language: str  # What was spoken, as an ISO 639 code.
    span_s: tuple[float, float] = (0, 0)  # From the first speech in the window to the last.


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_file(str(WHISPER.file("tokenizer.json")))


@cache
def _config() -> dict[str, Any]:
    return json.loads(WHISPER.file("generation_config.json").read_bytes())


def _span_s(voiced: np.ndarray) -> tuple[float, float]:
    frames = np.flatnonzero(voiced)
    return float(frames[0] * FRAME_S), float((frames[-1] + 1) * FRAME_S)


class Transcriber:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(TRANSCRIBER)

    def transcribe(
        self, states: Sequence[np.ndarray], voiced: Sequence[np.ndarray]
    ) -> list[Speech]:
        """Several windows cost little more than one, as each step waits on reading the weights."""
        if not states:
            return []
        sound = np.stack(states)
        logits, past = self._start(["en"] * len(sound), sound)
        codes = list(_config()["lang_to_id"])
        likeliest = logits[:, 0, list(_config()["lang_to_id"].values())].argmax(axis=1)
        languages = [codes[index].strip("<|>") for index in likeliest]
        if set(languages) != {"en"}:
            logits, past = self._start(languages, sound)
        dictations = [Dictation(frames, _config()["suppress_tokens"]) for frames in voiced]
        self._dictate(dictations, logits, sound, past)
        return [
            Speech(self._trusted_text(dictation, language), language, _span_s(frames))
            for dictation, language, frames in zip(dictations, languages, voiced, strict=True)
        ]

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

    def _dictate(
        self, dictations: list[Dictation], logits: np.ndarray, sound: np.ndarray, past: np.ndarray
    ) -> None:
        for seen in range(logits.shape[1], _MAX_TOKENS):
            chosen = np.array(
                [each.choose(row[-1]) for each, row in zip(dictations, logits, strict=True)]
            )
            going = chosen != END
            if not going.any():
                break
            if not going.all():
                dictations = list(compress(dictations, going))
                chosen, sound, past = (
                    chosen[going],
                    sound[going],
                    np.ascontiguousarray(past[:, going]),
                )
            logits, past = self._step(chosen[:, None], sound, past, seen)

    def _trusted_text(self, dictation: Dictation, language: str) -> str:
        text = _tokenizer().decode(dictation.words).strip()
        floor = _MIN_LOG_PROBABILITY if language == "en" else _MIN_TRANSLATED_LOG_PROBABILITY
        # Whisper sometimes ignores the request to translate.
        letters = [letter for letter in text if letter.isalpha()]
        english = sum(letter.isascii() for letter in letters) > 0.97 * len(letters)
        return text if dictation.confidence >= floor and english else ""
