"""A live analysis as HTML."""

from html import escape
from typing import Any

import numpy as np

from core.features.overview import mel_overview
from core.live.analyses import RECENT_S, LiveScene, LiveViolence
from core.live.session import Load
from core.media.sound import RATE
from core.records import clock, in_words
from gradio_app import monitor_view, plots, scene_view, violence_view

_WAITING = plots.banner("plain", "Starting", "The first answer takes a few seconds.")
_TREND_S = 60


def render(analysis: Any, load: Load) -> str:
    if isinstance(analysis, LiveViolence):
        body = violence_view.verdict(analysis.result) if analysis.result else _WAITING
    elif isinstance(analysis, LiveScene):
        body = scene_view.verdict(analysis.result) if analysis.result else _WAITING
    else:
        body = _monitor(analysis)
    return f'<div class="result">{body}{_sound(analysis.recent)}{_load(load)}</div>'


def _monitor(analysis: Any) -> str:
    if not (timeline := analysis.timeline):
        return _WAITING
    events, latest = analysis.events, timeline[-1]
    banner = plots.banner("clear", "No alert", "Nothing calls for one right now.")
    if alerts := [event for event in events if event.is_alert and event.ongoing]:
        style = monitor_view.STYLES[alerts[-1].severity]
        banner = plots.banner(style, in_words(alerts[-1].label).capitalize(), alerts[-1].reason)
    start_s = max(0, latest.time_s - _TREND_S)
    rows = [(clock(e.start_s), e.severity, in_words(e.label)) for e in reversed(events[-5:])]
    columns = [
        plots.section("Latest events", plots.table(("At", "Severity", "Event"), rows))
    ] * bool(rows)
    if latest.heard:
        bars = [
            plots.Bar(in_words(tag), score) for tag, score in latest.heard.tags.items() if score
        ]
        top = plots.bar_plot(bars, threshold=0.5) if bars else '<p class="quiet">Silence.</p>'
        columns.insert(0, plots.section("Top sounds", top))
    said = f'<p class="transcript">{escape(analysis.transcript)}</p>'
    return (
        banner
        + plots.section(
            "Anomaly score, last minute", monitor_view.trend(timeline, events, start_s, _TREND_S)
        )
        + f'<div class="columns">{"".join(columns)}</div>'
        + plots.section("Transcript", said) * bool(analysis.transcript)
        + "".join(f'<p class="quiet">{escape(notice)}</p>' for notice in analysis.notices)
    )


def _sound(recent: np.ndarray) -> str:
    if not len(recent):
        return ""
    samples = np.pad(recent, (RECENT_S * RATE - len(recent), 0))
    spectrogram = plots.spectrogram(mel_overview([samples], columns=300))
    return plots.section(f"The last {RECENT_S} seconds", plots.waveform(samples) + spectrogram)


def _load(load: Load) -> str:
    picture = (
        f"Picture: {load.frames_per_s:.0f} frames a second, {load.picture_delay_s:.1f} s behind, "
        f"{load.dropped_frames} stale frames dropped."
    )
    sound = f"Sound: {clock(load.heard_s)} heard, {load.sound_delay_s:.1f} s waiting, none dropped."
    parts = [picture] * bool(load.frames_per_s or load.dropped_frames) + [sound] * bool(
        load.received_s
    )
    return f'<p class="quiet load">{" ".join(parts)}</p>'
