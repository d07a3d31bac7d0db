"""Measuring each sound's threshold on long recordings of held-out groups."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rich.progress import track
from scipy.ndimage import maximum_filter1d

from core.features.spectra import level
from core.media.stream import Sound, Windower
from core.models.sound_encoder import BLOCK_S, WINDOW_S, SoundEncoder
from core.perception.sound.events import Threshold, averaged, detector_inputs
from core.perception.sound.windows import HOP_S, judged_blocks
from core.taxonomy import EMERGENCIES, RULES, SENSITIVITIES
from core.training.progress import CONSOLE
from core.training.sound.corpus import LABELS
from core.training.sound.streams import LOOKALIKES_AN_HOUR, Composed, Planted

_TAIL, _WORST = 25, 7  # So many false peaks give the scale, and so many the threshold.
_SAME_BLOCKS = 21  # Peaks this close would be one alert.


@dataclass(frozen=True)
class HeardStream:
    """A composed recording, as the inputs of its windows."""

    planted: Sequence[Planted]
    firsts: Sequence[int]  # The block at which each window starts.
    judged: Sequence[range]
    spectrograms: np.ndarray
    embeddings: np.ndarray

    @property
    def blocks(self) -> int:
        return self.firsts[-1] + self.judged[-1].stop

    def joined(self, logits: np.ndarray, blocks: int) -> np.ndarray:
        """One label's (windows, blocks) to the averaged logit of each block of the recording."""
        line = np.full(self.blocks, -np.inf)
        for first, judged, own in zip(self.firsts, self.judged, logits, strict=True):
            span = slice(first + judged.start, first + judged.stop)
            line[span] = np.maximum(line[span], averaged(own, blocks)[judged.start : judged.stop])
        return line

    def near(self, planted: Iterable[Planted]) -> np.ndarray:
        """Per block."""
        is_near = np.zeros(self.blocks, bool)
        for each in planted:
            is_near |= each.is_near(*(np.arange(self.blocks) + np.array([[0], [1]])) * BLOCK_S)
        return is_near


def hear(encoder: SoundEncoder, streams: Iterable[Composed], count: int) -> list[HeardStream]:
    heard = []
    for stream in track(streams, "Listening to held-out streams", count, console=CONSOLE):
        windower = Windower(window_s=WINDOW_S, hop_s=HOP_S)
        excerpts = [*windower.feed(Sound(0, stream.samples)), *windower.finish()]
        sounds = [level(each.samples) for each in excerpts]
        inputs = [detector_inputs(sound, encoder.encode(sound)[0]) for sound in sounds]
        spectrograms, embeddings = (
            np.vstack(each, dtype="f2") for each in zip(*inputs, strict=True)
        )
        firsts = [round(each.start_s / BLOCK_S) for each in excerpts]
        judged = [judged_blocks(each, 1) for each in excerpts]
        heard.append(HeardStream(stream.planted, firsts, judged, spectrograms, embeddings))
    return heard


