"""Whisper's decoder: encoded speech to English text, without the text that it invents."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from tokenizers import Tokenizer

from core.models.catalogue import WHISPER
from core.models.runtime import Blueprint, Runtime

TRANSCRIBER = Blueprint("Transcriber", "whisper.Decoder", WHISPER, int8=True)
_MAX_TOKENS = 72  # Ten seconds of the fastest speech.
_MIN_LOG_PROBABILITY = -1.0
_MIN_TRANSLATED_LOG_PROBABILITY = -0.8


@dataclass(frozen=True)
class Speech:
    text: str  # In English; empty when the words could not be made out.
    language: str  # What was spoken, as an ISO 639 code.


class Transcriber:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(TRANSCRIBER)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(WHISPER.file("tokenizer.json")))

    @cached_property
    def _config(self) -> dict[str, Any]:
        return json.loads(WHISPER.file("generation_config.json").read_bytes())

    def transcribe(self, states: Sequence[np.ndarray]) -> list[Speech]:
        """Several windows cost little more than one, as each step waits on reading the weights."""
        if not states:
            return []
        sound = np.stack(states)
        logits, past = self._start(["en"] * len(sound), sound)
        codes = list(self._config["lang_to_id"])
        likeliest = logits[:, 0, list(self._config["lang_to_id"].values())].argmax(axis=1)
        languages = [codes[index].strip("<|>") for index in likeliest]
        if set(languages) != {"en"}:
            logits, past = self._start(languages, sound)
        return [
            Speech(self._trusted_text(tokens, confidence, language), language)
            for (tokens, confidence), language in zip(
                self._greedy(logits[:, -1], sound, past), languages, strict=True
            )
        ]

    def _start(self, languages: list[str], sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        config = self._config
        prompts = [
            [
                config["decoder_start_token_id"],
                config["lang_to_id"][f"<|{language}|>"],
                config["task_to_id"]["transcribe" if language == "en" else "translate"],
                config["no_timestamps_token_id"],
            ]
            for language in languages
        ]
        return self._step(np.array(prompts), sound, np.zeros((12, len(sound), 0, 512), np.float32))

    def _step(
        self, tokens: np.ndarray, sound: np.ndarray, past: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        seen, count = past.shape[2], tokens.shape[1]
        mask = np.triu(np.full((count, seen + count), -1e9, np.float32), seen + 1)
        logits, new = self._network(tokens, np.arange(seen, seen + count), mask, sound, past)
        return logits, np.concatenate([past, new], axis=2)

    def _greedy(
        self, logits: np.ndarray, sound: np.ndarray, past: np.ndarray
    ) -> list[tuple[list[int], float]]:
        """Each window's tokens, and their mean log probability."""
        end = self._config["eos_token_id"]
        suppressed = [token for token in self._config["suppress_tokens"] if token < end]
        tokens: list[list[int]] = [[] for _ in sound]
        scores: list[list[float]] = [[] for _ in sound]
        rows = np.arange(len(sound))
        for _ in range(_MAX_TOKENS):
            logits = logits[:, : end + 1]
            logits[:, suppressed] = -np.inf
            chosen = logits.argmax(axis=1)
            for row, token, best in zip(rows, chosen, softmax(logits, axis=1).max(1), strict=True):
                tokens[row].append(int(token))
                scores[row].append(np.log(best))
                if loop := looping_tail(tokens[row]):
                    del tokens[row][-loop:], scores[row][-loop:]
                    tokens[row].append(end)
            going = np.array([tokens[row][-1] != end for row in rows])
            if not going.any():
                break
            if not going.all():
                rows, chosen, sound = rows[going], chosen[going], sound[going]
                past = np.ascontiguousarray(past[:, going])
            logits, past = self._step(chosen[:, None], sound, past)
            logits = logits[:, 0]
        return [(ids, float(np.mean(score))) for ids, score in zip(tokens, scores, strict=True)]

    def _trusted_text(self, tokens: list[int], confidence: float, language: str) -> str:
        text = self._tokenizer.decode(tokens).strip()
        floor = _MIN_LOG_PROBABILITY if language == "en" else _MIN_TRANSLATED_LOG_PROBABILITY
        # Whisper sometimes ignores the request to translate.
        letters = [letter for letter in text if letter.isalpha()]
        english = sum(letter.isascii() for letter in letters) > 0.97 * len(letters)
        return text if confidence >= floor and english else ""


def looping_tail(tokens: Sequence[int]) -> int:
    """How many final tokens merely repeat a phrase. People do repeat short ones, so allow that."""
    for period in range(1, len(tokens) // 2 + 1):
        repeats = max(2, -(-16 // period))
        if tokens[-period * repeats :] == [*tokens[-period:]] * repeats:
            return period * (repeats - 1)
    return 0
