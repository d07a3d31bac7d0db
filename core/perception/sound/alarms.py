"""The standard patterns of smoke and carbon monoxide alarms, recognised by their rhythm.

Every band is searched for one group of evenly spaced beeps. The clearest groups are then checked
for a pause and a second group. Times are in frames and levels in dB, unless a name says otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.ndimage import uniform_filter1d

from core.features.spectra import mel_edges_hz, mel_spectrogram, power_spectrogram
from core.media.stream import RATE

_SIZE, _HOP = 512, 320
_BANDS, _LOWEST, _HIGHEST = 80, 9, 65  # Mel bands, and those from 370 Hz to 4.4 kHz.
_EDGES_HZ = mel_edges_hz(_BANDS)[_LOWEST : _HIGHEST + 2].astype(np.float32)
_FLOOR_DB = -60


@dataclass(frozen=True)
class AlarmPattern:
    """An alarm's rhythm, heard in one window."""

    name: str  # `smoke_alarm` or `carbon_monoxide_alarm`
    score: float  # 0 to 1, where 0.5 is the threshold, 0.75 is very sure, and 0.25 is a near miss.
    start_s: float  # Within the window.
    end_s: float
    pitch_hz: float


@dataclass(frozen=True)
class _Rhythm:
    name: str
    beeps: int
    period: int  # From one beep to the next, in the standard.
    pauses: range
    least_repeated: int  # Beeps of the second group that even a near miss needs.
    depth_db: tuple[float, float]  # These two ranges run from ruled out to certain.
    ripple: tuple[float, float]


_RHYTHMS = (
    _Rhythm("smoke_alarm", 3, 50, range(50, 116), 1, (2, 9), (0.5, 0.15)),
    # Echoes all but fill gaps this short.
    _Rhythm("carbon_monoxide_alarm", 4, 10, range(180, 330), 0, (-2, 4), (0.8, 0.2)),
)


