"""What the user has stored: places, profiles and the event log."""

import json
from typing import Annotated

import typer

import core
from core.commands import summaries
from core.commands.common import Files, Json, ZoneTexts, group, say

places = group("Teach, list and remove your own places.")
profiles = group("Learn, list and remove profiles of what is normal.")
events = group("List, mark and export the stored events.")
Severity = Annotated[str, typer.Option(help="From `info`, `warning` or `critical` up.")]
Search = Annotated[str, typer.Option(help="Only those whose label, source or reason holds this.")]


@places.command("teach")
def teach_place(name: str, files: Files) -> None:
    """Learn a place from a few photos or clips. Teaching a name again adds to it."""
    core.Engine().teach_scene(name, files)
    list_places()


@places.command("list")
def list_places(as_json: Json = False) -> None:
    """Show the places that you have taught."""
    for place in core.Engine().taught_scenes():
        text = f"{place.name}: {place.pictures} pictures, {place.sounds} sounds"
        say(json.dumps(place.to_dict()) if as_json else text)


@places.command("remove")
def remove_place(name: str) -> None:
    """Forget a place that you taught."""
    core.Engine().forget_scene(name)


@profiles.command("learn")
def learn_profile(name: str, files: Files, zones: ZoneTexts = None) -> None:
    """Learn a room or a machine from recordings in which nothing is wrong."""
    engine = core.Engine()
    engine.profile_store.refuse_taken(name)
    profile = engine.learn_normal(files, zones=zones or ()).save(name)
    say("\n  ".join([str(profile), *profile.notices]))


@profiles.command("list")
def list_profiles(as_json: Json = False) -> None:
    """Show the profiles that have been learned."""
    for profile in core.Engine().profiles():
        say(json.dumps(profile.to_dict()) if as_json else str(profile))


@profiles.command("remove")
def remove_profile(name: str) -> None:
    """Forget a profile."""
    core.Engine().forget_profile(name)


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
    for event in core.Engine().events.find(severity=severity, text=search, order=order):
        text = f"{event.id} {event.time} {event.source}: {summaries.event(event)}"
        marks = [event.mark, "keep" if event.keep else "", event.clip or event.picture]
        say(json.dumps(event.to_dict()) if as_json else "  ".join([text, *filter(None, marks)]))


@events.command("mark")
def mark_event(
    number: int,
    mark: Annotated[str | None, typer.Argument(help="`confirmed`, `false` or `none`.")] = None,
    keep: Annotated[bool | None, typer.Option(help="Spare it from deletion.")] = None,
) -> None:
    """Record what a person made of an event."""
    core.Engine().events.mark(number, mark="" if mark == "none" else mark, keep=keep)


@events.command("export")
def export_events(
    kind: Annotated[str, typer.Argument(metavar="FORMAT", help="`csv` or `json`.")],
    severity: Severity = "info",
    search: Search = "",
) -> None:
    """Write the log to standard output."""
    typer.echo(core.Engine().events.export(kind, severity=severity, text=search), nl=False)
