import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import running_app

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def chromium():
    return shutil.which("chromium") or pytest.skip("needs `chromium` on the PATH")


@pytest.fixture(scope="package")
def contacts(tmp_path_factory):
    """A file that lists every address that the app's Python has connected to or looked up."""
    return tmp_path_factory.mktemp("contacts") / "addresses.txt"


@pytest.fixture(scope="package")
def address(tmp_path_factory, contacts):
    """The app as a user starts it, on a machine with no ffmpeg program."""
    noting = (
        "import runpy, sys\n"
        f"noted = open({str(contacts)!r}, 'w', buffering=1)\n"
        "places = {'socket.connect': 1, 'socket.sendto': 1, 'socket.getaddrinfo': 0}\n"
        "sys.addaudithook(lambda e, a: e in places and print(repr(a[places[e]]), file=noted))\n"
        "runpy.run_path('app.py', run_name='__main__')"
    )
    uploads = str(tmp_path_factory.mktemp("uploads"))
    command = [sys.executable, "-c", noting]
    with running_app(command, PATH="", GRADIO_TEMP_DIR=uploads, HF_HUB_OFFLINE="1") as (url, _):
        yield url


@pytest.fixture
def visit(chromium, address):
    """Opens the app, with fake devices that play files. The page may contact no other host."""
    outside = []
    with sync_playwright() as playwright:

        def open_page(*, microphone=None, camera=None, allowed=True, **options):
            answer = "--use-fake-ui-for-media-stream" if allowed else "--deny-permission-prompts"
            flags = [answer, "--use-fake-device-for-media-stream"]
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
