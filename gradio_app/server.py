"""`hearsight-app`: serving the page."""

import logging
import os
import signal
import threading
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.routing import WebSocketRoute

from core import Engine, HearsightError
from core.settings import on_space
from gradio_app import event_log, page
from gradio_app.guard import LOOPBACK, Guard
from gradio_app.live_socket import LiveSocket
from gradio_app.visits import Visits, private_cache

_HERE = Path(__file__).parent


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("core").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that uploads are removed.
    try:
        with private_cache(os.environ.get("GRADIO_TEMP_DIR")) as cache:
            os.environ["GRADIO_TEMP_DIR"] = str(cache)
            engine = Engine()
            launch(Visits(engine, cache, shared=_is_shared(engine))).block_thread()
    except (HearsightError, OSError) as error:
        raise SystemExit(str(error)) from error


def _is_shared(engine: Engine) -> bool:
    host = os.environ.get("GRADIO_SERVER_NAME", LOOPBACK[0])
    link = os.environ.get("GRADIO_SHARE", "").lower() == "true"
    return engine.settings.shared or on_space() or link or host not in LOOPBACK


def launch(visits: Visits) -> Any:
    loader = page.Loader(visits.engine)
    blocks = page.build(visits, loader)
    scripts = ((_HERE / name).read_text("utf-8") for name in ("page.js", "live.js"))
    blocks.launch(
        # System fonts: Gradio's themes would fetch theirs from Google.
        theme=gr.themes.Base(
            primary_hue="teal",
            neutral_hue="slate",
            font=["system-ui", "sans-serif"],
            font_mono=["ui-monospace", "monospace"],
        ).set(body_text_color_subdued="*neutral_500", body_text_color_subdued_dark="*neutral_400"),
        css_paths=_HERE / "style.css",
        head="".join(f"<script>{script}</script>" for script in scripts),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        max_file_size=int(visits.engine.settings.max_gb * 1e9),
        prevent_thread_lock=True,
        app_kwargs={
            "middleware": [Middleware(Guard, visits)],
            "routes": [
                WebSocketRoute("/hearsight/live", LiveSocket(visits).serve),
                *event_log.ROUTES,
            ],
        },
    )
    for task in (loader.run, visits.keep_tidy):
        threading.Thread(target=task, daemon=True).start()
    return blocks
