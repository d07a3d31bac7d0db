"""The user's own places and profiles."""

import json

import core
from core.commands.common import Files, Json, ZoneTexts, group, say

places = group("Teach, list and remove your own places.")
profiles = group("Learn, list and remove profiles of what is normal.")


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
    from core.monitor.anomaly.profile import refuse_taken

    engine = core.Engine()
    refuse_taken(engine.profile_shelf, name)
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
