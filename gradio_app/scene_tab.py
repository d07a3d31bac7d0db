"""The second tab: where is this?"""

from collections.abc import Callable
from html import escape
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from core.settings import Settings
from gradio_app import plots, scene_view, widgets
from gradio_app.widgets import AT_ONCE, PRIVATE

_EXAMPLES = {
    "Photo": ["path.jpg"],
    "Video with two scenes": ["walk.mp4"],
    "Senses disagree": ["path.jpg", "surf.ogg"],
}
_EMPTY = widgets.placeholder("Add a video, a photo, a sound, or a photo with a sound.")
_RECIPES = [("DINOv2 and Whisper", "default"), ("The paper's VGG16 and MFCCs", "paper")]


def build(settings: Settings, *, opened: Callable[..., Any]) -> None:
    def classify(
        paths: list[str] | None,
        recipe: str,
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> str:
        if not paths:
            return _EMPTY
        engine = request.state.engine
        try:
            result = engine.classify_scene(
                *paths, recipe=recipe, progress=widgets.reporter(progress)
            )
            sound = next((path for path in paths if engine.contents(path).sound), None)
            spectrogram = plots.spectrogram(engine.spectrogram(sound)) if sound else ""
        except HearsightError as error:
            return widgets.failure(error)
        return scene_view.render(result, paths, sound, spectrogram)

    current = gr.State([])  # The files behind the result on screen.
    with gr.Row():
        with gr.Column(scale=2, min_width=300):
            upload = gr.File(
                label="Video, photo or sound",
                file_count="multiple",
                height=170,
                elem_id="scene-upload",
            )
            examples = widgets.example_buttons(_EXAMPLES, upload)
            go_live = widgets.LiveButton("scene", camera=True)
            with gr.Accordion("Record", open=False):
                webcam = widgets.webcam("scene-webcam")
                microphone = widgets.microphone("scene-microphone")
            recipe = gr.Radio(
                _RECIPES,
                value=settings.scene_recipe,
                label="Recipe",
                info="The paper's is less accurate, and downloads 550 MB when first chosen.",
            )
            with gr.Accordion("Teach it a place", open=False):
                changes = _teaching(opened)
        with gr.Column(scale=3, min_width=300):
            go_live.pane()
            output = gr.HTML(_EMPTY, padding=False, elem_id="scene-result")

    follow = [
        trigger(lambda paths: list(map(str, paths or ())), upload, current, **AT_ONCE).then
        for trigger in (upload.upload, upload.delete, upload.clear, *examples)
    ]
    follow += [
        webcam.change(lambda path: [path] if path else [], webcam, current, **PRIVATE).then,
        microphone.stop_recording(_with_photo, [microphone, current], current, **PRIVATE).then,
    ]
    for trigger in (*follow, recipe.input, *changes):
        trigger(classify, [current, recipe], output, **PRIVATE)
    go_live.wire({"recipe": recipe}, [recipe.input, *changes])


def _with_photo(recorded: str | None, paths: list[str]) -> list[str]:
    """A recorded sound joins the photo on screen, if there is one."""
    try:
        photos = [path for path in paths if Engine.contents(path).photo]
    except HearsightError:  # The file on screen is unusable, so the recording replaces it.
        photos = []
    return [*photos[:1], recorded] if recorded else paths


def _teaching(opened: Callable[..., Any]) -> list[Any]:
    """The form, and the list of taught places. Returns what follows a change to them."""

    def listed(request: gr.Request) -> Any:
        choices = [
            (f"{place.name} ({place.pictures} pictures, {place.sounds} sounds)", place.name)
            for place in request.state.engine.taught_scenes()
        ]
        return gr.CheckboxGroup(choices, value=[], info="" if choices else "None yet.")

    def teach(name: str, paths: list[str] | None, request: gr.Request) -> tuple[Any, ...]:
        try:
            place = request.state.engine.teach_scene(name, paths or [])
        except HearsightError as error:
            return plots.notices([str(error)]), gr.skip(), gr.skip(), gr.skip()
        return f'<p class="quiet">Learned {escape(place.name)}.</p>', listed(request), "", None

    def remove(names: list[str], request: gr.Request) -> tuple[str, Any]:
        try:
            for name in names:
                request.state.engine.forget_scene(name)
        except HearsightError as error:
            return plots.notices([str(error)]), listed(request)
        return "", listed(request)

    name = gr.Textbox("", label="Name of the place", placeholder="classroom", max_lines=1)
    lessons = gr.File(
        label="About five photos or clips of it",
        file_count="multiple",
        height=170,
        elem_id="scene-lessons",
    )
    teach_button = gr.Button("Teach", variant="primary")
    message = gr.HTML(padding=False, elem_id="scene-message")
    places = gr.CheckboxGroup(label="Your places", elem_id="scene-places")
    remove_button = gr.Button("Remove the ticked places", size="sm")
    opened(listed, outputs=places, **PRIVATE)
    return [
        teach_button.click(
            teach, [name, lessons], [message, places, name, lessons], **PRIVATE
        ).then,
        remove_button.click(remove, places, [message, places], **PRIVATE).then,
    ]