def alarm_patterns(samples: np.ndarray) -> list[AlarmPattern]:
    """The best match of each pattern in 16 kHz sound, if it is at least a near miss.

    Carbon monoxide groups are about 6 s apart, so window after window of 10 s may hold only one.
    A very clear one in the middle therefore counts, at up to 0.6. In 14 s it always has to repeat.
    """
    if len(samples) < RATE or not (peak := np.ptp(samples)) > 0:
        return []
    scaled = ((samples - samples.mean()) / peak).astype(np.float32, copy=False)
    power = power_spectrogram(scaled, size=_SIZE, hop=_HOP)
    bands = mel_spectrogram(power, bands=_BANDS)[:, _LOWEST:_HIGHEST]
    bands = bands * (_EDGES_HZ[2:] - _EDGES_HZ[:-2])
    bands = bands / bands.max() + 10 ** (_FLOOR_DB / 10)
    levels, total = 10 * np.log10(bands), 10 * np.log10(bands.sum(axis=1))
    found = []
    for rhythm in _RHYTHMS:
        # Means over the middle of a beep, and over the middle of a gap.
        on = uniform_filter1d(levels, round(0.3 * rhythm.period), axis=0)
        off = uniform_filter1d(levels, rhythm.period // 6, axis=0)
        matches = [
            (_score(rhythm, beeps, depth, band, power, levels[:, band], total), beeps)
            for band, group in _groups(rhythm, on, off, total)
            for beeps, depth in _repeats(rhythm, group, on[:, band], off[:, band])
        ]
        score, beeps = max(matches, key=lambda match: match[0], default=(0, np.zeros(0)))
        if score >= 0.25:
            half = np.diff(beeps).min() / 4
            span = np.clip([beeps[0] - half, beeps[-1] + half], 0, len(samples) / _HOP)
            start_s, end_s = (span * _HOP / RATE).tolist()
            # The clearest band may be a faint overtone, so the pitch comes from the strongest.
            rise = np.median(bands[beeps], axis=0) - np.quantile(bands, 0.3, axis=0)
            pitch_hz = float(np.median(_pitches_hz(power, int(rise.argmax()), beeps)))
            found.append(AlarmPattern(rhythm.name, score, start_s, end_s, pitch_hz))
    return found


def _groups(
    rhythm: _Rhythm, on: np.ndarray, off: np.ndarray, total: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """The band and the beeps' centres of the three groups that stand clearest of their gaps."""
    # A faint band holds only the clicks at the ends of some other sound.
    loud = np.where(on > uniform_filter1d(total, rhythm.period // 3)[:, None] - 18, on, _FLOOR_DB)
    pad, stride = 2 * rhythm.period, max(1, rhythm.period // 16)
    padded = np.full((3, len(on) + 4 * pad, on.shape[1]), _FLOOR_DB, np.float32)
    padded[:, pad : pad + len(on)] = loud, on, off
    periods, depths = rhythm.period * np.geomspace(0.75, 1.33, 11), []
    for period in periods.tolist():
        starts = [pad + round(step * period / 2) for step in range(-2, 2 * rhythm.beeps + 1)]
        slots = [padded[:, start : start + len(on) : stride] for start in starts]
        # The places of one more beep before and after the group count as gaps.
        gaps = [slots[0][1], slots[-1][1], *(slot[2] for slot in slots[1::2])]
        weakest = reduce(np.minimum, [slot[0] for slot in slots[2:-1:2]])
        depths.append(weakest - reduce(np.maximum, gaps))
    best = reduce(np.maximum, depths)
    for _ in range(3):
        row, band = divmod(int(best.argmax()), best.shape[1])
        if best[row, band] > max(0, rhythm.depth_db[0]):
            period = periods[np.argmax([depth[row, band] for depth in depths])]
            yield band, row * stride + period * np.arange(rhythm.beeps)
        best[:, max(0, band - 1) : band + 2] = 0


def _repeats(
    rhythm: _Rhythm, group: np.ndarray, on: np.ndarray, off: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """The beeps of the group and its best repeat, and the weakest beep over the loudest gap.

    First for a repeat with two beeps or more inside the window, then for one with fewer.
    """

    def at(levels: np.ndarray, frames: np.ndarray, outside: float) -> np.ndarray:
        padded = np.concatenate([[outside], levels, [outside]])
        return padded.take((frames + 1.5).astype(int), mode="clip")

    period = group[1] - group[0]
    lags = np.array(rhythm.pauses) + (rhythm.beeps - 0.5) * period
    groups = group[:, None] + np.concatenate([[0], lags, -lags])  # (beeps, 1 + repeats)
    gaps = at(off, np.vstack([groups[:1] - period / 2, groups + period / 2]), _FLOOR_DB)
    beyond = period * np.array([[0.8], [1], [1.2]])  # A wrong tempo could miss one more beep.
    neighbours = at(on, np.vstack([groups[0] - beyond, groups[-1] + beyond]), _FLOOR_DB)
    weakest, loudest = at(on, groups, 0).min(axis=0), np.vstack([gaps, neighbours]).max(axis=0)
    depths = np.minimum(weakest[1:], weakest[0]) - np.maximum(loudest[1:], loudest[0])
    inside = (groups >= 0) & (groups < len(on) - 0.5)
    seen = inside[:, 1:].sum(axis=0)
    for allowed in (seen >= 2, (seen < 2) & (seen >= rhythm.least_repeated)):
        best = np.where(allowed, depths, -np.inf).argmax()
        if allowed[best] and depths[best] > rhythm.depth_db[0]:
            beeps = groups[:, [0, best + 1]][inside[:, [0, best + 1]]]
            yield np.sort(np.rint(beeps).astype(int)), float(depths[best])


def _pitches_hz(power: np.ndarray, band: int, beeps: np.ndarray) -> np.ndarray:
    low, _, high = (_EDGES_HZ[band : band + 3] * _SIZE / RATE).astype(int)
    reach = int(np.diff(beeps).min()) // 6
    frames = beeps[:, None] + np.arange(-reach, reach + 1)
    spectra = power[:, low - 1 : high + 3].take(frames, axis=0, mode="clip").sum(axis=1)
    weights = spectra.astype(float) ** 2 + 1e-30
    return weights @ np.arange(low - 1, high + 3) / weights.sum(axis=1) * RATE / _SIZE


def _score(
    rhythm: _Rhythm,
    beeps: np.ndarray,
    depth: float,
    band: int,
    power: np.ndarray,
    levels: np.ndarray,
    total: np.ndarray,
) -> float:
    """A product, because echoes weaken one or two signs and music is weak in most of them."""
    period = int(np.diff(beeps).min())
    middles = beeps[:, None] + np.arange(-(period // 7), period // 7 + 1)
    tones, gaps = levels.take(middles, mode="clip"), middles[1:] - period // 2
    since = np.arange(len(levels)) - beeps[:, None]
    quiet = (np.abs(since - 5) > 0.6 * period + 5).all(axis=0)
    if len(beeps) > rhythm.beeps:
        quiet &= (since[0] > 0) & (since[-1] < 0)
    if not quiet.any():
        return 0
    pitches = _pitches_hz(power, band, beeps)
    swing = max(tones.mean() - levels[gaps].mean(), 0.1)
    signs = [
        _ramp(depth, *rhythm.depth_db),
        # Talk may cross the band for a seventh of the pause; an alarm clock fills more of it.
        _ramp(tones.mean() - np.sort(levels[quiet])[int(0.85 * quiet.sum())], 5, 15),
        # Beeps hold their level and pitch, where notes decay and syllables differ.
        _ramp(tones.std() / swing, *rhythm.ripple),
        _ramp(pitches.std() / pitches.mean(), 0.012, 0.002),
        # A siren is as loud at another pitch between its visits to this one.
        _ramp(total.take(middles, mode="clip").mean() - total[quiet].mean(), 1, 6),
    ]
    score = float(np.prod(signs)) ** (2 / 3)
    if len(beeps) >= rhythm.beeps + 2:
        return score
    # A lone group counts only if the window lies within its two pauses, and cannot hold a repeat.
    sides = beeps[0], len(levels) - beeps[-1]
    longest = min(29 * (beeps[1] - beeps[0]), rhythm.pauses[-1])
    most = 0.6 if min(sides) > 150 and max(sides) < longest else 0.45
    # Music holds a lone group several times an hour, but a blurred one.
    return most * score * _ramp(depth, 4, 10)


def _ramp(value: float, bad: float, good: float) -> float:
    return min(max(float(value - bad) / (good - bad), 0), 1)
