"""Labelled texts: public collections, and the model-labelled spoken sentences that we ship."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import InputError
from core.models.threat_classifier import spoken_form
from core.training.clips import read_table

WRITTEN = "written"
TALK = "talk"  # The label of public texts that stand for hours of harmless speech.
_SLIGHT_WORDS = ("a", "the", "and", "to", "of", "in", "it", "is", "that", "oh", "so", "am", "have")
_ALIKE = str.maketrans("bdgvzcqmj", "ptkfskknk")


def written_sentences(split: str) -> pd.DataFrame:
    """Columns: text, kind, source, violent, calls and held_out.

    A plea under attack is violent. A sentence that is a call as well stands in both files.
    """
    folder = resources.files("core.training") / "sentences" / split
    rows = [
        (line, file.name.removesuffix(".txt"))
        for file in sorted(folder.iterdir(), key=str)
        for line in file.read_text("utf-8").splitlines()
    ]
    table = pd.DataFrame(rows, columns=["text", "kind"])
    violent = table.text.isin(table.text[table.kind.isin(["threat", "plea"])])
    calls = table.text.isin(table.text[table.kind == "call"])
    table = _finish(table.assign(source=WRITTEN, violent=violent, calls=calls))
    if split == "test":  # Test wording must be unseen.
        seen = set(written_sentences("train").text.map(spoken_form))
        table = table[~table.text.map(spoken_form).isin(seen)]
    return table


def public_texts(data: Path, split: str) -> pd.DataFrame | None:
    """The rows of `data/text/*.csv[.gz]`, or None where there are no such files."""
    tables = []
    for file in sorted((data / "text").glob("*.csv*")):
        table = read_table(file)
        if missing := {"text", "label", "split"} - set(table):
            raise InputError(f"{file.name} lacks these columns: {', '.join(sorted(missing))}.")
        tables.append(table.assign(source=file.name.split(".")[0]))
    if not tables:
        return None
    table = pd.concat(tables, ignore_index=True).query("split == @split")
    return _finish(table.assign(violent=table.label == "threat", calls=table.label == "call"))


def _finish(table: pd.DataFrame) -> pd.DataFrame:
    """Hold a tenth out of fitting, by wording, so that a text falls on one side in every run."""
    held_out = table.text.map(lambda text: zlib.crc32(spoken_form(text).encode()) % 10 == 0)
    return table.assign(held_out=held_out).reset_index(drop=True)


class WordErrors:
    """Mistakes like a recogniser's: a word that sounds alike, a slight word lost or added."""

    def __init__(self, texts: Iterable[str], rng: np.random.Generator) -> None:
        self._rng = rng
        self._alike = defaultdict(list)
        counts = Counter(word for text in texts for word in spoken_form(text).split())
        for word, _ in counts.most_common(10_000):
            self._alike[_consonants(word)].append(word)

    def add(self, text: str) -> str:
        """One error for every six words or so. A shorter text would not keep its meaning."""
        words = spoken_form(text).split()
        for _ in range((len(words) + 1) // 6):
            index = self._rng.integers(len(words))
            if words[index] in _SLIGHT_WORDS:
                del words[index]
            elif self._rng.random() < 0.3:
                words.insert(index, self._rng.choice(_SLIGHT_WORDS))
            elif alike := self._alike[_consonants(words[index])]:
                words[index] = self._rng.choice(alike[:8])
        return " ".join(words)


def _consonants(word: str) -> str:
    """Equal for many words that sound alike."""
    sounds = re.sub(r"[aeiouy]+", "a", re.sub(r"e$|'|gh", "", word)).translate(_ALIKE)
    return re.sub(r"(.)\1", r"\1", sounds)
