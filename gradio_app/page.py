"""The page around the tabs."""

from html import escape
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from gradio_app import api, monitor_tab, scene_tab, violence_tab
from gradio_app.visits import Visits
from gradio_app.widgets import AT_ONCE

_HOUR_S = 3600
_HEADER = '<div class="masthead"><h1>Hearsight</h1><p>It looks, listens, and shows why.</p></div>'


class Loader:
    """Loads the networks behind the page, and says how far it has come."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._failure: str | None = None
        self._is_done = False

    def run(self) -> None:
        try:
            self._engine.load()
            self._is_done = True
        except HearsightError as error:
            self._failure = str(error)

    def status(self) -> tuple[str, Any]:
        waiting = [network for network in self._engine.networks if network.state != "loaded"]
        if self._is_done:
            return '<p class="status ready">Models ready</p>', gr.Timer(active=False)
        if self._failure:
            return f'<p class="status failed">{escape(self._failure)}</p>', gr.skip()
        text = f"{waiting[0].spec.title}: {waiting[0].state}" if waiting else "Nearly done"
        if waiting[1:]:
            text += f", then {len(waiting) - 1} more"
        return f'<p class="status">Loading models. {text}. You can add a clip now.</p>', gr.skip()


def build(visits: Visits, loader: Loader) -> Any:
    settings = visits.engine.settings
    with gr.Blocks(title="Hearsight", delete_cache=(_HOUR_S // 6, _HOUR_S)) as page:
        with gr.Row(elem_classes="top"):
            gr.HTML(_HEADER, padding=False)
            status = gr.HTML(padding=False)
        with gr.Tab("Violence"):
            violence_tab.build(visits.engine)
        with gr.Tab("Scene") as tab:
            scene_tab.build(settings, opened=tab.select)
        with gr.Tab("Monitor") as tab:
            monitor_tab.build(visits, opened=tab.select)
        api.build()
        timer = gr.Timer(1)
        gr.on([page.load, timer.tick], loader.status, outputs=[status, timer], **AT_ONCE)
    return page.queue(max_size=settings.max_queue, default_concurrency_limit=2)
