"""The page around the tabs, and the server."""

import logging
import threading
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from core import Engine, HearsightError
from gradio_app import monitor_tab, scene_tab, violence_tab

_HERE = Path(__file__).parent
_HOUR_S = 3600
_HEADER = '<div class="masthead"><h1>Hearsight</h1><p>It looks, listens, and shows why.</p></div>'
# A click on anything with a time moves that result's player there.
_SEEK = """<script>
document.addEventListener("click", (event) => {
  const mark = event.target.closest("[data-seek]");
  const player = mark?.closest(".result").querySelector("audio, video");
  if (player) { player.currentTime = Number(mark.dataset.seek); player.play(); }
});
</script>"""


class Loader:
    """Loads the networks behind the page, and says how far it has come."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._failure: str | None = None

    def run(self) -> None:
        try:
            self._engine.load()
        except HearsightError as error:
            self._failure = str(error)

    def status(self) -> tuple[str, Any]:
        waiting = [network for network in self._engine.networks if network.state != "loaded"]
        if not waiting:
            return '<p class="status ready">Models ready</p>', gr.Timer(active=False)
        if self._failure:
            return f'<p class="status failed">{escape(self._failure)}</p>', gr.skip()
        first, *rest = waiting
        text = f"{first.blueprint.title}: {first.state}"
        if rest:
            text += f", then {len(rest)} more"
        return f'<p class="status">Loading models. {text}. You can add a clip now.</p>', gr.skip()


def build(engine: Engine, loader: Loader) -> Any:
    with gr.Blocks(title="Hearsight", delete_cache=(_HOUR_S // 6, _HOUR_S)) as page:
        with gr.Row(elem_classes="top"):
            gr.HTML(_HEADER, padding=False)
            status = gr.HTML(padding=False)
        with gr.Tab("Violence"):
            violence_tab.build(engine)
        with gr.Tab("Scene") as tab:
            scene_tab.build(engine, opened=tab.select)
        with gr.Tab("Monitor"):
            monitor_tab.build(engine)
        timer = gr.Timer(1)
        gr.on(
            [page.load, timer.tick],
            loader.status,
            outputs=[status, timer],
            show_progress="hidden",
            api_visibility="private",
        )
    return page.queue(max_size=64, default_concurrency_limit=2)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("core").setLevel(logging.INFO)
    try:
        engine = Engine()
    except HearsightError as error:
        raise SystemExit(str(error)) from error
    loader = Loader(engine)
    page = build(engine, loader)
    page.launch(
        # System fonts: Gradio's themes would fetch theirs from Google.
        theme=gr.themes.Base(
            primary_hue="teal",
            neutral_hue="slate",
            font=["system-ui", "sans-serif"],
            font_mono=["ui-monospace", "monospace"],
        ).set(body_text_color_subdued="*neutral_500", body_text_color_subdued_dark="*neutral_400"),
        css_paths=_HERE / "style.css",
        head=_SEEK,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        max_file_size="4gb",
        prevent_thread_lock=True,
    )
    threading.Thread(target=loader.run, daemon=True).start()
    page.block_thread()
