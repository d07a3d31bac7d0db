"""Watching cameras, and reading the event log."""

import json
import signal
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import core
from core.commands import summaries
from core.commands.common import Json, Mode, PresetName, ProfileName, ZoneTexts, group, say
from core.errors import HearsightError, InputError

if TYPE_CHECKING:
    from core.events.event import Event
    from core.events.store import EventStore

app = group()
events = group("List, mark and export the stored events.")
Severity = Annotated[str, typer.Option(help="From `info`, `warning` or `critical` up.")]
Search = Annotated[str, typer.Option(help="Only those whose label, source or reason holds this.")]


@app.command()
def watch(
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="An RTSP or HTTP address, a device, or a file to play at its real pace.",
            show_default=False,
        ),
    ] = None,
    sources: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A TOML file of sources.  [default: the settings]"
        ),
    ] = None,
    mode: Mode = "room",
    profile: ProfileName = None,
    zones: ZoneTexts = None,
    preset: PresetName = None,
    notify: Annotated[
        list[str] | None, typer.Option(help="An Apprise address; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Follow cameras unattended: print, store and send each event as it begins."""
    from core.events.notifier import Notifier
    from core.live.sources import Source, read_sources
    from core.live.watcher import Watcher
    from core.settings import FILE, Settings

    chosen = [
        Source(address, mode=mode, profile=profile, zones=tuple(zones or ()))
        for address in addresses or ()
    ]
    settings = Settings(**{"notify": notify} if notify else {})
    if sources or (not chosen and (settings.home / FILE).is_file()):
        chosen += read_sources(sources or settings.home / FILE)
    if not chosen:
        raise InputError("Give at least one source, as in: hearsight watch rtsp://camera/stream")
    printing = threading.Lock()

    def announce(source: str, event: "Event") -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"source": source, "time": time, **event.to_dict()}
        with printing:
            say(json.dumps(row) if as_json else f"{time} {source}: {summaries.event(event)}")

    engine = core.Engine(settings)
    notifier = Notifier(engine.settings)
    briefs = [
        (each, engine.brief(mode=each.mode, normal=each.profile, zones=each.zones, preset=preset))
        for each in chosen
    ]
    watcher = Watcher(engine.monitoring, engine.events, notifier, briefs, announce)
    engine.load()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: watcher.stop.set())
    try:
        typer.echo(f"Watching. {engine.events.retention}", err=True)
    except HearsightError as error:  # Alerts matter more than their record.
        typer.echo(f"Watching. {error}", err=True)
    try:
        watcher.run()
    finally:
        notifier.close()


@app.command()
def test_alert() -> None:
    """Send a test to every address in HEARSIGHT_NOTIFY."""
    from core.events.notifier import TEST, Notifier
    from core.settings import Settings

    settings = Settings()
    if not settings.notify:
        raise InputError("There is nowhere to send it. Set HEARSIGHT_NOTIFY first.")
    notifier = Notifier(settings, retry_after_s=())
    notifier.send(TEST, "Hearsight")
    notifier.close(60)
    if notifier.undelivered:
        raise HearsightError("The test did not reach every address.")
    say("Sent.")


def _store() -> "EventStore":
    from core.events.store import EventStore
    from core.settings import Settings

    settings = Settings()
    return EventStore(settings.home / "events", settings)


@events.command("list")
def list_events(
    severity: Severity = "info",
    search: Search = "",
    order: Annotated[
        str, typer.Option(help="`newest`, `oldest`, `severity`, `score` or `label`.")
    ] = "newest",
    as_json: Json = False,
) -> None:
    """Show the stored events, and where their evidence is."""
    for event in _store().find(severity=severity, text=search, order=order):
        text = f"{event.id} {event.time} {event.source}: {summaries.event(event)}"
        marks = [event.mark, "keep" * event.keep, event.clip or event.picture]
        say(json.dumps(event.to_dict()) if as_json else "  ".join([text, *filter(None, marks)]))


@events.command("mark")
def mark_event(
    number: int,
    mark: Annotated[str | None, typer.Argument(help="`confirmed`, `false` or `none`.")] = None,
    keep: Annotated[bool | None, typer.Option(help="Spare it from deletion.")] = None,
) -> None:
    """Record what a person made of an event."""
    _store().mark(number, mark="" if mark == "none" else mark, keep=keep)


@events.command("export")
def export_events(
    kind: Annotated[str, typer.Argument(metavar="FORMAT", help="`csv` or `json`.")],
    severity: Severity = "info",
    search: Search = "",
) -> None:
    """Write the log to standard output."""
    from core.events.store import exported

    typer.echo(exported(_store().find(severity=severity, text=search), kind), nl=False)
