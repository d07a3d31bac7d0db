"""Hearsight in processes of its own, with a home that is thrown away."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, sleep
from urllib.request import urlopen

import psutil

from core.settings import Settings

COMMAND = Path(sys.executable).with_name("hearsight")


@contextmanager
def scratch_home() -> Iterator[dict[str, str]]:
    """The environment for a process that stores nothing of the user's, but has their models."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "models").symlink_to(Settings().home / "models")
        yield os.environ | {"HEARSIGHT_HOME": folder, "HEARSIGHT_NOTIFY": ""}


@dataclass(frozen=True)
class App:
    address: str
    process: psutil.Process
    served_s: float  # From starting it to the page's arrival.

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    @property
    def peak_megabytes(self) -> float:
        """Linux keeps the peak; elsewhere this is the present use."""
        status = Path(f"/proc/{self.process.pid}/status")
        if not status.exists():
            return self.megabytes
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def running_app() -> Iterator[App]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, started = f"http://127.0.0.1:{port}/", perf_counter()
    with scratch_home() as environment:
        environment["GRADIO_SERVER_PORT"] = str(port)
        command = [COMMAND.with_name("hearsight-app")]
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
            try:
                while not _answers(address):
                    if server.poll() is not None:
                        raise SystemExit("The app stopped.")
                    sleep(0.05)
                yield App(address, psutil.Process(server.pid), perf_counter() - started)
            finally:
                server.terminate()


def _answers(address: str) -> bool:
    try:
        return bool(urlopen(address).read())
    except OSError:
        return False
