"""The known events in one tick, by the rules of a mode. No network runs here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from core.errors import InputError
from core.monitor.analyser import Percept
from core.monitor.anomaly.scale import rescaled
from core.monitor.result import TICK_S
from core.monitor.sentry import Sentry, is_named
from core.monitor.sight import Sighting
from core.records import Box
from core.taxonomy import MODES, RULES, Rule
from core.violence.result import Window
from core.violence.verdict import evidence

CLIP_S = 60  # Up to this length a recording is a clip, and after it a long stream.


@dataclass(frozen=True)
class Finding:
    """What one rule makes of one tick. From a score of 0.5 it supports an event."""

    rule: Rule
    score: float
    start_s: float
    end_s: float
    box: Box | None = None

    def as_info(self) -> "Finding":
        return replace(self, rule=replace(self.rule, severity="info"))


def check_mode(mode: str) -> str:
    if mode not in MODES:
        raise InputError(f"There is no mode called {mode!r}. Choose {' or '.join(MODES)}.")
    return mode


class Rulebook:
    """One stream's rules."""

    def __init__(self, modes: tuple[str, ...], violence_threshold: float) -> None:
        self._rules = [rule for rule in RULES.values() if set(modes) & set(rule.modes)]
        self._sentry = Sentry(violence_threshold)
        self._window: Window | None = None

    def findings(self, percept: Percept) -> Iterator[Finding]:
        span_s = percept.time_s, percept.time_s + TICK_S
        signals = _seen(percept.sighting) if percept.sighting else {}
        for rule in self._rules:
            if rule.signal in signals:
                score, box = signals[rule.signal]
                yield Finding(rule, rescaled(score, rule.threshold), *span_s, box)
            elif rule.tags and percept.listening:
                score = max(percept.listening.tags.get(tag, 0) for tag in rule.tags)
                finding = Finding(rule, rescaled(score, rule.threshold), *span_s)
                # A long stream gives a stray tag many chances, so there it must stand out.
                stray = percept.time_s > CLIP_S and not is_named(percept.listening.tags, rule.tags)
                if stray and rule.severity != "info":
                    yield replace(finding, score=min(finding.score, 0.49))
                    finding = finding.as_info()
                yield finding
        if percept.listening and percept.listening.violence:
            yield from self._violence(
                percept.time_s, percept.listening.violence, percept.listening.tags
            )

    def _violence(self, time_s: float, window: Window, tags: dict[str, float]) -> Iterator[Finding]:
        """At once, even where the evidence lies at the window's edge; and again in its ticks."""
        fresh, self._window = window is not self._window, window
        first_s, last_s = window.evidence_s
        within = first_s - TICK_S < time_s < last_s
        if fresh or within:
            likely, sure = self._sentry.scores(window, tags, within=within)
            for name, score in (("violence", sure), ("possible_violence", likely)):
                rule = replace(RULES[name], reason=RULES[name].reason.format(evidence(window)))
                yield Finding(rule, score, first_s, last_s)


def _seen(sighting: Sighting) -> dict[str, tuple[float, Box | None]]:
    seen = sighting.seen
    signals = {name: (score, _hottest(seen.heat.get(name))) for name, score in seen.hazards.items()}
    for name, boxes in (("person", sighting.people), ("intrusion", sighting.intruders)):
        sure = max(sighting.confidence, 0.5)
        signals[name] = (sure, _box(boxes[0])) if len(boxes) else (0.0, None)
    return signals


def _hottest(heat: np.ndarray | None) -> Box | None:
    if heat is None:
        return None
    left, top, width, height = cv2.boundingRect((heat >= heat.max() * 0.6).astype(np.uint8))
    return _box(np.array([left, top, left + width, top + height]) / len(heat))


def _box(edges: np.ndarray) -> Box:
    left, top, right, bottom = edges.astype(float).round(3).tolist()
    return left, top, right, bottom
