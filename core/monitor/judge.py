"""Deciding on one stream's percepts: how far each is from normal, and which make an event."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from core.events.event import Cause, Event
from core.monitor.alerts import Alerter
from core.monitor.analyser import Percept
from core.monitor.anomaly.normal import (
    PICTURE_METHODS,
    SOUND_METHODS,
    Adapting,
    NormalPicture,
    NormalSound,
)
from core.monitor.anomaly.profile import Profile
from core.monitor.anomaly.scale import Scores, combine
from core.monitor.causes import Explainer
from core.monitor.findings import Finding, Rulebook
from core.monitor.result import TICK_S, Moment
from core.monitor.stopwatch import Stopwatch
from core.taxonomy import EVERYDAY_SOUNDS, RULES

_APPEARANCE = ("pixels", "autoencoder", "picture_embedding")
_LINGER_S = 3.0  # People are missed in single frames, and fall silent between words.


class Judge:
    def __init__(
        self,
        rulebook: Rulebook,
        explainer: Explainer | None,
        profile: Profile | None,
        weights: Mapping[str, float],
        watch: Stopwatch,
    ) -> None:
        self.alerter = Alerter()
        self.picture = Adapting(NormalPicture.fit, profile.picture if profile else None)
        self.sound = Adapting(NormalSound.fit, profile.sound if profile else None)
        self._expected = profile.expected if profile else ()
        self._rulebook = rulebook
        self._explainer = explainer
        self._weights = weights
        self._watch = watch
        self._person_s = self._everyday_s = -_LINGER_S

    def judge(self, percept: Percept) -> tuple[Moment, list[Event]]:
        """The tick's moment, and the events that began, rose or ended with it."""
        sighting, listening = percept.sighting, percept.listening
        with self._watch("cross-modal fusion"):
            cause, moving = self._explainer.explain(percept) if self._explainer else (None, None)
        with self._watch("anomaly methods"):
            methods: Scores = dict.fromkeys((*PICTURE_METHODS, *SOUND_METHODS))
            if sighting and self.picture.normal:
                methods |= self.picture.normal.scores(sighting)
            if listening and self.sound.normal:
                methods |= self.sound.normal.scores(listening)
            known = [
                self._in_context(finding, percept, methods, cause)
                for finding in self._rulebook.findings(percept)
            ]
            alarming = [finding for finding in known if finding.rule.severity != "info"]
            methods["known_events"] = max((finding.score for finding in alarming), default=0.0)
            now_s = percept.time_s + TICK_S
            changes = list(self.alerter.advance(percept.time_s))
            for finding in known:
                own = methods | {"known_events": finding.score} if finding.score >= 0.5 else {}
                changes += self.alerter.take(finding, now_s, self._combined(own)[1], cause)
            # What is known to be wrong needs no second event, and must never become normal.
            if not any(finding.score >= 0.5 for finding in alarming):
                for finding, shares in self._unusual(percept, methods):
                    changes += self.alerter.take(finding, now_s, shares, cause)
                if sighting:
                    self.picture.learn(sighting)
                if listening:
                    self.sound.learn(listening)
        moment = Moment(
            percept.time_s,
            sighting.seen if sighting else None,
            listening.heard if listening else None,
            round(self._combined(methods)[0], 6),
            {name: score and round(score, 6) for name, score in methods.items()},
            cause,
            moving,
        )
        return moment, changes

    def _combined(self, methods: Scores, *names: str) -> tuple[float, dict[str, float]]:
        return combine({name: methods[name] for name in names or methods}, self._weights)

    def _in_context(
        self, finding: Finding, percept: Percept, methods: Scores, cause: Cause | None
    ) -> Finding:
        rule = finding.rule
        if rule.cause and percept.sighting and cause and cause.label != rule.cause:
            return replace(finding, score=min(finding.score, cause.weighed.get(rule.cause, 0.0)))
        if rule.label in self._expected and not is_beyond_normal(finding, percept):
            heard = bool(rule.tags) or rule.label == "violence"
            if self._combined(methods, *(SOUND_METHODS if heard else _APPEARANCE))[0] < 0.5:
                return finding.as_info()
        return finding

    def _unusual(
        self, percept: Percept, methods: Scores
    ) -> Iterator[tuple[Finding, dict[str, float]]]:
        """The unusual is a warning only with a profile, and where no person explains it."""
        time_s, sighting, listening = percept.time_s, percept.sighting, percept.listening
        if sighting and len(sighting.people):
            self._person_s = time_s
        if listening and any(listening.tags.get(tag, 0) >= 0.5 for tag in EVERYDAY_SOUNDS):
            self._everyday_s = time_s
        nobody = time_s - self._person_s >= _LINGER_S
        cases = []
        if sighting and (picture := self.picture.normal):
            regular = picture.has_traffic or (nobody and picture.pace.busy[0] >= 0.5)
            if nobody or picture.has_traffic:
                cases.append(("unusual_motion", ["motion"], self.picture.is_learned and regular))
            if nobody:
                cases.append(("unusual_picture", list(_APPEARANCE), False))
        if listening and (sound := self.sound.normal):
            stopped = sound.has_stopped(listening)
            explained = time_s - self._everyday_s < _LINGER_S and not stopped
            name = "sudden_silence" if stopped else "unusual_sound"
            if self.sound.is_learned or not explained:
                cases.append((name, list(SOUND_METHODS), self.sound.is_learned and not explained))
        for name, used, warns in cases:
            score, shares = self._combined(methods, *used)
            finding = Finding(RULES[name], score, time_s, time_s + TICK_S)
            yield finding if warns else finding.as_info(), shares


def is_beyond_normal(finding: Finding, percept: Percept) -> bool:
    """No profile makes flames, a spoken threat or a person in a keep-out zone acceptable."""
    window = percept.listening and percept.listening.violence
    threat = finding.rule.label == "violence" and bool(window and window.threats)
    return threat or finding.rule.signal in ("fire", "intrusion")
