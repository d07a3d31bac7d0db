"""One analysis of one file: the same code runs here and on a cluster."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from core.engine import Engine
from core.errors import InputError, ModelError

log = logging.getLogger(__name__)
FORMAT = 1
ANALYSES = ("violence", "scene", "monitor")
Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    file: Path
    analysis: str
    stamp: str  # Changes when the file or the options do.
    options: dict[str, Any] = field(default_factory=dict)  # Of the monitor.

    def row(self, **outcome: Any) -> Row:
        head = {"format": FORMAT, "file": str(self.file), "analysis": self.analysis}
        return head | {"stamp": self.stamp} | outcome

    def run(self, engine: Engine) -> Row:
        """A file that cannot be analysed gives a row with an `error`."""
        analyse: Any = {
            "violence": engine.check_violence,
            "scene": engine.classify_scene,
            "monitor": lambda file: engine.monitor(file, **self.options),
        }[self.analysis]
        try:
            return self.row(**analyse(self.file).to_dict())
        except InputError as error:
            return self.row(error=str(error))
        except ModelError:
            raise
        except Exception as error:  # One odd file must not cost a night's work.
            log.exception("%s could not be analysed", self.file)
            return self.row(error=f"The analysis failed ({type(error).__name__}).")
