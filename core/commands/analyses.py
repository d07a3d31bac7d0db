"""The three questions, asked of files, folders and cameras."""

import json
import signal
import threading
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import core
from core.commands import summaries
from core.commands.common import (
    Files,
    Json,
    Mode,
    PresetName,
    ProfileName,
    Sensitivity,
    ZoneTexts,
    each,
    group,
    say,
)
from core.errors import HearsightError, InputError

if TYPE_CHECKING:
    from core.events.event import Event
    from core.monitor.result import MonitorResult

app = group()


class Overlay(StrEnum):
    boxes = "boxes"
    ids = "ids"
    hazards = "hazards"
    flow = "flow"
    masks = "masks"
    blur_people = "blur-people"


@app.command()
def violence(
    files: Files,
    threshold: Annotated[
        float | None, typer.Option(help="Flag from this probability, whatever the sensitivity.")
    ] = None,
    sensitivity: Sensitivity = None,
    as_json: Json = False,
) -> None:
    """Check recordings for threats, screams, aggressive shouting and violent sounds."""
    check = partial(core.Engine().check_violence, threshold=threshold, sensitivity=sensitivity)
    each(files, check, summaries.violence, as_json)


@app.command()
def scene(
    files: Files,
    recipe: Annotated[str | None, typer.Option(help="`default` or `paper`.")] = None,
    as_json: Json = False,
) -> None:
    """Say where each file was recorded. Exactly one photo and one sound are judged together."""
    engine = core.Engine()
    classify = partial(engine.classify_scene, recipe=recipe)
    if _is_photo_and_sound(engine, files):
        each(files[:1], lambda _: classify(*files), summaries.scene, as_json)
    else:
        each(files, classify, summaries.scene, as_json)


def _is_photo_and_sound(engine: "core.Engine", files: list[Path]) -> bool:
    try:
        found = [engine.contents(file) for file in files] if len(files) == 2 else []
    except InputError:
        return False
    return any(one.photo for one in found) and any(not one.picture for one in found)


@app.command()
def monitor(
    files: Files,
    mode: Mode = "room",
    profile: ProfileName = None,
    zones: ZoneTexts = None,
    preset: PresetName = None,
    sensitivity: Sensitivity = None,
    store: Annotated[bool, typer.Option(help="Keep the events and their evidence.")] = True,
    annotate: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Write annotated copies here.")
    ] = None,
    draw: Annotated[
        list[Overlay] | None,
        typer.Option(help="What to draw; repeatable.  [default: boxes, ids, hazards]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say what is wrong in videos, sounds or photos of a room or a workshop."""
    from core.monitor.result import Overlays

    engine, unstored = core.Engine(), []
    overlays = Overlays(**{kind.name: kind in draw for kind in Overlay}) if draw else None
    options: dict[str, Any] = {"mode": mode, "zones": zones or (), "preset": preset}
    options["sensitivity"] = sensitivity
    normal = engine.monitor_options(normal=profile, **options).profile

    def analyse(file: Path) -> "MonitorResult":
        result = engine.monitor(file, normal=normal, **options)
        try:
            if store:
                engine.keep(file, result)
        except HearsightError as error:  # The verdict is still worth having.
            unstored.append(file)
            typer.echo(f"The events of {file.name} were not stored. {error}", err=True)
        if annotate and any(moment.seen for moment in result.timeline):
            ending = "jpg" if engine.contents(file).photo else "mp4"
            target = annotate / f"{file.name}.annotated.{ending}"
            engine.render(file, result, target, overlays=overlays)
        return result

    each(files, analyse, summaries.monitor, as_json)
    if unstored:
        raise typer.Exit(1)


@app.command()
def scan(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, show_default=False)],
    analyses: Annotated[
        list[str] | None,
        typer.Option(
            "--analysis", help="`violence`, `scene` or `monitor`; repeatable.  [default: violence]"
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("hearsight-scan"),
    mode: Mode = "room",
    profile: ProfileName = None,
    zones: ZoneTexts = None,
    sensitivity: Sensitivity = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster, or `local` to start one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Analyse every file under a folder. Run it again to resume, or to add new files."""
    from rich.console import Console
    from rich.progress import track

    from core.archive.scan import scan
    from core.settings import Settings

    lines = scan(
        core.Engine(Settings(**{"sensitivity": sensitivity} if sensitivity else {})),
        folder,
        out,
        analyses or ["violence"],
        ray=ray,
        track=lambda rows, done, total: track(
            rows, "Scanning", total, done, console=Console(stderr=True)
        ),
        mode=mode,
        normal=profile,
        zones=zones or (),
    )
    for text in summaries.scan(lines, out, as_json):
        say(text)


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
    sensitivity: Sensitivity = None,
    notify: Annotated[
        list[str] | None, typer.Option(help="An Apprise address; repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Follow cameras unattended: print, store and send each event as it begins."""
    from core.engine import Source, read_sources
    from core.settings import FILE, Settings

    engine = core.Engine(Settings(**{"notify": notify} if notify else {}))
    options: dict[str, Any] = {"mode": mode, "profile": profile, "zones": tuple(zones or ())}
    chosen, usual = (
        [Source(each, sensitivity=sensitivity, **options) for each in addresses or ()],
        engine.settings.home / FILE,
    )
    if sources or (not chosen and usual.is_file()):
        chosen += read_sources(sources or usual)
    if not chosen:
        raise InputError("Give at least one source, as in: hearsight watch rtsp://camera/stream")
    printing = threading.Lock()

    def announce(source: str, event: "Event") -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"source": source, "time": time, **event.to_dict()}
        with printing:
            say(json.dumps(row) if as_json else f"{time} {source}: {summaries.event(event)}")

    cameras = engine.watch(chosen, announce, preset)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: cameras.stop.set())
    try:
        typer.echo(f"Watching. {engine.events.retention}", err=True)
    except HearsightError as error:  # Alerts matter more than their record.
        typer.echo(f"Watching. {error}", err=True)
    try:
        cameras.run()
    finally:
        engine.notifier.close()


@app.command()
def test_alert() -> None:
    """Send a test to every address in HEARSIGHT_NOTIFY."""
    core.Engine().send_test_alert()
    say("Sent.")
