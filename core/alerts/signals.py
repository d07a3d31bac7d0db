"""What detectors found, in the one form that the policy reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from core.media.stream import Gap
from core.perception.ticks import FAINTEST, TICK_S, Finding, PictureTick, Tick
from core.records import Box
from core.taxonomy import EMERGENCIES

_TRACKED = 0.25  # The confidence from which a tracked person counts.


@dataclass(frozen=True)
class Signal:
    name: str
    sense: str  # `picture`, `sound`, or `source` for the connection itself.
    score: float
    start_s: float
    end_s: float
    box: Box | None = None
    subject: str | None = None  # Who or what it is about. Each subject has its own events.
    detail: str = ""  # What was found, in words, for the reason.
    is_quoted: bool = False  # The detail is what someone said.
    context: Mapping[str, float] = field(default_factory=dict)  # Other scores of the same moment.
    lasted_s: float = 0  # Before `start_s`. It dates an event, and does not help to confirm it.
    provisional: bool = False  # From an early look at live sound that will be scored again.
    measured: bool = True  # False from a model that we could not measure, which may only add.


def rescaled(probability: float, threshold: float) -> float:
    """On the scale of all scores, on which 0.5 is the threshold."""
    above, below = probability * (1 - threshold), threshold * (1 - probability)
    return above / (above + below)


def signals_of(tick: Tick) -> Iterator[Signal]:
    if tick.picture:
        yield from _seen(tick.picture, tick.start_s)
    span_s = tick.start_s, tick.start_s + TICK_S
    for sound in tick.sounds.values():
        for tag, score in sound.tags.items():
            if score >= FAINTEST and tag not in EMERGENCIES:  # Those come as findings.
                yield Signal(tag, "sound", score, *span_s, lasted_s=sound.lasted_s[tag])
        for tag, score in sound.member_tags.items():
            yield Signal(tag, "sound", score, *span_s, measured=False)
    yield from map(finding_signal, tick.findings)
    yield from map(_gap_signal, tick.gaps)


def finding_signal(finding: Finding) -> Signal:
    return Signal(
        finding.name,
        "sound",
        finding.score,
        finding.start_s,
        finding.end_s,
        detail=finding.quotation,
        is_quoted=bool(finding.quotation),
        provisional=finding.provisional,
    )


def _gap_signal(gap: Gap) -> Signal:
    sense = gap.sense if gap.cause == "missing" else "source"
    return Signal(gap.cause, sense, 1, gap.start_s, gap.end_s, detail=gap.sense)


def _seen(picture: PictureTick, start_s: float) -> Iterator[Signal]:
    span_s, seen = (start_s, picture.end_s), picture.seen
    for name, score in seen.hazards.items():
        yield Signal(name, "picture", score, *span_s, _hottest(seen.heat.get(name)))
    if picture.lack or picture.is_frozen:
        yield Signal(picture.lack or "frozen", "picture", 1, *span_s)
    for zone, people in [(None, picture.people), *picture.intruders.items()]:
        if len(people):
            score, box = rescaled(float(people[0, 4]), _TRACKED), _box(people[0, :4])
            yield Signal("intrusion" if zone else "person", "picture", score, *span_s, box, zone)


def _hottest(heat: np.ndarray | None) -> Box | None:
    if heat is None:
        return None
    cells = np.argwhere(heat >= heat.max() * 0.6)[:, ::-1]
    return _box(np.concatenate([cells.min(axis=0), cells.max(axis=0) + 1]) / len(heat))


def _box(edges: np.ndarray) -> Box:
    left, top, right, bottom = edges.astype(float).round(3).tolist()
    return left, top, right, bottom
