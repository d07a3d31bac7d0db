import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from core.settings import Settings
from tests.media import HARMLESS

WORDS = "I am going to stab you"


class Mock(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/slow"):
            return time.sleep(1)
        self.send_response(500 if self.path.startswith("/broken") else 200)
        self.end_headers()
        answer = {"result": [{"alternative": [{"transcript": WORDS}], "final": True}]}
        return self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def check(engine, monkeypatch):
    """Checks a clip against a mock on loopback. Returns the result, and what the mock received."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever).start()

        def run(route, **options):
            endpoint = f"http://127.0.0.1:{server.server_port}/{route}"
            settings = Settings(google_endpoint=endpoint, google_timeout_s=0.5, **options)
            monkeypatch.setattr(engine.runtime, "settings", settings)
            return engine.check_violence(HARMLESS), server.bodies

        yield run
        server.shutdown()


def test_nothing_is_sent_unless_google_is_chosen(check):
    result, sent = check("fine")
    assert sent == [] and "google" not in result.models


def test_googles_words_are_scored_when_it_is_chosen(check):
    result, sent = check("fine", recogniser="google")
    assert (result.transcript, result.violent, result.models[-1]) == (WORDS, True, "google")
    assert sent[0].startswith(b"fLaC")


@pytest.mark.parametrize("route", ["slow", "broken"])
def test_whisper_stands_in_when_google_fails(check, route):
    result, _ = check(route, recogniser="google")
    assert "killed me" in result.transcript
    assert "Whisper transcribed the speech instead" in result.notices[0]