def false_peaks(
    streams: Sequence[HeardStream], lines: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The peaks away from any emergency, highest first, and how often an hour each stands for.

    To save time these streams are dense with look-alikes, so a peak on one counts for less.
    """
    peaks, on_lookalike, harmless_s, lookalikes = [], [], 0.0, 0
    for stream, line in zip(streams, lines, strict=True):
        harmless = [each for each in stream.planted if each.kind == "lookalike"]
        is_excused = stream.near(each for each in stream.planted if each.kind != "lookalike")
        line = np.where(is_excused, -np.inf, line)
        is_peak = (line == maximum_filter1d(line, _SAME_BLOCKS)) & ~is_excused
        peaks += line[is_peak].tolist()
        starts_s = np.flatnonzero(is_peak) * BLOCK_S
        on_lookalike += [any(p.start_s - BLOCK_S < s < p.end_s for p in harmless) for s in starts_s]
        harmless_s += float((~is_excused).sum()) * BLOCK_S
        lookalikes += len(harmless)
    rates = np.where(on_lookalike, LOOKALIKES_AN_HOUR / max(lookalikes, 1), 3600 / harmless_s)
    order = np.argsort(peaks)[::-1]
    return np.array(peaks)[order], rates[order]


def thresholds(
    streams: Sequence[HeardStream], logits: Sequence[np.ndarray], labels: Sequence[str]
) -> dict[str, Threshold]:
    """`logits` are (windows, blocks, labels) for each stream.

    A few hours hold too few false alerts to count them at the wanted rate. Their tail is about
    exponential, so each of a label's worst peaks gives an estimate, and the median is taken. One
    scale serves all labels. So a real siren in a "harmless" street does not deafen the detector.
    """
    budgets = {label: each for label, each in LABELS["budgets"].items() if label in labels}
    tails = {
        label: false_peaks(streams, _lines(streams, logits, labels.index(label), each["blocks"]))
        for label, each in budgets.items()
    }
    excess = [np.mean(peaks[:_TAIL] - peaks[:_TAIL].min()) for peaks, _ in tails.values()]
    scale, estimates = round(max(0.2, float(np.median(excess))), 3), {}
    for label, (peaks, rates) in tails.items():
        too_often = rates[:_WORST].cumsum() / budgets[label]["false_alerts"]
        estimates[label] = np.median(peaks[:_WORST] + scale * np.log(too_often))
    # All labels together have enough false alerts to count, so all move until those fit the total.
    margins = np.concatenate([peaks - estimates[label] for label, (peaks, _) in tails.items()])
    order, total = np.argsort(-margins), sum(each["false_alerts"] for each in budgets.values())
    counted = np.concatenate([rates for _, rates in tails.values()])[order].cumsum()
    shift = np.interp(total, counted, margins[order]) if counted[0] < total else 0
    # However quiet these streams are, no sound is named that the detector thinks unlikely.
    return {
        label: Threshold(budgets[label]["blocks"], round(max(0, float(logit + shift)), 3), scale)
        for label, logit in estimates.items()
    }


def outcomes(
    streams: Sequence[HeardStream],
    logits: Sequence[np.ndarray],
    labels: Sequence[str],
    measured: Mapping[str, Threshold],
    least: float,
) -> tuple[dict[str, float], dict[str, float]]:
    """From a score of `least`: each kind's recall, and each label's false alerts an hour."""
    alerts = {
        name: rule.label for rule in RULES.values() if "room" in rule.modes for name in rule.signals
    }
    odds, fired, false = np.log(least / (1 - least)), {}, {}
    for label in (label for label in EMERGENCIES if label in measured):
        lines = _lines(streams, logits, labels.index(label), measured[label].blocks)
        bar = measured[label].logit + odds * measured[label].scale
        peaks, rates = false_peaks(streams, lines)
        fired[label], false[label] = np.array(lines) >= bar, float(rates[peaks >= bar].sum())
    caught: dict[str, list[bool]] = {}
    for row, stream in enumerate(streams):
        for each in (each for each in stream.planted if each.kind != "lookalike"):
            right = [own[row] for label, own in fired.items() if alerts[label] in each.right]
            caught.setdefault(each.kind, []).append(bool(np.any(right & stream.near([each]))))
    return {kind: float(np.mean(hits)) for kind, hits in caught.items()}, false


def costs(
    streams: Sequence[HeardStream],
    logits: Sequence[np.ndarray],
    labels: Sequence[str],
    measured: Mapping[str, Threshold],
) -> dict[str, dict[str, float]]:
    found = {}
    for name, least in SENSITIVITIES.items():
        recalls, false = outcomes(streams, logits, labels, measured, least)
        recall, rate = np.mean([*recalls.values()] or [0]), sum(false.values())
        found[name] = {"recall": round(float(recall), 3), "false_alerts": round(rate, 2)}
    return found


def _lines(
    streams: Sequence[HeardStream], logits: Sequence[np.ndarray], column: int, blocks: int
) -> list[np.ndarray]:
    return [
        each.joined(own[..., column], blocks) for each, own in zip(streams, logits, strict=True)
    ]
