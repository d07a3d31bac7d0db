"""A monitor result as HTML."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from html import escape
from statistics import fmean

import numpy as np

from core.events.event import Cause, Event
from core.monitor.result import TICK_S, Moment, MonitorResult
from core.records import clock, in_words
from gradio_app import plots

STYLES = {
    "critical": "alarm",
    "warning": "unsure",
    "incomplete": "unsure",
    "clear": "clear",
    "info": "plain",
}
_COLUMNS = 240  # Of the plots over time.
_LISTED = 100
_SCORE = (
    '<p class="quiet">Over the line is unusual. That alone is no alert: it must be a known hazard, '
    "or differ for a while from a learned profile.</p>"
)


def render(result: MonitorResult, path: str, media: str, spectra: str) -> str:
    """`media` is the annotated copy or a player, and `spectra` the plots of the sound, as HTML."""
    heard = any(moment.heard for moment in result.timeline)
    seen = any(moment.seen for moment in result.timeline)
    transcript = f'<p class="transcript">{escape(result.transcript)}</p>'
    duration_s = result.duration_s
    over_time = duration_s and trend(result.timeline, result.events, 0, duration_s)
    peak = max(result.timeline, key=lambda moment: moment.score)
    return plots.result(
        plots.banner(STYLES[result.verdict], _headline(result), result.reason),
        media,
        plots.section("Anomaly score", over_time + plots.time_axis(duration_s) + _SCORE)
        if over_time
        else "",
        plots.section("Events", _events(result.events)) if result.events else "",
        plots.notices(result.notices),
        '<div class="columns wide">',
        plots.section(
            f"Methods at the peak, {clock(peak.time_s)}" if duration_s else "Methods",
            _scored(peak.methods),
        ),
        plots.section("Hazards, at their highest", _hazards(result.timeline)) if seen else "",
        "</div>",
        plots.section("The top five sounds over time", _sounds(result)) if heard else "",
        spectra,
        plots.section("Transcript", transcript) if result.transcript else "",
        '<div class="columns">',
        plots.section("Objects", _objects(result)) if seen else "",
        plots.section("Time per stage", _stages(result)),
        "</div>",
        record=result,
        paths=[path],
    )


def _headline(result: MonitorResult) -> str:
    labels = dict.fromkeys(in_words(event.label) for event in result.events if event.is_alert)
    calm = "No alert" if result.verdict == "clear" else "Could not be cleared"
    return ", ".join(labels).capitalize() or calm


def trend(
    moments: Sequence[Moment], events: Sequence[Event], start_s: float, length_s: float
) -> str:
    """The score as a curve, over a mark for each event."""
    places = (np.array([moment.time_s for moment in moments]) - start_s) / length_s
    columns, firsts = np.unique((places.clip(0, 1) * _COLUMNS).astype(int), return_index=True)
    peaks = np.maximum.reduceat([moment.score for moment in moments], firsts)
    xs, end = columns / _COLUMNS, min(1, places[-1] + TICK_S / length_s)
    curve = plots.curve(
        np.r_[xs[0], xs, end, end], np.r_[0, peaks, peaks[-1], 0], "", "Anomaly score"
    )
    marks = [
        plots.Stretch(
            max(0, event.start_s - start_s),
            min(event.end_s - start_s, length_s),
            f"{in_words(event.label)} at {clock(event.start_s)}",
            1 if event.is_alert else 0.25,
            f"named {event.severity}",
            in_words(event.label) if event.is_alert else "",
        )
        for event in sorted(events, key=lambda event: event.start_s - event.end_s)
        if event.end_s > start_s
    ]
    return f'<div class="trend"><div>{curve}<b></b></div>{plots.timeline(marks, length_s)}</div>'


def _events(events: Sequence[Event]) -> str:
    """Alerts first, with the first one open."""
    ranked = sorted(events, key=lambda event: not event.is_alert)
    rows = [
        f'<details class="event"{" open" if event.is_alert and not index else ""}><summary>'
        f"{plots.chip(event.severity)}<b>{escape(in_words(event.label))}</b>"
        f'<button data-seek="{event.start_s:.2f}">{clock(event.start_s)}\u2013{clock(event.end_s)}'
        f"</button><span>{escape(event.reason)}</span>{escape(plots.percent(event.score))}</summary>"
        f"{explanation(event.shares, event.cause)}</details>"
        for index, event in enumerate(ranked[:_LISTED])
    ]
    more = f'<p class="quiet">{len(ranked) - _LISTED} more are in the event log.</p>'
    return "".join(rows) + (more if len(ranked) > _LISTED else "")


def explanation(shares: dict[str, float], cause: Cause | None) -> str:
    parts = {
        "Each method's share": {name: share for name, share in shares.items() if share >= 0.01}
    }
    if cause:
        parts["The sound proposes"] = cause.proposed
        parts["The picture settles it"] = cause.weighed if cause.weighed != cause.proposed else {}
    columns = [
        plots.section(title, plots.bar_plot(plots.Bar(in_words(k), v) for k, v in values.items()))
        for title, values in parts.items()
        if values
    ]
    return f'<div class="columns">{"".join(columns)}</div>'


def _scored(scores: dict[str, float | None]) -> str:
    bars = [
        plots.Bar(in_words(name), score, "alarm" if (score or 0) >= 0.5 else "", "cannot tell")
        for name, score in scores.items()
    ]
    return plots.bar_plot(bars, threshold=0.5)


def _hazards(moments: Sequence[Moment]) -> str:
    every = [moment.seen.hazards for moment in moments if moment.seen]
    return _scored({name: max(scores[name] for scores in every) for name in every[0]})


def _sounds(result: MonitorResult) -> str:
    """A row per sound, with a bar per moment. Bars under the threshold are grey."""
    width_s = max(TICK_S, result.duration_s / _COLUMNS)
    rows: dict[str, dict[int, float]] = defaultdict(dict)
    for moment in result.timeline:
        column = int(moment.time_s / width_s + 1e-3)
        for tag, probability in (moment.heard.tags if moment.heard else {}).items():
            rows[tag][column] = max(probability, rows[tag].get(column, 0))
    html = ""
    for tag in sorted(rows, key=lambda tag: -max(rows[tag].values()))[:5]:
        if (peak := max(rows[tag].values())) == 0:
            continue
        stretches = [
            plots.Stretch(
                column * width_s,
                min((column + 1) * width_s, result.duration_s),
                f"{in_words(tag)} at {clock(column * width_s)}: {plots.percent(probability)}",
                probability,
                "" if probability >= 0.5 else "unsure",
            )
            for column, probability in rows[tag].items()
        ]
        lane = plots.timeline(stretches, result.duration_s)
        name = escape(f"{in_words(tag)} {plots.percent(peak)}")
        html += f'<div class="lane">{lane}<span>{name}</span></div>'
    return html + plots.time_axis(result.duration_s) if html else '<p class="quiet">Nothing.</p>'


def _objects(result: MonitorResult) -> str:
    rows = [
        (label, count, plots.percent(fmean([t.score for t in result.tracks if t.label == label])))
        for label, count in Counter(track.label for track in result.tracks).most_common()
    ]
    return (
        plots.table(("Kind", "Count", "Mean confidence"), rows)
        if rows
        else '<p class="quiet">None.</p>'
    )


def _stages(result: MonitorResult) -> str:
    ranked = sorted(result.seconds.items(), key=lambda pair: -pair[1])
    return plots.table(
        ("Stage", "Seconds"), [(stage, f"{seconds:.2f}") for stage, seconds in ranked]
    )
