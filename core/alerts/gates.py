"""Asking more of sound in a long stream.

The sound models were trained on clips. They flag a few in a hundred harmless windows, and an hour
has six hundred. So after a minute of sound, an alert needs a second witness. A detector that is
calibrated on long streams needs none of this.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit, logsumexp

from core.alerts.signals import Signal, rescaled
from core.taxonomy import OVERLAPPING_TAGS, Rule

CLIP_S = 60
VIOLENCE = ("violent_sound", "spoken_threat")
_WITNESSED = 0.86  # The score that is enough with a witness,
_UNFINISHED = 0.8  # and in a clip that is still being heard.
_CLEAR_WORDS = 0.93
_SHOUT, _APART_S = 0.97, (3, 20)  # Two shouts this likely, and this far apart, witness each other.
# One window among n loses log(n) / _SHARPNESS of its log odds. Above this value, false alarms grew
# with length on recordings drawn from held-out windows.
_SHARPNESS = 1.25
_ORDINARY = 0.03  # The probability of a typical harmless window.


def holds_back(rule: Rule, signal: Signal, earlier: Sequence[Signal], heard_s: float) -> bool:
    """Whether it is only `info`, after `heard_s` seconds of sound that was not silent."""
    if signal.name not in VIOLENCE:
        is_tag = signal.sense == "sound" and not rule.anomaly
        return is_tag and heard_s > CLIP_S and not _stands_out(signal.context, rule.signals)
    score = rescaled(signal.score, rule.threshold)
    if score < 0.5:
        return True
    same = replace(signal, final=False)
    windows = [each for each in earlier if each.name in VIOLENCE and each != same]
    regular = [each for each in windows if not each.provisional]
    if heard_s <= CLIP_S:
        pooled = pooled_probability([each.score for each in [*regular, signal]])
        if rescaled(pooled, rule.threshold) >= (0.5 if signal.final else _UNFINISHED):
            return False
    tags = {tag: value for tag, value in signal.context.items() if tag != "english_words"}
    # A bang is brief, so its tag never gets as sure as a scream's.
    named = _stands_out(tags, ["scream"]) or _stands_out(tags, ["gunshot", "explosion"], 0.75, 0.25)
    # Whisper completes words that are cut off, so an early look must have heard them twice.
    heard = [signal, *windows[-1:]] if signal.provisional else [signal]
    is_said = all(each.context["english_words"] >= _CLEAR_WORDS for each in heard)
    is_sung = tags.get("music", 0) > max(0.3, tags.get("speech", 0))
    is_repeated = score >= _SHOUT and any(
        rescaled(each.score, rule.threshold) >= _SHOUT
        and _APART_S[0] <= signal.end_s - each.end_s <= _APART_S[1]
        for each in regular
    )
    return score < _WITNESSED or not (named or (is_said and not is_sung) or is_repeated)


def final_signals(earlier: Sequence[Signal]) -> list[Signal]:
    """The likeliest window once more, now that a clip has ended and can be judged as a whole."""
    regular = [each for each in earlier if each.name in VIOLENCE and not each.provisional]
    return [replace(max(regular, key=lambda each: each.score), final=True)] if regular else []


def pooled_probability(probabilities: Sequence[float]) -> float:
    """A power mean of the windows' odds.

    The maximum would grow with length, since more windows give more chances of a stray high one.
    This is the same for a recording and for that recording repeated. Silence gives no such chance,
    so windows that are calmer than ordinary ones count for less.
    """
    bounded = np.clip(probabilities, 1e-6, 1 - 1e-6)
    weights = np.minimum(bounded / _ORDINARY, 1)
    mean = logsumexp(_SHARPNESS * logit(bounded), b=weights / weights.sum())
    return float(expit(mean / _SHARPNESS))


def _stands_out(
    tags: Mapping[str, float], wanted: Sequence[str], least: float = 0.8, lead: float = 0.4
) -> bool:
    """Whether a wanted tag is high, and well ahead of every unrelated one, such as `cat`."""
    alike = {"speech", *wanted}.union(*(row for row in OVERLAPPING_TAGS if set(row) & set(wanted)))
    own = max(tags.get(tag, 0) for tag in wanted)
    rival = max((score for tag, score in tags.items() if tag not in alike), default=0)
    return own >= least and own >= rival + lead
