"""The three questions, asked of files."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import core
from core.commands import summaries
from core.commands.common import (
    Files,
    Json,
    Mode,
    PresetName,
    ProfileName,
    ZoneTexts,
    each,
    group,
    say,
)
from core.errors import HearsightError

if TYPE_CHECKING:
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
        float | None, typer.Option(help="Flag from this probability.  [default: 0.5]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check recordings for threats, screams, aggressive shouting and violent sounds."""
    engine = core.Engine()
    each(
        files,
        lambda file: engine.check_violence(file, threshold=threshold),
        summaries.violence,
        as_json,
    )


@app.command()
def scene(
    files: Files,
    recipe: Annotated[str | None, typer.Option(help="`default` or `paper`.")] = None,
    as_json: Json = False,
) -> None:
    """Say where each file was recorded. Exactly one photo and one sound are judged together."""
    from core.media.pictures import is_photo_and_sound

    engine = core.Engine()
    if is_photo_and_sound(files):
        each(
            files[:1],
            lambda _: engine.classify_scene(*files, recipe=recipe),
            summaries.scene,
            as_json,
        )
    else:
        each(
            files, lambda file: engine.classify_scene(file, recipe=recipe), summaries.scene, as_json
        )


@app.command()
def monitor(
    files: Files,
    mode: Mode = "room",
    profile: ProfileName = None,
    zones: ZoneTexts = None,
    preset: PresetName = None,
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
    from core.media.pictures import is_photo
    from core.monitor.result import Overlays

    engine, unstored = core.Engine(), []
    overlays = Overlays(**{kind.name: kind in draw for kind in Overlay}) if draw else None
    normal = engine.brief(mode=mode, normal=profile, zones=zones or (), preset=preset).profile

    def analyse(file: Path) -> "MonitorResult":
        result = engine.monitor(file, mode=mode, normal=normal, zones=zones or (), preset=preset)
        try:
            if store:
                engine.keep(file, result)
        except HearsightError as error:  # The verdict is still worth having.
            unstored.append(file)
            typer.echo(f"The events of {file.name} were not stored. {error}", err=True)
        if annotate and any(moment.seen for moment in result.timeline):
            target = annotate / f"{file.name}.annotated.{'jpg' if is_photo(file) else 'mp4'}"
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
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Ray cluster, or `local` to start one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Analyse every file under a folder. Run it again to resume, or to add new files."""
    from rich.console import Console
    from rich.progress import track

    from core.archive.scan import scan

    lines = scan(
        core.Engine(),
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
