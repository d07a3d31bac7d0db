"""The stored events: a list to filter and sort, the evidence of one, marks and export."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape
from typing import Any
from urllib.parse import urlencode

import gradio as gr
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from core import HearsightError
from core.events.event import SEVERITIES, Cause, StoredEvent
from core.records import clock, in_words
from gradio_app import monitor_view, plots
from gradio_app.visits import Visits
from gradio_app.widgets import AT_ONCE

_SHOWN = 200
_MARKS = [("any", "any"), ("not reviewed", ""), ("confirmed", "confirmed"), ("false", "false")]
_NONE_CHOSEN = '<p class="quiet">Click an event to play its evidence.</p>'
_CLICK = """element.addEventListener("click", (event) => {
  const row = event.target.closest("[data-event]");
  if (row) trigger("click", {number: Number(row.dataset.event)});
});"""


def build(visits: Visits, refreshes: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Returns what follows a sign-in."""

    def listed(
        severity: str, text: str, mark: str, order: str, shown: int, request: gr.Request
    ) -> Any:
        query = {"severity": severity, "text": text, "order": order}
        query |= {} if mark == "any" else {"mark": mark}
        store = request.state.engine.events
        own = "These are the events of your visit, and are deleted when you leave."
        try:
            html = _table(store.find(**query, limit=_SHOWN + 1), urlencode(query))
            html += f'<p class="quiet">{store.retention if request.state.is_operator else own}</p>'
        except HearsightError as error:
            html = plots.notices([str(error)])
        # Sending the same list again would lose the reader's place in it.
        return (gr.skip() if hash(html) == shown else html), hash(html)

    def choose(click: gr.EventData, request: gr.Request) -> tuple[Any, ...]:
        try:
            event = request.state.engine.events.get(int(click.number))
        except HearsightError as error:
            return None, plots.notices([str(error)]), gr.Row(visible=False), "", False
        return event, _evidence(event), gr.Row(visible=True), event.mark, event.keep

    def updated(event: StoredEvent | None, request: gr.Request) -> Any:
        """A clip is written some time after its event begins."""
        with suppress(HearsightError):
            if event and (now := request.state.engine.events.get(event.id)).clip != event.clip:
                return now, _evidence(now)
        return gr.skip()

    def review(event: StoredEvent, mark: str, keep: bool, request: gr.Request) -> None:
        try:
            request.state.engine.events.mark(event.id, mark=mark, keep=keep)
        except HearsightError as error:
            gr.Warning(escape(str(error)))

    def sign_in(password: str, request: gr.Request) -> tuple[str, Any]:
        if not visits.sign_in(request.state.visit, password):
            gr.Warning("That is not the operator's password.")
        return "", gr.Textbox(visible=not request.state.visit.signed_in)

    gr.HTML('<h2 class="part">Event log</h2>', padding=False)
    chosen, shown = gr.State(), gr.State(0)
    with gr.Row():
        filters = [
            gr.Dropdown(SEVERITIES, value="info", label="Severity from", min_width=120),
            gr.Textbox("", label="Search", placeholder="label, source or reason", min_width=120),
            gr.Dropdown(_MARKS, value="any", label="Marked", min_width=120),
            gr.Dropdown(
                visits.engine.events.orders, value="newest", label="Sort by", min_width=120
            ),
        ]
        password = gr.Textbox(
            "",
            label="Operator's password",
            placeholder="then press Enter",
            type="password",
            visible=visits.shared and bool(visits.engine.settings.password),
        )
    with gr.Row():
        with gr.Column(scale=3, min_width=300):
            table = gr.HTML(js_on_load=_CLICK, padding=False, elem_id="event-log")
        with gr.Column(scale=2, min_width=300):
            evidence = gr.HTML(_NONE_CHOSEN, padding=False, elem_id="event-evidence")
            with gr.Row(visible=False) as marks:
                mark = gr.Radio(_MARKS[1:], label="Mark it as", scale=3)
                keep = gr.Checkbox(label="Keep", info="Never delete it.", min_width=100)

    table.click(choose, None, [chosen, evidence, marks, mark, keep], **AT_ONCE)
    reviewed = gr.on([mark.input, keep.input], review, [chosen, mark, keep], **AT_ONCE)
    signed_in = password.submit(sign_in, password, [password, password], api_visibility="private")
    changes = [each.change for each in filters]
    for trigger in (*refreshes, *changes, reviewed.then, signed_in.then):
        trigger(listed, [*filters, shown], [table, shown], trigger_mode="always_last", **AT_ONCE)
    for trigger in refreshes:
        trigger(updated, chosen, [chosen, evidence], **AT_ONCE)
    return signed_in.then


