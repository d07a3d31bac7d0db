"""Labelled texts: public collections, and the model-labelled spoken sentences that we ship."""

import zlib
from importlib import resources
from pathlib import Path

import pandas as pd

from core.errors import InputError
from core.models.threat_classifier import spoken_form
from core.training.clips import read_table

WRITTEN = "written"


def written_sentences(split: str) -> pd.DataFrame:
    """Columns: text, kind, source, violent, calls and held_out.

    A plea under attack is violent. Its `calls` is false, though many pleas also call for help.
    """
    folder = resources.files("core.training") / "sentences" / split
    rows = [
        (line, file.name.removesuffix(".txt"))
        for file in sorted(folder.iterdir(), key=str)
        for line in file.read_text("utf-8").splitlines()
    ]
    table = pd.DataFrame(rows, columns=["text", "kind"])
    violent, calls = table.kind.isin(["threat", "plea"]), table.kind == "call"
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
