"""The third tab: what is going on in this room or workshop?"""

import uuid
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from core.media.pictures import contents_of
from core.monitor.presets import PRESETS
from core.monitor.result import MonitorResult, Overlays
from gradio_app import monitor_view, plots, widgets
from gradio_app.widgets import PRIVATE

_EXAMPLES = {"Example": ["table.mp4"]}
_EMPTY = widgets.placeholder("Add a video, a sound or a photo.")
_SWITCHES = [
    ("Boxes", "boxes"),
    ("Ids and trails", "ids"),
    ("Flow arrows", "flow"),
    ("Masks (slow)", "masks"),
    ("Blur people", "blur_people"),
]
_DRAWING = widgets.placeholder("Drawing\u2026")


@dataclass(frozen=True)
class _Analysed:
    """Kept per visitor, so that a switch only draws again."""

    result: MonitorResult
    path: str
    spectra: str


def build(engine: Engine) -> None:
    jobs = widgets.Jobs()

    def analyse(
        path: str | None,
        preset: str,
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> tuple[_Analysed | None, str]:
        if not path:
            return None, _EMPTY
        try:
            with jobs.running(request, progress, "Analysing") as report:
                result = engine.monitor(path, preset=preset, progress=report)
            spectra = _spectra(engine, path, result)
        except HearsightError as error:
            return None, widgets.failure(error)
        return _Analysed(result, path, spectra), monitor_view.render(
            result, path, _DRAWING, spectra
        )

    def draw(
        analysed: _Analysed | None,
        switches: list[str],
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> Any:
        if analysed is None:
            return gr.skip()
        path, contents = analysed.path, contents_of(analysed.path)
        media = plots.player(path)
        if contents.photo or contents.video:
            name = f"annotated-{uuid.uuid4().hex}{'.jpg' if contents.photo else '.mp4'}"
            target = Path(upload.GRADIO_CACHE) / name
            overlays = Overlays(
                **{field.name: field.name in switches for field in fields(Overlays)}
            )
            try:
                with jobs.running(request, progress, "Drawing") as report:
                    engine.render(path, analysed.result, target, overlays=overlays, progress=report)
                upload.temp_files.add(str(target))  # So that Gradio's clean-up removes it.
                media = plots.player(str(target), "img" if contents.photo else "video")
            except HearsightError as error:
                media = plots.notices([f"No annotated copy was made. {error}"])
        return monitor_view.render(analysed.result, path, media, analysed.spectra)

    current, analysed = gr.State(), gr.State()
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            upload = gr.File(label="Video, sound or photo", height=170, elem_id="monitor-upload")
            examples = widgets.example_buttons(_EXAMPLES, upload)
            with gr.Accordion("Record", open=False):
                webcam = widgets.webcam("monitor-webcam")
                microphone = widgets.microphone("monitor-microphone")
            preset = gr.Radio(
                list(PRESETS),
                value=engine.settings.preset,
                label="Preset",
                info="Standard is the fast one. The others follow the paper.",
            )
            switches = gr.CheckboxGroup(_SWITCHES, value=["boxes", "ids"], label="Draw")
            cancel = gr.Button("Cancel", variant="stop", size="sm")
        with gr.Column(scale=3, min_width=300):
            output = gr.HTML(_EMPTY, padding=False, elem_id="monitor-result")

    sources = [(trigger, upload) for trigger in (upload.upload, upload.clear, *examples)]
    sources += [(webcam.change, webcam), (microphone.stop_recording, microphone)]
    chosen = [
        trigger(lambda path: path and str(path), source, current, **PRIVATE).then
        for trigger, source in sources
    ]
    for trigger in (*chosen, preset.input):
        trigger(analyse, [current, preset], [analysed, output], **PRIVATE).then(
            draw, [analysed, switches], output, show_progress="minimal", **PRIVATE
        )
    switches.input(
        draw,
        [analysed, switches],
        output,
        show_progress="minimal",
        trigger_mode="always_last",
        **PRIVATE,
    )
    cancel.click(jobs.cancel, queue=False, **PRIVATE)


def _spectra(engine: Engine, path: str, result: MonitorResult) -> str:
    if not contents_of(path).sound:
        return ""
    axis = plots.time_axis(result.duration_s)
    mel = plots.spectrogram(engine.spectrogram(path))
    morlet = plots.spectrogram(engine.scalogram(path), "Morlet scalogram", lowest="50 Hz")
    return plots.section("Mel spectrogram", mel + axis) + plots.section(
        "Morlet scalogram", morlet + axis
    )
