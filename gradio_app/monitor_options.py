"""The monitor tab's profiles and zones."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

from core import Engine, HearsightError
from gradio_app import plots, widgets
from gradio_app.widgets import PRIVATE

ADAPT = ("Adapt while watching", "")
_BLANK = np.full((9, 16, 3), 120, np.uint8)


def profile_choices(request: gr.Request) -> Any:
    return gr.Dropdown(
        [ADAPT, *((each.name, each.name) for each in request.state.engine.profiles())]
    )


def learning(profile: Any, zones: Any) -> list[Callable[..., Any]]:
    """The form that fills the `profile` list. Returns what follows a change to it."""

    def chosen(name: str, request: gr.Request) -> Any:
        return gr.Dropdown(profile_choices(request).choices, value=name)

    def learn(
        name: str,
        paths: list[str] | None,
        zones: str,
        request: gr.Request,
        progress: Any = gr.Progress(),  # noqa: B008
    ) -> tuple[Any, ...]:
        engine, report = request.state.engine, widgets.reporter(progress, "Learning")
        try:
            engine.profile_store.refuse_taken(name)
            learned = engine.learn_normal(paths or [], zones=zones.split(), progress=report).save(
                name
            )
        except HearsightError as error:
            return plots.notices([str(error)]), gr.skip(), gr.skip(), gr.skip()
        message = f'<p class="quiet">Learned {escape(str(learned))}.</p>'
        return message + plots.notices(learned.notices), chosen(learned.name, request), "", None

    def remove(name: str, request: gr.Request) -> tuple[str, Any]:
        try:
            if name:
                request.state.engine.forget_profile(name)
        except HearsightError as error:
            return plots.notices([str(error)]), gr.skip()
        return "", chosen("", request)

    name = gr.Textbox("", label="Name of the room or machine", placeholder="pump 2", max_lines=1)
    lessons = gr.File(
        label="Recordings in which nothing is wrong",
        file_count="multiple",
        height=170,
        elem_id="monitor-lessons",
    )
    learn_button = gr.Button("Learn normal", variant="primary")
    message = gr.HTML(padding=False, elem_id="monitor-message")
    remove_button = gr.Button("Remove the chosen profile", size="sm")
    return [
        learn_button.click(
            learn, [name, lessons, zones], [message, profile, name, lessons], **PRIVATE
        ).then,
        remove_button.click(remove, profile, [message, profile], **PRIVATE).then,
    ]


def zone_picture(path: str | None = None) -> str:
    try:
        frame = Engine.frame_at(Path(path), 0, longest=640) if path else None
    except HearsightError:
        frame = None
    picture = plots.picture(frame.pixels if frame else _BLANK, "Drag here to draw a zone")
    return f'<div class="zones">{picture}</div>'


def zone_editor() -> tuple[Any, Any, Any]:
    """The picture to draw on, the zones as text, and the button that applies them."""
    gr.Radio(
        ["watch", "hide", "keep-out"],
        value="watch",
        label="Drag on the picture to",
        info="Watch only there, black it out, or flag a person who enters.",
        elem_id="zone-kind",
        interactive=True,
    )
    picture = gr.HTML(zone_picture(), padding=False, elem_id="zone-picture")
    text = gr.Textbox(
        "", label="Zones", info="Delete a line to remove one.", lines=2, elem_id="zone-text"
    )
    return picture, text, gr.Button("Apply the zones", size="sm")
