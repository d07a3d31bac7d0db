"""Learning a profile from normal recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from core.alerts.policy import AlertPolicy, SignalHistory, rules_for, violence_threshold
from core.alerts.signals import signals_of
from core.errors import InputError
from core.media.container import Progress
from core.models.checkpoints import NamedStore
from core.models.runtime import Runtime
from core.monitor.anomaly.profile import FEWEST_TICKS, NormalPicture, NormalSound, Profile
from core.monitor.stream import MonitorOptions
from core.perception.perception import Perception
from core.perception.stream import play
from core.perception.ticks import TICK_S, Tick
from core.records import in_words
from core.taxonomy import MODES

_MOST_TICKS = 2400
_DETECT_S = 2.0  # It needs to know only roughly where people are.
_NEARLY, _OFTEN = 0.4, 0.03  # An expected label scores this much, for this share of the time.


class _Sample:
    """An even sample of the ticks that can be normal, and what they raise."""

    def __init__(self, policy: AlertPolicy) -> None:
        self.ticks: list[Tick] = []
        self.counts: Counter[str] = Counter()
        self.raised: Any = Counter()  # Seconds per label.
        self._policy, self._stride = policy, 1
        self._signals = SignalHistory()

    def add(self, tick: Tick) -> None:
        signals = list(signals_of(tick))
        decisions = self._policy.decide(signals, self._signals.between())
        self._signals.remember(self.counts["all"] * TICK_S, signals)
        alerts = [each for each in decisions if each.event.is_alert and not each.rule.unbroken]
        if any(each.supports and each.rule.never_normal for each in alerts):
            self.counts["refused"] += 1
            return
        near = [each for each in alerts if each.event.score >= _NEARLY]
        self.raised.update({d.rule.label: d.signal.end_s - d.signal.start_s for d in near})
        if self.counts["all"] % self._stride == 0:
            self.ticks.append(tick)
        self.counts.update(all=1, picture=bool(tick.picture), sound=bool(tick.sound))
        if len(self.ticks) > _MOST_TICKS:
            self.ticks, self._stride = self.ticks[::2], self._stride * 2


def learn(
    runtime: Runtime,
    paths: Sequence[Path],
    options: MonitorOptions,
    store: NamedStore,
    progress: Progress,
) -> Profile:
    preset = replace(options.preset, detect_s=_DETECT_S, denoise=False, members=())
    rules = rules_for(MODES, runtime.settings.sensitivity, violence_threshold(runtime.settings))
    sample, notices = _Sample(AlertPolicy(rules)), []
    for path in paths:
        recording = preset.recording(path)
        stream = Perception(runtime, preset, options.zones, recording.contents, sample.add)
        notices += [f"{path.name}: {text}" for text in play([recording], stream, progress).notices]

    pictures = [tick.picture for tick in sample.ticks if tick.picture]
    sounds = [tick.sound for tick in sample.ticks if tick.sound]
    if sample.counts["refused"]:
        notices.append(
            f"{sample.counts['refused'] * TICK_S:g} s held flames, a smoke alarm or a person in a "
            "keep-out zone, which are never normal, and were left out."
        )
    if max(len(pictures), len(sounds)) < FEWEST_TICKS:
        least = f"Give at least {FEWEST_TICKS * TICK_S:g} s of normal recordings"
        raise InputError(" ".join([*notices, f"{least}; minutes are better."]))
    often_s = _OFTEN * sample.counts["all"] * TICK_S
    if expected := sorted(label for label, seconds in sample.raised.items() if seconds >= often_s):
        notices.append(
            f"These recordings already suggest {', '.join(map(in_words, expected))}. With this "
            "profile, that is only `info` for as long as it looks or sounds as it does here."
        )
    sees, hears = (len(ticks) >= FEWEST_TICKS for ticks in (pictures, sounds))
    return Profile(
        name="unsaved",
        picture_s=sample.counts["picture"] * TICK_S if sees else 0,
        sound_s=sample.counts["sound"] * TICK_S if hears else 0,
        expected=tuple(expected),
        notices=tuple(notices),
        picture=NormalPicture.fit(pictures, autoencoder=True) if sees else None,
        sound=NormalSound.fit(sounds) if hears else None,
        store=store,
    )
