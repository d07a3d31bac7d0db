"""A page's camera and microphone, over a WebSocket.

Gradio's own streams keep one chunk and lose the rest, and need a click for each device.
The page sends its options as JSON, then bytes: `P` and a JPEG, or `S` and 16-bit samples. It gets
annotated JPEGs, and JSON with `html`, `load`, `alert`, its fuller `reason`, or `error`.
"""

import asyncio
import json
import logging
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from core import HearsightError, InputError
from core.engine import LiveSession
from core.events.event import TEST, Event
from core.records import in_words
from gradio_app import live_view
from gradio_app.visits import Visits

log = logging.getLogger(__name__)
_SOURCE = "live page"
_PANEL_S, _POLL_S, _IDLE_S = 0.4, 0.02, 30
_MOST_BYTES = 2_000_000
_RATES = range(8_000, 192_001)


class LiveSocket:
    def __init__(self, visits: Visits) -> None:
        self._visits = visits
        self._streams = 0

    async def serve(self, socket: WebSocket) -> None:
        await socket.accept()
        self._streams += 1
        with suppress(WebSocketDisconnect, RuntimeError):  # The page has gone.
            try:
                if self._streams > (most := self._visits.engine.settings.max_streams):
                    raise InputError(
                        f"{most} visitors are live, which is the limit. Try again later."
                    )
                await _Stream(socket, self._visits).run()
            except HearsightError as error:
                await socket.send_json({"error": str(error)})
            except (ValueError, LookupError, TypeError, AttributeError, TimeoutError):
                log.exception("A live page was stopped")
                await socket.send_json({"error": "The page sent nothing usable. Reload it."})
            finally:
                self._streams -= 1
            await socket.close()


class _Stream:
    def __init__(self, socket: WebSocket, visits: Visits) -> None:
        self._socket = socket
        self._notifier = visits.engine.notifier if socket.state.is_operator else None
        self._alerts: deque[Event] = deque(maxlen=10)

    async def run(self) -> None:
        options = await asyncio.wait_for(self._socket.receive_json(), _IDLE_S)
        session = await run_in_threadpool(self._start, options)
        tasks = [
            asyncio.create_task(each)
            for each in (self._take(session, options), self._show(session, options["analysis"]))
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            with anyio.CancelScope(shield=True):
                await run_in_threadpool(session.close)

    def _start(self, options: dict[str, Any]) -> LiveSession:
        engine, analysis = self._socket.state.engine, options["analysis"]
        if analysis != "monitor":
            name = {"violence": "threshold", "scene": "recipe"}[analysis]
            return engine.live(analysis, self._announce, **{name: options.get(name)})
        return engine.live(
            analysis,
            self._alerts.append,
            source=_SOURCE,
            notifier=self._notifier,
            mode=options.get("mode", "room"),
            normal=options.get("profile") or None,
            zones=options.get("zones", "").split(),
            sensitivity=options.get("sensitivity"),
            preset="standard",  # The others cannot keep up with a camera.
        )

    def _announce(self, event: Event) -> None:
        self._alerts.append(event)
        if self._notifier:
            self._notifier.send(event, _SOURCE)

    async def _take(self, session: LiveSession, options: dict[str, Any]) -> None:
        rate = int(options.get("rate", 48_000))
        await self._socket.send_json({"ready": True})
        while True:
            message = await asyncio.wait_for(self._socket.receive(), _IDLE_S * 4)
            if message["type"] == "websocket.disconnect":
                return
            kind, data = (message.get("bytes") or b"")[:1], (message.get("bytes") or b"")[1:]
            if len(data) > _MOST_BYTES or rate not in _RATES:
                raise ValueError("over the limits")
            if kind == b"P":
                session.put_jpeg(data)
            elif kind == b"S" and data:
                await run_in_threadpool(session.put_pcm, data, rate)
            elif message.get("text") == "test":
                self._announce(TEST)

    async def _show(self, session: LiveSession, analysis: str) -> None:
        panel_at, now = 0.0, asyncio.get_running_loop().time
        shown: Event | None = None
        while not session.failure:
            while self._alerts:
                if (event := self._alerts.popleft()).is_alert:
                    alert = {"title": in_words(event.label), "reason": event.reason}
                    await self._socket.send_json({"alert": alert | {"severity": event.severity}})
                    shown = None if event is TEST else event
            for event in session.stream.events if shown else ():
                if shown and event.number == shown.number and event.reason != shown.reason:
                    await self._socket.send_json({"reason": (shown := event).reason})
            if analysis == "monitor" and session.stream.has_new_view:
                await self._socket.send_bytes(await run_in_threadpool(session.stream.view))
            if now() - panel_at >= _PANEL_S:
                panel_at, load = now(), session.load
                html = await run_in_threadpool(live_view.render, analysis, session, load)
                await self._socket.send_text(json.dumps({"html": html, "load": asdict(load)}))
            await asyncio.sleep(_POLL_S)
        raise HearsightError(session.failure)
