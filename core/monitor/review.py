"""The monitor's verdict on a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.events.event import SEVERITIES, Event
from core.media.container import Progress
from core.media.replay import Replay
from core.models.transcripts import join_transcripts
from core.monitor.findings import CLIP_S
from core.monitor.judge import Judge
from core.monitor.monitor import Brief, Monitor, perceive
from core.monitor.result import Moment, MonitorResult
from core.records import clock
from core.taxonomy import RULES
from core.violence.verdict import pooled_probability

_SHORTEST_S = 0.1
_UNUSABLE = {
    "picture": "The picture is blank throughout.",
    "sound": "The sound is silent throughout.",
}


def review(monitor: Monitor, path: Path, brief: Brief, progress: Progress) -> MonitorResult:
    replay = Replay(path, every_s=brief.preset.frame_s, longest=brief.preset.longest_side)
    contents = replay.contents
    if contents.photo:
        brief = replace(brief, preset=brief.preset.for_photo())
    senses = {"picture": contents.photo or contents.video, "sound": contents.sound}
    analyser = monitor.analyser(brief, **senses)
    judge = monitor.judge(brief, analyser.watch)
    timeline, reports, windows = [], [], {}
    usable = {sense: False for sense, present in senses.items() if present}
    for percept in perceive(analyser, replay, progress):
        moment, changes = judge.judge(percept)
        timeline.append(moment)
        usable |= dict.fromkeys(percept.usable, True)
        if percept.listening and (window := percept.listening.violence):
            windows[window.end_s] = window.probability
        reports += [event for event in changes if not event.ongoing]
    reports += [event for event in judge.alerter.finish(ticks=len(timeline)) if not event.ongoing]
    threshold = monitor.runtime.settings.violence_threshold
    usual = brief.profile and "violence" in brief.profile.expected
    if windows and replay.position_s <= CLIP_S and not usual:
        reports = _as_checked(reports, pooled_probability(list(windows.values())) >= threshold)
    events = sorted(
        (replace(event, end_s=min(event.end_s, round(replay.position_s, 2))) for event in reports),
        key=lambda event: (event.start_s, event.label),
    )

    models, missing = monitor.models(brief.preset, **senses)
    notices = [*replay.notices, *(analyser.ear.listener.notices if analyser.ear else ())]
    notices += [_UNUSABLE[sense] for sense, is_usable in usable.items() if not is_usable]
    notices += [] if contents.photo else adaptation(judge, **senses)
    notices += [f"Analysed without {', '.join(missing)}, which could not be loaded."] * bool(
        missing
    )
    tracker = analyser.sight and analyser.sight.follower.tracker
    return MonitorResult(
        *_verdict(events, _doubt(replay, any(usable.values())), timed=not contents.photo),
        events=tuple(events),
        mode=brief.mode,
        normal=brief.profile.name if brief.profile else None,
        zones=brief.zones.all,
        preset=brief.preset.name,
        duration_s=replay.position_s,
        timeline=tuple(timeline),
        tracks=tracker.tracks(shortest_s=brief.preset.detect_s) if tracker else (),
        sounds=_loudest_tags(timeline),
        transcript=join_transcripts(analyser.said),
        seconds=dict(analyser.watch.seconds),
        notices=tuple(notices),
        models=tuple(models),
        missing_models=tuple(missing),
    )


def _as_checked(events: list[Event], violent: bool) -> list[Event]:
    """A short clip that the violence check calls violent has an alert here too."""
    found = [event for event in events if event.label == "violence"]
    if not violent or not found or any(event.is_alert for event in found):
        return events
    top, sure = max(found, key=lambda event: event.score), RULES["violence"]
    before, after = RULES["possible_violence"].reason.split("{}")
    reason = sure.reason.format(top.reason.removeprefix(before).removesuffix(after))
    return [replace(e, severity=sure.severity, reason=reason) if e is top else e for e in events]


def adaptation(judge: Judge, *, picture: bool, sound: bool) -> list[str]:
    """The notice for the senses that no profile covers."""
    senses = {"picture": picture and judge.picture, "sound": sound and judge.sound}
    unknown = " and the ".join(
        name for name, each in senses.items() if each and not each.is_learned
    )
    return [
        f"No profile says what is normal for the {unknown}, so the monitor adapts as it watches. "
        "Known hazards are reported from the start."
    ] * bool(unknown)


def _doubt(replay: Replay, usable: bool) -> str | None:
    """Why a recording without alerts cannot be cleared."""
    if not usable or not (
        replay.contents.photo or replay.contents.video or replay.position_s >= _SHORTEST_S
    ):
        return "There was nothing to see or hear; check the camera and the microphone."
    if replay.notices:
        return "Nothing is wrong in the part that could be read; the rest is unknown."
    return None


def _verdict(events: Sequence[Event], doubt: str | None, *, timed: bool) -> tuple[str, str]:
    if alerts := [event for event in events if event.is_alert]:
        worst = max(alerts, key=lambda event: (SEVERITIES.index(event.severity), -event.start_s))
        when = f" It begins at {clock(worst.start_s)}." * timed
        others = len(alerts) - 1
        more = f" There {'is 1 more alert' if others == 1 else f'are {others} more alerts'}."
        return worst.severity, worst.reason + when + more * bool(others)
    if doubt:
        return "incomplete", doubt
    return "clear", "Found nothing that calls for an alert."


def _loudest_tags(timeline: list[Moment]) -> dict[str, float]:
    heard = [pair for moment in timeline if moment.heard for pair in moment.heard.tags.items()]
    best = dict(sorted(heard, key=lambda pair: pair[1]))
    return {tag: best[tag] for tag in sorted(best, key=lambda tag: -best[tag]) if best[tag] >= 0.5}
