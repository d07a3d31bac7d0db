"""What all results have in common."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

Box = tuple[float, float, float, float]  # Left, top, right and bottom, from 0 to 1.


@dataclass(frozen=True)
class Record:
    def to_dict(self) -> dict[str, Any]:
        """The result as JSON types, exactly as `--json` prints it."""
        return json.loads(json.dumps(self, default=_shown))


def _shown(record: Record) -> dict[str, Any]:
    """Pixels and other bulk are declared with `repr=False`, and stay out of the JSON."""
    return {field.name: getattr(record, field.name) for field in fields(record) if field.repr}


def clock(seconds: float) -> str:
    """A position in a recording as players show it: 0:07, 12:30 or 1:02:03."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def in_words(label: str) -> str:
    return label.replace("_", " ")


def spreadsheet(rows: Iterable[Iterable[object]]) -> bytes:
    """CSV that Excel reads as Unicode, and in which no text is taken for a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula else cell
