"""Learning a profile from normal recordings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from core.errors import InputError
from core.media.container import Progress
from core.media.replay import Replay
from core.models.shelf import Shelf
from core.monitor.analyser import Percept
from core.monitor.anomaly.normal import FEWEST_TICKS, NormalPicture, NormalSound
from core.monitor.anomaly.profile import Profile
from core.monitor.findings import Rulebook
from core.monitor.judge import is_beyond_normal
from core.monitor.monitor import Brief, Monitor, perceive
from core.monitor.result import TICK_S
from core.records import in_words
from core.taxonomy import MODES

_MOST_TICKS = 2400
_DETECT_S = 2.0  # It needs to know only roughly where people are.
_NEARLY, _OFTEN = 0.4, 0.03  # A label is expected if it scores this much in this share of ticks.


def learn(
    monitor: Monitor, paths: Sequence[Path], brief: Brief, shelf: Shelf, progress: Progress
) -> Profile:
    notices: list[str] = []
    kept: list[Percept] = []
    totals: Counter[str] = Counter()
    raised: Counter[str] = Counter()
    rulebook, stride = Rulebook(MODES, monitor.runtime.settings.violence_threshold), 1
    for index, percept in enumerate(_percepts(monitor, paths, brief, notices, progress)):
        alarming = [each for each in rulebook.findings(percept) if each.rule.severity != "info"]
        if any(each.score >= 0.5 and is_beyond_normal(each, percept) for each in alarming):
            totals["refused"] += 1
            continue
        raised.update({each.rule.label for each in alarming if each.score >= _NEARLY})
        totals.update(all=1, picture=bool(percept.sighting), sound=bool(percept.listening))
        if index % stride == 0:
            kept.append(percept)
        if len(kept) > _MOST_TICKS:
            kept, stride = kept[::2], stride * 2

    sightings = [percept.sighting for percept in kept if percept.sighting]
    listenings = [percept.listening for percept in kept if percept.listening]
    if totals["refused"]:
        notices.append(
            f"{totals['refused'] * TICK_S:g} s showed flames or a person in a keep-out zone, "
            "which are never normal, and were left out."
        )
    if max(len(sightings), len(listenings)) < FEWEST_TICKS:
        least = (
            f"Give at least {FEWEST_TICKS * TICK_S:g} s of normal recordings; minutes are better."
        )
        raise InputError(" ".join([*notices, least]))
    expected = sorted(label for label in raised if raised[label] >= _OFTEN * totals["all"])
    if expected:
        notices.append(
            f"These recordings already suggest {', '.join(map(in_words, expected))}. With this "
            "profile, that is only `info` for as long as it looks or sounds as it does here."
        )
    sees, hears = (len(ticks) >= FEWEST_TICKS for ticks in (sightings, listenings))
    return Profile(
        name="unsaved",
        picture_s=totals["picture"] * TICK_S * sees,
        sound_s=totals["sound"] * TICK_S * hears,
        expected=tuple(expected),
        notices=tuple(notices),
        picture=NormalPicture.fit(sightings, autoencoder=True) if sees else None,
        sound=NormalSound.fit(listenings) if hears else None,
        shelf=shelf,
    )


def _percepts(
    monitor: Monitor, paths: Sequence[Path], brief: Brief, notices: list[str], progress: Progress
) -> Iterator[Percept]:
    preset = replace(brief.preset, detect_s=_DETECT_S, denoise=False, ensemble=False)
    replays = [Replay(path, every_s=preset.frame_s, longest=preset.longest_side) for path in paths]
    for replay in replays:
        has = replay.contents
        analyser = monitor.analyser(
            replace(brief, preset=preset),
            picture=has.photo or has.video,
            sound=has.sound,
            words=False,
        )
        yield from perceive(analyser, replay, progress)
        notices += [f"{replay.path.name}: {notice}" for notice in replay.notices]
