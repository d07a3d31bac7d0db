"""A live analysis as HTML."""

from html import escape
from typing import Any

from core.engine import LiveSession, Load
from core.records import clock, in_words
from gradio_app import monitor_view, plots, scene_view, violence_view

_WAITING = plots.banner("plain", "Starting", "The first answer takes a few seconds.")
_TREND_S = 60


def render(analysis: str, session: LiveSession, load: Load) -> str:
    if analysis == "monitor":
        body = _monitor(session.stream)
    elif (result := session.stream.result()) is None:
        body = _WAITING
    else:
        body = (violence_view if analysis == "violence" else scene_view).verdict(result)
    return f'<div class="result">{body}{_sound(session)}{_load(load)}</div>'


def _monitor(stream: Any) -> str:
    if not (timeline := stream.timeline.between()):
        return _WAITING
    events, latest, doubts = stream.events, timeline[-1], stream.doubts
    if alerts := [event for event in events if event.is_alert and event.ongoing]:
        style = monitor_view.STYLES[alerts[-1].severity]
        banner = plots.banner(style, in_words(alerts[-1].label).capitalize(), alerts[-1].reason)
    elif doubts:
        banner = plots.banner("unsure", "Not fully watched", " ".join(doubts))
    else:
        banner = plots.banner("clear", "No alert", "Nothing calls for one right now.")
    columns = []
    if latest.heard:
        bars = [
            plots.Bar(in_words(tag), score) for tag, score in latest.heard.tags.items() if score
        ]
        top = plots.bar_plot(bars, threshold=0.5) if bars else '<p class="quiet">Silence.</p>'
        columns.append(plots.section("Top sounds", top))
    if rows := [(clock(e.start_s), e.severity, in_words(e.label)) for e in reversed(events[-5:])]:
        columns.append(
            plots.section("Latest events", plots.table(("At", "Severity", "Event"), rows))
        )
    trend = monitor_view.trend(timeline, events, max(0, latest.time_s - _TREND_S), _TREND_S)
    parts = [banner, plots.section("Anomaly score, last minute", trend)]
    parts.append(f'<div class="columns">{"".join(columns)}</div>')
    if (said := stream.transcripts.latest) and said.transcript:
        words = f'<p class="transcript">{escape(said.transcript)}</p>'
        parts.append(plots.section("Transcript", words))
    parts += [
        f'<p class="quiet">{escape(text)}</p>' for text in stream.notices if text not in doubts
    ]
    return "".join(parts)


def _sound(session: LiveSession) -> str:
    if (recent := session.recent_sound()) is None:
        return ""
    samples, levels = recent
    return plots.section("The last 6 seconds", plots.waveform(samples) + plots.spectrogram(levels))


def _load(load: Load) -> str:
    parts = []
    if load.frames_per_s or load.dropped_frames:
        parts.append(
            f"Picture: {load.frames_per_s:.0f} frames a second, {load.picture_delay_s:.1f} s "
            f"behind, {load.dropped_frames} stale frames dropped."
        )
    if load.received_s:
        waiting = f"{load.sound_delay_s:.1f} s waiting"
        parts.append(f"Sound: {clock(load.heard_s)} heard, {waiting}, none dropped.")
    return f'<p class="quiet load">{" ".join(parts)}</p>'
