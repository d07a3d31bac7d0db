import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.media import ROOT

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def chromium():
    return shutil.which("chromium") or pytest.skip("needs `chromium` on the PATH")


@pytest.fixture(scope="package")
def address(chromium, tmp_path_factory):
    """The app as a user starts it, on a machine with no ffmpeg program."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {
        "PATH": "",
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_TEMP_DIR": str(tmp_path_factory.mktemp("uploads")),
    }
    with subprocess.Popen([sys.executable, "app.py"], cwd=ROOT, env=environment) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, "the app stopped"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()


@pytest.fixture
def visit(chromium, address):
    """Opens the app, with fake devices that play files. The page may contact no other host."""
    outside = []
    with sync_playwright() as playwright:

        def open_page(*, microphone=None, camera=None, **options):
            flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
            flags += [f"--use-file-for-fake-audio-capture={microphone}"] * bool(microphone)
            flags += [f"--use-file-for-fake-video-capture={camera}"] * bool(camera)
            page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page(
                **options
            )
            page.route(
                lambda url: url.startswith("http") and not url.startswith(address),
                lambda route: (outside.append(route.request.url), route.abort()),
            )
            page.goto(address)
            expect(page.get_by_text("Models ready")).to_be_visible()
            return page

        yield open_page
    assert outside == []
