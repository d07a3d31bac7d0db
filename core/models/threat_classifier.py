"""Does a short English text threaten harm or plead under attack? Does it call for help?"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import expit
from tokenizers import Tokenizer

from core.models.catalogue import MPNET
from core.models.runtime import NetworkSpec, Runtime

LANGUAGE = "violence/language.safetensors"
THREAT_CLASSIFIER = NetworkSpec(
    "Language classifier", "language.ThreatClassifier", MPNET, LANGUAGE, int8=True
)
_BATCH = 16


def spoken_form(text: str) -> str:
    """Words only: a recogniser guesses at case and punctuation, so they must not matter."""
    return " ".join(re.findall(r"[^\W_]+(?:['*]+[^\W_]+)*", text.lower().replace("\u2019", "'")))


def tokenize(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Token ids and their mask, both (texts, tokens)."""
    encoded = _tokenizer().encode_batch([spoken_form(text) for text in texts])
    masks = np.array([text.attention_mask for text in encoded], np.float32)
    return np.array([text.ids for text in encoded]), masks


@cache
def _tokenizer() -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(MPNET.file("tokenizer.json")))
    tokenizer.enable_padding(pad_id=1, pad_token="<pad>")
    tokenizer.enable_truncation(256)
    return tokenizer


class ThreatClassifier:
    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.network(THREAT_CLASSIFIER)

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, 2): a threat or a plea under attack, and a call for help."""
        logits = np.zeros((len(texts), 2))
        by_length = np.argsort([len(text) for text in texts])
        for start in range(0, len(texts), _BATCH):
            rows = by_length[start : start + _BATCH]
            (logits[rows],) = self._network(*tokenize([texts[row] for row in rows]))
        return expit(logits)
