"""A monitor result as HTML."""

from collections import Counter, defaultdict
from html import escape
from statistics import fmean

from core.monitor.result import TICK_S, MonitorResult
from core.records import clock
from core.scene.classifier import in_words
from gradio_app import plots

_COLUMNS = 240  # Of the plot of sounds over time.


def render(result: MonitorResult, path: str, media: str, spectra: str) -> str:
    """`media` is the annotated copy or a player, and `spectra` the plots of the sound, as HTML."""
    heard = any(moment.heard for moment in result.timeline)
    seen = any(moment.seen for moment in result.timeline)
    transcript = f'<p class="transcript">{escape(result.transcript)}</p>'
    return plots.result(
        plots.banner("plain", _headline(result, seen, heard), _detail(result, heard)),
        media,
        plots.notices(result.notices),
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


def _headline(result: MonitorResult, seen: bool, heard: bool) -> str:
    parts = [_count(len(result.tracks), "object")] * seen + [
        _count(len(result.sounds), "sound")
    ] * heard
    return ", ".join(parts)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _detail(result: MonitorResult, heard: bool) -> str:
    kinds = [label for label, _ in Counter(track.label for track in result.tracks).most_common(4)]
    sounds = ", ".join(map(in_words, list(result.sounds)[:4])) or "nothing"
    return f"Saw {', '.join(kinds)}. " * bool(kinds) + f"Heard {sounds}." * heard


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
