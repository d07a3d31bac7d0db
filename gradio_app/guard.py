"""Every request passes here first, since Gradio itself shares its cache with everyone."""

import json
import re
import secrets
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gradio_app.visits import Visit, Visits

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_COOKIE = "hearsight_visit"
_MOST_JSON_BYTES = 2_000_000
_FILE = re.compile(r"/gradio_api/file[=/](.*)", re.DOTALL)
_HEARTBEAT = re.compile(r"/gradio_api/(?:heartbeat|call/[^/]+)/([^/]+)$")
_UNUSED = re.compile(r"/gradio_api/(?:proxy=|deep_link|process_recording|stream/|run-history)")


class Guard:
    """It puts the `visit`, its `engine` and `is_operator` into each request's `state`."""

    def __init__(self, app: ASGIApp, visits: Visits) -> None:
        self._app = app
        self._visits = visits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        given = connection.cookies.get(_COOKIE)
        token = given or secrets.token_urlsafe(24)
        with self._visits.visiting(token, has_cookie=bool(given)) as visit:
            foreign = _is_foreign(connection)
            trusted = visit.signed_in or (not self._visits.shared and _is_local(connection))
            operator = trusted and not foreign
            engine = self._visits.engine if operator else visit.engine
            own = {"visit": visit, "engine": engine, "is_operator": operator}
            scope["state"] = scope.get("state", {}) | own
            if scope["type"] == "websocket":
                await (
                    send({"type": "websocket.close"})
                    if foreign
                    else self._app(scope, receive, send)
                )
            else:
                cookie = None if given else _cookie(token, connection)
                await self._serve(Request(scope, receive), visit, cookie, send)

    async def _serve(self, request: Request, visit: Visit, cookie: str | None, send: Send) -> None:
        is_upload = request.scope["path"].endswith("/gradio_api/upload")
        body = await _body(request) if request.method == "POST" and not is_upload else None
        unread = [] if body is None else [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def respond(message: Message) -> None:
            if message["type"] == "http.response.start" and cookie:
                MutableHeaders(scope=message).append("set-cookie", cookie)
            if is_upload and message.get("body", b"").startswith(b"["):
                visit.uploads.update(json.loads(message["body"]))
            await send(message)

        if is_upload:  # The paths in its answer are read above, so it must not be compressed.
            del MutableHeaders(scope=request.scope)["accept-encoding"]
        refusal = self._refusal(request, visit, body or b"")
        app = JSONResponse({"error": refusal}, 403) if refusal else self._app
        await app(request.scope, receive, respond)

    def _refusal(self, request: Request, visit: Visit, body: bytes) -> str | None:
        path, visits = request.scope["path"], self._visits
        if len(body) > _MOST_JSON_BYTES or _UNUSED.search(path):
            return "Hearsight does not take this request."
        if (file := _FILE.search(path)) and not visits.may_read(visit, file[1]):
            return "That file is not yours, or your visit has ended."
        try:
            content = json.loads(body or b"{}")
        except (ValueError, RecursionError):
            return "The request is not JSON."
        if not all(visits.may_analyse(visit, each) for each in _values(content, "path")):
            return "Upload the file first. Addresses and the server's own paths are not opened."
        sessions = [
            *_values(content, "session_hash"),
            *request.query_params.getlist("session_hash"),
        ]
        if not all(visits.may_join(visit, each) for each in sessions + _HEARTBEAT.findall(path)):
            return "That session is not yours."
        return None


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_JSON_BYTES:
            break
    return body


def _values(content: Any, key: str) -> Iterator[str]:
    if isinstance(content, dict):
        if content.get(key) is not None:
            yield str(content[key])
        content = list(content.values())
    for each in content if isinstance(content, list) else ():
        yield from _values(each, key)


def _is_local(connection: HTTPConnection) -> bool:
    """A tunnel or a proxy connects from this machine too, but under another name."""
    forwarded = any(
        name.startswith(("x-forwarded-", "forwarded", "x-real-ip")) for name in connection.headers
    )
    return connection.url.hostname in LOOPBACK and not forwarded


def _is_foreign(connection: HTTPConnection) -> bool:
    """Whether another site's page made the browser send this."""
    headers = connection.headers
    hosts = headers.get("host"), headers.get("x-forwarded-host")
    if "origin" in headers:
        return urlsplit(headers["origin"]).netloc not in hosts
    return headers.get("sec-fetch-site") in ("cross-site", "same-site")


def _cookie(token: str, connection: HTTPConnection) -> str:
    """A Space is shown in a frame on another site, where only a partitioned cookie is kept."""
    secure = connection.headers.get("x-forwarded-proto", connection.url.scheme) == "https"
    reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"
    return f"{_COOKIE}={token}; Path=/; HttpOnly; {reach}"
