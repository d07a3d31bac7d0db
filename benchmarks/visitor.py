"""A live visitor that sends what the page sends, at its real pace, and notes what comes back."""

import io
import json
import threading
from collections.abc import Sequence
from time import perf_counter, sleep

import numpy as np
from PIL import Image
from websockets.sync.client import connect

from core.media.stream import RATE
from core.media.writing import jpeg

_STEP_S = 0.08
_BITS, _CELL = 8, 16


class Visitor(threading.Thread):
    """Each frame carries its number in a corner, so that its annotated copy tells its delay."""

    def __init__(self, address: str, frames: Sequence[np.ndarray], sound: np.ndarray) -> None:
        super().__init__(daemon=True)
        self.alerts: list[tuple[float, dict[str, str]]] = []
        self.delays: list[tuple[float, float]] = []  # When each annotated frame came, and how late.
        self.loads: list[tuple[float, dict[str, float]]] = []
        self._address = f"{address.replace('http', 'ws')}hearsight/live"
        self._pictures = [jpeg(_numbered(frames[2 * i % len(frames)], i % 200)) for i in range(200)]
        self._sound = (sound.clip(-1, 1) * 32767).astype("<i2")
        self._sent_at = [0.0] * 200
        self._began = 0.0

    def run(self) -> None:
        with connect(self._address, compression=None) as socket:
            socket.send(json.dumps({"analysis": "monitor", "rate": RATE}))
            socket.recv()
            self._began, size = perf_counter(), round(_STEP_S * RATE)
            threading.Thread(target=self._note, args=[socket], daemon=True).start()
            for step, first in enumerate(range(0, len(self._sound), size)):
                sleep(max(0, (step + 1) * _STEP_S - self._now_s()))
                self._sent_at[step % 200] = self._now_s()
                socket.send(b"P" + self._pictures[step % 200])
                socket.send(b"S" + self._sound[first : first + size].tobytes())
            sleep(4)

    def _now_s(self) -> float:
        return perf_counter() - self._began

    def _note(self, socket: object) -> None:
        for message in socket:
            now_s = self._now_s()
            if isinstance(message, bytes):
                self.delays.append((now_s, now_s - self._sent_at[_number(message) % 200]))
            elif "alert" in (content := json.loads(message)):
                self.alerts.append((now_s, content["alert"]))
            else:
                self.loads.append((now_s, content["load"]))


def _numbered(pixels: np.ndarray, number: int) -> np.ndarray:
    pixels = pixels.copy()
    bits = (number >> np.arange(_BITS) & 1).repeat(_CELL) * 255
    pixels[-_CELL:, : _BITS * _CELL] = bits[:, None]
    return pixels


def _number(encoded: bytes) -> int:
    (picture := Image.open(io.BytesIO(encoded))).draft("L", (80, 60))
    cells = np.asarray(picture)[-2:, : _BITS * 2].reshape(2, _BITS, 2).mean(axis=(0, 2))
    return int((cells > 128) @ (1 << np.arange(_BITS)))
