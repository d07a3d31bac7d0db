"""A violence result as HTML."""

import re
from html import escape

from core.records import clock
from core.violence.result import ViolenceResult
from gradio_app import plots

_BRANCHES = {
    "acoustic": ("How it sounds", ""),
    "voice": ("Shouting, distress", "minor"),
    "sound": ("Screams, shots, blasts", "minor"),
    "language": ("What is said", ""),
}
_PAPER = {"forest": "Spectral forest", "fusion": "Forest and words, by XGBoost"}


def render(result: ViolenceResult, path: str, spectrogram: str) -> str:
    windows = [
        plots.Stretch(
            window.start_s,
            window.end_s,
            f"{clock(window.start_s)}-{clock(window.end_s)}: {plots.percent(window.probability)}",
            window.probability,
            "alarm" if window.flagged else "",
        )
        for window in result.windows
    ]
    over_time = (
        spectrogram
        + plots.timeline(windows, result.duration_s, threshold=result.threshold)
        + plots.time_axis(result.duration_s)
        + plots.player(path)
    )
    return plots.result(
        verdict(result),
        plots.section("Spectrogram, and each window's probability", over_time),
        record=result,
        paths=[path],
    )


def verdict(result: ViolenceResult) -> str:
    paper = [plots.Bar(name, result.branches[branch], "minor") for branch, name in _PAPER.items()]
    return (
        _banner(result)
        + plots.notices(result.notices)
        + _incidents(result)
        + plots.section("Confidence", plots.bar_plot(_bars(result), threshold=result.threshold))
        + plots.section("The paper's recipe, which does not decide", plots.bar_plot(paper))
        + plots.section("Transcript", _transcript(result))
    )


def _banner(result: ViolenceResult) -> str:
    figure = plots.percent(result.probability)
    if result.violent:
        return plots.banner("alarm", "Violent", result.reason, figure)
    if not result.complete:
        return plots.banner("unsure", "Could not be cleared", result.reason)
    style = "unsure" if result.calls or result.is_doubtful else "clear"
    return plots.banner(style, "Not violent", result.reason, figure)


def _incidents(result: ViolenceResult) -> str:
    rows = [
        (f"{clock(each.start_s)}-{clock(each.end_s)}", plots.percent(each.probability), each.reason)
        for each in result.incidents
    ]
    table = plots.table(("At", "Confidence", "What"), rows)
    return plots.section("Incidents", f'<div class="incidents">{table}</div>') if rows else ""


def _bars(result: ViolenceResult) -> list[plots.Bar]:
    bars = []
    for branch, (name, style) in _BRANCHES.items():
        score = result.branches[branch]
        alarm = not style and (score or 0) >= result.threshold
        bars.append(plots.Bar(name, score, "alarm" if alarm else style, "no words to score"))
    style = "major alarm" if result.violent else "major"
    return [*bars, plots.Bar("Fused verdict", result.probability, style)]


def _transcript(result: ViolenceResult) -> str:
    if not result.transcript:
        spoke = any(window.language for window in result.windows)
        return f'<p class="quiet">{"The words were unclear." if spoke else "Nobody speaks."}</p>'
    threats = [threat for window in result.windows for threat in window.threats]
    return f'<p class="transcript">{marked(result.transcript, threats)}</p>'


def marked(text: str, parts: list[str]) -> str:
    """Highlight the parts. They are matched by their words, since windows punctuate differently."""
    patterns = [r"\W+".join(words) for part in parts if (words := re.findall(r"\w+", part))]
    if not patterns:
        return escape(text)
    either = "|".join(sorted(set(patterns), key=len, reverse=True))
    pieces = re.split(rf"(\b(?:{either})\b[.!?]*)", text, flags=re.IGNORECASE)
    return "".join(
        f"<mark>{escape(piece)}</mark>" if index % 2 else escape(piece)
        for index, piece in enumerate(pieces)
    )
