"""The third tab: is something wrong in this room or workshop?"""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from core.monitor.result import MonitorResult, Overlays
from gradio_app import event_log, monitor_options, monitor_view, plots, widgets
from gradio_app.visits import Visits
from gradio_app.widgets import AT_ONCE, PRIVATE

_EXAMPLES = {"Kitchen timer": ["table.mp4"], "Plea amid talk": ["plea-amid-talk.ogg"]}
_EMPTY = widgets.placeholder("Add a video, a sound or a photo, or go live.")
_SWITCHES = [
    ("Boxes", "boxes"),
    ("Ids and trails", "ids"),
    ("Hazard heat map", "hazards"),
    ("Flow arrows", "flow"),
    ("Masks (slow)", "masks"),
    ("Blur people", "blur_people"),
]
_DRAWING = widgets.placeholder("Drawing\u2026")
_LOG_S = 4  # How often the log is read for events from elsewhere.


@dataclass
class _Analysed:
    """Kept per page, so that a switch only draws again."""

    result: MonitorResult
    path: str
    spectra: str
    is_kept: bool = False
    drawn: Path | None = None


def build(visits: Visits, *, opened: Callable[..., Any]) -> None:
    jobs = widgets.Jobs()

    def analyse(
        path: str | None,
        mode: str,
        profile: str,
        zones: str,
        preset: str,
        sensitivity: str,
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> tuple[_Analysed | None, str]:
        if not path:
            return None, _EMPTY
        engine = request.state.engine
        options = {
            "mode": mode,
            "normal": profile or None,
            "zones": zones.split(),
            "preset": preset,
            "sensitivity": sensitivity,
        }
        try:
            with jobs.running(request, progress, "Analysing") as report:
                result = engine.monitor(path, **options, progress=report)
            spectra = _spectra(engine, path, result)
        except HearsightError as error:
            return None, widgets.failure(error)
        html = monitor_view.render(result, path, _DRAWING, spectra)
        return _Analysed(result, path, spectra), html

    def draw(
        analysed: _Analysed | None,
        switches: list[str],
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> Any:
        if analysed is None:
            return gr.skip()
        engine, path, result, problems = request.state.engine, analysed.path, analysed.result, []
        try:
            if not analysed.is_kept:
                engine.keep(path, result, progress=widgets.reporter(progress, "Keeping evidence"))
                analysed.is_kept = True
        except HearsightError as error:
            problems.append(f"The events were not stored. {error}")
        try:
            with jobs.running(request, progress, "Drawing") as report:
                media = _annotated(engine, analysed, switches, request.state.visit.folder, report)
        except HearsightError as error:
            media = plots.notices([f"No annotated copy was made. {error}"])
        return monitor_view.render(result, path, plots.notices(problems) + media, analysed.spectra)

    current, analysed = gr.State(), gr.State()
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            upload = gr.File(label="Video, sound or photo", height=170, elem_id="monitor-upload")
            examples = widgets.example_buttons(_EXAMPLES, upload)
            go_live = widgets.LiveButton("monitor", camera=True)
            mode = gr.Radio(Engine.modes, value=Engine.modes[0], label="Mode")
            sensitivity = widgets.sensitivity(visits.engine, "monitor-sensitivity")
            profile = gr.Dropdown([monitor_options.ADAPT], value="", label="What is normal")
            learning = gr.Accordion("Learn what is normal", open=False)
            with gr.Accordion("Zones", open=False):
                still, zones, apply = monitor_options.zone_editor()
            with learning:
                learned = monitor_options.learning(profile, zones)
            with gr.Accordion("Record", open=False):
                webcam = widgets.webcam("monitor-webcam")
                microphone = widgets.microphone("monitor-microphone")
            with gr.Accordion("Preset and drawing", open=False):
                preset = gr.Radio(
                    Engine.presets,
                    value=visits.engine.settings.preset,
                    label="Preset",
                    info="Standard is the fast one. The others follow the paper.",
                )
                switches = gr.CheckboxGroup(
                    _SWITCHES, value=["boxes", "ids", "hazards"], label="Draw"
                )
            cancel = gr.Button("Cancel", variant="stop", size="sm")
        with gr.Column(scale=3, min_width=300):
            go_live.pane()
            output = gr.HTML(_EMPTY, padding=False, elem_id="monitor-result")

    sources = [(trigger, upload) for trigger in (upload.upload, upload.clear, *examples)]
    sources += [(webcam.change, webcam), (microphone.stop_recording, microphone)]
    chosen = [
        trigger(lambda path: path and str(path), source, current, **AT_ONCE).then
        for trigger, source in sources
    ]
    changes = [mode.input, sensitivity.input, profile.select, apply.click, *learned]
    for trigger in (*chosen, *changes, preset.input):
        trigger(
            analyse,
            [current, mode, profile, zones, preset, sensitivity],
            [analysed, output],
            **PRIVATE,
        ).then(draw, [analysed, switches], output, show_progress="minimal", **PRIVATE)
    switches.input(
        draw,
        [analysed, switches],
        output,
        show_progress="minimal",
        trigger_mode="always_last",
        **PRIVATE,
    )
    for trigger in chosen:
        trigger(monitor_options.zone_picture, current, still, **AT_ONCE)
    cancel.click(jobs.cancel, **AT_ONCE)
    go_live.wire(
        {"mode": mode, "profile": profile, "zones": zones, "sensitivity": sensitivity}, changes
    )

    timer = gr.Timer(_LOG_S, active=False)
    opened(lambda: gr.Timer(active=True), outputs=timer, **AT_ONCE)
    signed_in = event_log.build(visits, [opened, timer.tick, output.change])
    for trigger in (opened, signed_in):
        trigger(monitor_options.profile_choices, outputs=profile, **AT_ONCE)


def _annotated(
    engine: Engine, analysed: _Analysed, switches: list[str], folder: Path, progress: Any
) -> str:
    contents = engine.contents(analysed.path)
    if not contents.picture:
        return plots.player(analysed.path)
    folder.mkdir(exist_ok=True)
    target = folder / f"annotated-{uuid.uuid4().hex}{'.jpg' if contents.photo else '.mp4'}"
    overlays = Overlays(**{field.name: field.name in switches for field in fields(Overlays)})
    engine.render(analysed.path, analysed.result, target, overlays=overlays, progress=progress)
    if analysed.drawn:
        analysed.drawn.unlink(missing_ok=True)
    analysed.drawn = target
    return plots.player(str(target), "img" if contents.photo else "video")


def _spectra(engine: Engine, path: str, result: MonitorResult) -> str:
    if not engine.contents(path).sound:
        return ""
    axis = plots.time_axis(result.duration_s)
    mel = plots.spectrogram(engine.spectrogram(path))
    morlet = plots.spectrogram(engine.scalogram(path), "Morlet scalogram", lowest="50 Hz")
    return plots.section("Mel spectrogram", mel + axis) + plots.section(
        "Morlet scalogram", morlet + axis
    )
