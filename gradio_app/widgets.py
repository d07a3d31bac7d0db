"""Parts that the tabs share."""

import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from core.engine import Progress
from core.records import clock
from gradio_app import plots

EXAMPLES = Path(__file__).parent / "examples"
# The events are the page's own wiring, not an interface for programs.
PRIVATE: dict[str, Any] = {"api_visibility": "private"}
# For what is quick, and must not wait behind an analysis.
AT_ONCE: dict[str, Any] = PRIVATE | {"queue": False, "show_progress": "hidden"}
_DEVICES = [
    ("Camera and sound", "both"),
    ("Camera only", "camera"),
    ("Microphone only", "microphone"),
]
_PANE = (
    '<div class="live {analysis}"><p class="notice"></p><header><b>Live</b>'
    '{test}<button class="stop">Stop</button></header>'
    '<video muted playsinline></video><img alt="The annotated camera picture">'
    '<div class="panel"></div></div>'
)


class CancelledError(HearsightError):
    """The visitor stopped the work."""


def placeholder(text: str) -> str:
    return f'<div class="placeholder">{text}</div>'


def failure(error: Exception) -> str:
    if isinstance(error, CancelledError):
        return placeholder("Cancelled.")
    return plots.banner("unsure", "Could not be analysed", str(error))


def reporter(progress: Any, verb: str = "Analysing") -> Progress:
    """Show the engine's progress on Gradio's bar."""

    def report(done_s: float, total_s: float | None) -> None:
        if total_s:
            progress(min(done_s / total_s, 1), f"{verb} {clock(done_s)} of {clock(total_s)}")
        else:
            progress((int(done_s), None), verb, unit="seconds")

    return report


class Jobs:
    """Lets each visitor cancel their own work. Gradio alone cannot stop a running function."""

    def __init__(self) -> None:
        self._running: dict[threading.Event, str] = {}

    @contextmanager
    def running(self, request: Any, progress: Any, verb: str) -> Iterator[Progress]:
        """Gives a progress callback that raises once the job is cancelled or replaced."""
        self.cancel(request)
        cancelled, show = threading.Event(), reporter(progress, verb)

        def report(done_s: float, total_s: float | None) -> None:
            if cancelled.is_set():
                raise CancelledError("It was cancelled.")
            show(done_s, total_s)

        self._running[cancelled] = request.session_hash
        try:
            yield report
        finally:
            del self._running[cancelled]

    def cancel(self, request: gr.Request) -> None:
        for cancelled, visitor in list(self._running.items()):
            if visitor == request.session_hash:
                cancelled.set()


class LiveButton:
    """One click opens the devices and starts. `live.js` does the rest."""

    def __init__(self, analysis: str, *, camera: bool) -> None:
        self._analysis = analysis
        with gr.Row(equal_height=True):
            self._button = gr.Button(
                "Go live", variant="primary", min_width=100, elem_id=f"{analysis}-go"
            )
            self._devices = gr.Dropdown(
                _DEVICES,
                value="both" if camera else "microphone",
                label="Devices",
                container=False,
                visible=camera,
                min_width=200,
                scale=2,
            )

    def pane(self) -> None:
        test = '<button class="test">Test alert</button>' if self._analysis != "scene" else ""
        html = _PANE.format(analysis=self._analysis, test=test)
        gr.HTML(html, padding=False, elem_id=f"{self._analysis}-live", elem_classes="live-pane")

    def wire(self, options: dict[str, Any], changes: Sequence[Callable[..., Any]]) -> None:
        """After any of the `changes`, a stream that is running starts again with the `options`."""
        names, inputs = ", ".join(options), [self._devices, *options.values()]
        restarts = [(trigger, "restart") for trigger in (*changes, self._devices.select)]
        for trigger, verb in [(self._button.click, "start"), *restarts]:
            call = f"hearsightLive.{verb}('{self._analysis}', devices, {{{names}}})"
            trigger(None, inputs, js=f"(devices, {names}) => {{ {call}; }}", **PRIVATE)


def sensitivity(engine: Engine, elem_id: str) -> Any:
    """Each choice says what it costs."""
    choices = [
        (
            f"{name.capitalize()}: catches {cost['recall']:.0%}, "
            # A few hours without a false alert do not show that there are none.
            f"{round(cost['false_alerts'], 1) or 'few'} false alerts an hour",
            name,
        )
        for name, cost in engine.sensitivities().items()
    ]
    return gr.Radio(
        choices,
        value=engine.settings.sensitivity,
        label="Sensitivity",
        info="Measured on noisy sound. Unfamiliar places raise several times the false alerts.",
        elem_id=elem_id,
    )


def microphone(elem_id: str) -> Any:
    return gr.Audio(
        sources=["microphone"],
        type="filepath",
        label="Or record sound",
        editable=False,
        buttons=[],
        elem_id=elem_id,
    )


def webcam(elem_id: str) -> Any:
    """Records with sound. Mirroring or muting would need the ffmpeg program."""
    size = {"width": {"ideal": 640}, "height": {"ideal": 480}}
    return gr.Video(
        sources=["webcam"],
        include_audio=True,
        webcam_options=gr.WebcamOptions(mirror=False, constraints={"video": size}),
        label="Or record video",
        height=240,
        buttons=[],
        elem_id=elem_id,
    )


def example_buttons(examples: dict[str, list[str]], target: Any) -> list[Any]:
    """A button per example, which puts its files into `target`. Returns what follows each click."""

    def chosen(names: list[str]) -> str | list[str]:
        paths = [_served(name, target) for name in names]
        return paths if target.file_count == "multiple" else paths[0]

    with gr.Row(elem_classes="examples"):
        return [
            gr.Button(title, size="sm", min_width=0)
            .click(partial(chosen, names), outputs=target, **PRIVATE)
            .then
            for title, names in examples.items()
        ]


def _served(name: str, target: Any) -> str:
    """Gradio serves only what is in its cache, and the examples may be installed anywhere."""
    folder = Path(target.GRADIO_CACHE) / "examples"
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / name
    return str(copy if copy.exists() else shutil.copyfile(EXAMPLES / name, copy))