def _table(events: Sequence[StoredEvent], query: str) -> str:
    if not events:
        return '<p class="quiet">No events.</p>'
    rows = "".join(
        f'<tr data-event="{event.id}"><td>{plots.chip(event.severity)}</td>'
        f"<td><button>{escape(in_words(event.label))}</button></td><td>{escape(event.source)}</td>"
        f"<td>{clock(event.start_s)}\u2013{clock(event.end_s)}</td>"
        f"<td>{plots.percent(event.score)}</td>"
        f"<td>{escape(event.time[:16].replace('T', ' '))}</td>"
        f"<td>{escape(' '.join([event.mark, 'kept' if event.keep else '']))}</td></tr>"
        for event in events[:_SHOWN]
    )
    headings = ("Severity", "Event", "Source", "At", "Score", "Stored (UTC)", "Mark")
    links = "".join(
        f'<a class="download" download href="hearsight/events.{kind}?{escape(query)}">'
        f"Export {kind.upper()}</a>"
        for kind in ("csv", "json")
    )
    more = f"The first {_SHOWN} are shown; an export has them all." if len(events) > _SHOWN else ""
    return (
        f'<div class="result"><div class="log"><table><tr><th>{"<th>".join(headings)}</tr>{rows}'
        f"</table></div><footer><span>{more}</span><div>{links}</div></footer></div>"
    )


def _evidence(event: StoredEvent) -> str:
    address, cause = f"hearsight/events/{event.id}", event.details["cause"]
    clip = f'<video class="media" src="{address}/clip" controls autoplay playsinline></video>'
    picture = f'<img class="media" src="{address}/picture" alt="The annotated frame">'
    media = (clip if event.clip else "") + (picture if event.picture else "")
    lacking = "Evidence is kept for warnings and critical events only."
    lacking = lacking if event.severity == "info" else "There is no evidence, or none yet."
    style = monitor_view.STYLES[event.severity]
    return (
        '<div class="result">'
        + plots.banner(style, in_words(event.label).capitalize(), event.reason)
        + (media or f'<p class="quiet">{lacking}</p>')
        + monitor_view.explanation(event.details["shares"], cause and Cause(**cause))
        + "</div>"
    )


def _serve(request: Request) -> Response:
    store, (number, kind) = (
        request.state.engine.events,
        map(request.path_params.get, ("id", "kind")),
    )
    private = {"Cache-Control": "no-store"}
    try:
        if number is None:
            asked = {
                name: request.query_params.get(name)
                for name in ("severity", "text", "mark", "order")
            }
            query = {name: value for name, value in asked.items() if value is not None}
            headers = private | {"Content-Disposition": "attachment"}
            return Response(store.export(str(kind), **query), headers=headers)
        if kind in ("picture", "clip") and (path := getattr(store.get(number), kind)):
            return FileResponse(path, headers=private)
    except (HearsightError, OverflowError) as error:
        return PlainTextResponse(str(error), 404)
    return PlainTextResponse("There is no such evidence.", 404)


ROUTES = [
    Route("/hearsight/events.{kind}", _serve),
    Route("/hearsight/events/{id:int}/{kind}", _serve),
]
