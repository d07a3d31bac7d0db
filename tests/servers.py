"""Servers for the tests, all on loopback."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from core.media.writing import jpeg
from tests.media import ROOT


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_app(command=(sys.executable, "app.py"), cwd=ROOT, **environment):
    """Yields its address and its process."""
    port = free_port()
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port)} | environment

    def is_up():
        assert server.poll() is None, "the app stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, cwd=cwd, env=environment) as server:
        try:
            wait_for(is_up)
            yield f"http://127.0.0.1:{port}/", server
        finally:
            server.kill()


class _Server(ThreadingHTTPServer):
    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(ConnectionError):
                    self.server.answer(self)

            do_POST = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.place = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Webhook(_Server):
    """It fails the first `failures` requests."""

    def __init__(self):
        self.received, self.requests, self.failures = [], 0, 0
        super().__init__()

    def answer(self, request):
        body = request.rfile.read(int(request.headers["Content-Length"] or 0))
        self.requests += 1
        if self.requests > self.failures and body:
            self.received.append(json.loads(body))
        request.send_response(200 if self.requests > self.failures else 503)
        request.end_headers()


class Camera(_Server):
    """An MJPEG camera that shows `frames` in a loop, and refuses to while they are None."""

    def __init__(self, frames):
        self.frames, self.passwords = frames, []
        super().__init__()

    def answer(self, request):
        self.passwords.append(request.headers["Authorization"])
        if not request.headers["Authorization"]:
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Basic realm="camera"')
            return request.end_headers()
        request.send_response(200 if self.frames else 503)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        while frames := self.frames:
            data = jpeg(frames[int(time.monotonic() * 10) % len(frames)])
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
            request.wfile.write(head.encode() + data + b"\r\n")
            time.sleep(0.1)
        return None


class Served(_Server):
    """Serves one recording, as a recorder's web interface does."""

    def __init__(self, path):
        self.content = path.read_bytes()
        super().__init__()

    def answer(self, request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write(self.content)


class Hub(_Server):
    """Serves `content` as every file of every model. While it `stalls`, only half arrives."""

    def __init__(self, content, xet_hash=None):
        self.content, self.xet_hash, self.downloads, self.stalls = content, xet_hash, 0, False
        super().__init__()

    def answer(self, request):
        request.send_response(200)
        request.send_header("X-Repo-Commit", "0" * 40)
        request.send_header("ETag", hashlib.sha256(self.content).hexdigest())
        request.send_header("Content-Length", len(self.content))
        if self.xet_hash:
            request.send_header("X-Xet-Hash", self.xet_hash)
            request.send_header("X-Xet-Refresh-Route", f"http://{self.place}/token")
        request.end_headers()
        if request.command == "GET" and request.path.endswith("/weights"):
            stalls, half = self.stalls, len(self.content) // 2
            request.wfile.write(self.content[:half] if stalls else self.content)
            self.downloads += 1
            wait_for(lambda: not (stalls and self.stalls))
