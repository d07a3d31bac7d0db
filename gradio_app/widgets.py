"""Parts that the tabs share."""

import shutil
from pathlib import Path
from typing import Any

import gradio as gr

from core.engine import Progress
from core.records import clock
from gradio_app import plots

EXAMPLES = Path(__file__).parent / "examples"
# The events are the page's own wiring, not an interface for programs.
PRIVATE: dict[str, Any] = {"api_visibility": "private"}


def placeholder(text: str) -> str:
    return f'<div class="placeholder">{text}</div>'


def failure(error: Exception) -> str:
    return plots.banner("unsure", "Could not be analysed", str(error))


def reporter(progress: Any) -> Progress:
    """Show the engine's progress on Gradio's bar."""

    def report(done_s: float, total_s: float | None) -> None:
        if total_s:
            progress(min(done_s / total_s, 1), f"Analysing {clock(done_s)} of {clock(total_s)}")
        else:
            progress((int(done_s), None), "Analysing", unit="seconds")

    return report


def example_buttons(examples: dict[str, str], target: Any) -> list[Any]:
    """A button per example, which puts its file into `target`. Returns what follows each click."""
    with gr.Row(elem_classes="examples"):
        return [
            gr.Button(title, size="sm", min_width=0)
            .click(lambda name=name: _served(name, target), outputs=target, **PRIVATE)
            .then
            for title, name in examples.items()
        ]


def _served(name: str, target: Any) -> str:
    """Gradio serves only what is in its cache, and the examples may be installed anywhere."""
    folder = Path(target.GRADIO_CACHE) / "examples"
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / name
    return str(copy if copy.exists() else shutil.copyfile(EXAMPLES / name, copy))
