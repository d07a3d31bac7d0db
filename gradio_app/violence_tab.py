"""The first tab: is this violent?"""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from core.violence.result import ViolenceResult
from gradio_app import plots, violence_view, widgets
from gradio_app.widgets import AT_ONCE, PRIVATE

_EXAMPLES = {
    "Calm threat": ["calm-threat.ogg"],
    "Figure of speech": ["figure-of-speech.ogg"],
    "Plea amid talk": ["plea-amid-talk.ogg"],
}
_EMPTY = widgets.placeholder("Upload a clip, record one, go live, or try an example.")
_CAUTION = (
    "This is a screening aid for a person to review, not proof of what happened. "
    "It can miss violence, and it can raise false alarms."
)


@dataclass(frozen=True)
class _Analysed:
    """Kept per visitor, so that moving the threshold runs no network."""

    result: ViolenceResult
    path: str
    spectrogram: str


def _show(analysed: _Analysed | None, threshold: float) -> Any:
    if analysed is None:
        return gr.skip()
    result = analysed.result.with_threshold(threshold)
    return violence_view.render(result, analysed.path, analysed.spectrogram)


def build(engine: Engine) -> None:
    def check(
        path: str | None,
        threshold: float,
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> tuple[_Analysed | None, str]:
        if not path:
            return None, _EMPTY
        engine = request.state.engine
        try:
            result = engine.check_violence(path, progress=widgets.reporter(progress))
            analysed = _Analysed(result, path, plots.spectrogram(engine.spectrogram(path)))
        except HearsightError as error:
            return None, widgets.failure(error)
        return analysed, _show(analysed, threshold)

    analysed = gr.State()
    levels = {name: each["violence_threshold"] for name, each in engine.sensitivities().items()}
    default = levels[engine.settings.sensitivity]
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            upload = gr.File(label="Audio or video file", height=170, elem_id="violence-upload")
            microphone = widgets.microphone("violence-microphone")
            examples = widgets.example_buttons(_EXAMPLES, upload)
            go_live = widgets.LiveButton("violence", camera=False)
            sensitivity = widgets.sensitivity(engine, "violence-sensitivity")
            threshold = gr.Slider(
                min(0.05, default),
                max(0.95, default),
                default,
                step=0.01,
                label="Threshold",
                info="The sensitivity sets it. Lower catches more, with more false alerts.",
            )
        with gr.Column(scale=3, min_width=300):
            go_live.pane()
            output = gr.HTML(_EMPTY, padding=False, elem_id="violence-result")
            gr.HTML(f'<p class="quiet">{_CAUTION}</p>', padding=False)

    for trigger in (upload.upload, upload.clear, *examples):
        trigger(check, [upload, threshold], [analysed, output], **PRIVATE)
    for trigger in (microphone.stop_recording, microphone.clear):
        trigger(check, [microphone, threshold], [analysed, output], **PRIVATE)
    threshold.change(_show, [analysed, threshold], output, trigger_mode="always_last", **AT_ONCE)
    chosen = sensitivity.input(
        lambda name: levels.get(name, default), sensitivity, threshold, **AT_ONCE
    )
    threshold.input(
        lambda value: next((name for name in levels if levels[name] == value), None),
        threshold,
        sensitivity,
        trigger_mode="always_last",
        **AT_ONCE,
    )
    go_live.wire({"threshold": threshold}, [threshold.release, chosen.then])
