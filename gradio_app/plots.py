"""Plots as HTML: they draw at once, follow the theme and fit a phone. All text is escaped here."""

import base64
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from core.records import Record, clock

_HEAT = np.array([(8, 10, 28), (50, 22, 105), (160, 45, 115), (245, 120, 70), (252, 245, 180)])


@dataclass(frozen=True)
class Bar:
    name: str
    value: float | None
    style: str = ""  # CSS classes.
    missing: str = ""  # Shown in place of a value of None.


@dataclass(frozen=True)
class Stretch:
    start_s: float
    end_s: float
    title: str
    height: float = 1.0
    style: str = ""
    text: str = ""


def percent(probability: float) -> str:
    """Never 0% or 100%, which no model can promise."""
    if probability < 0.005:
        return "<1%"
    return ">99%" if probability >= 0.995 else f"{probability:.0%}"


def section(title: str, body: str) -> str:
    return f"<section><h3>{escape(title)}</h3>{body}</section>"


def banner(style: str, headline: str, detail: str, figure: str = "") -> str:
    return (
        f'<div class="verdict {style}" role="status"><div><h2>{escape(headline)}</h2>'
        f"<p>{escape(detail)}</p></div><strong>{escape(figure)}</strong></div>"
    )


def chip(severity: str) -> str:
    return f'<span class="chip {escape(severity)}">{escape(severity)}</span>'


def notices(texts: Iterable[str]) -> str:
    return "".join(f'<p class="notice">{escape(text)}</p>' for text in texts)


def bar_plot(bars: Iterable[Bar], *, threshold: float | None = None) -> str:
    line = "" if threshold is None else f'<b style="left:{threshold:.1%}"></b>'
    rows = []
    for bar in bars:
        if bar.value is None:
            track, figure = f"<em>{escape(bar.missing)}</em>", ""
        else:
            track, figure = f'<i style="width:{bar.value:.1%}"></i>{line}', percent(bar.value)
        rows.append(
            f'<div class="bar {bar.style}"><span>{escape(bar.name)}</span>'
            f'<div class="track">{track}</div><span>{escape(figure)}</span></div>'
        )
    return f'<div class="bars">{"".join(rows)}</div>'


def table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    return f"<table>{row('th', headings)}{''.join(row('td', cells) for cells in rows)}</table>"


def picture(pixels: np.ndarray, description: str, style: str = "") -> str:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "JPEG", quality=82)
    source = _data_url("image/jpeg", encoded.getvalue())
    return f'<img class="{style}" src="{source}" alt="{escape(description)}">'


def spectrogram(
    levels: np.ndarray, description: str = "Mel spectrogram", *, lowest: str = "0"
) -> str:
    """`levels` is (time, frequency)."""
    scaled = (levels - levels.min()) / (np.ptp(levels) or 1) * (len(_HEAT) - 1)
    channels = [np.interp(scaled.T[::-1], range(len(_HEAT)), ramp) for ramp in _HEAT.T]
    image = picture(np.stack(channels, axis=-1).astype(np.uint8), description)
    return f'<div class="spectrogram">{image}<span>8 kHz</span><span>{lowest}</span></div>'


def timeline(
    stretches: Iterable[Stretch], duration_s: float, *, threshold: float | None = None
) -> str:
    marks = "".join(
        f'<button class="{s.style}" data-seek="{s.start_s:.2f}" title="{escape(s.title)}" '
        f'style="left:{s.start_s / duration_s:.3%};width:{(s.end_s - s.start_s) / duration_s:.3%};'
        f'height:{s.height:.1%}">{escape(s.text)}</button>'
        for s in stretches
    )
    line = "" if threshold is None else f'<b style="bottom:{threshold:.1%}"></b>'
    return f'<div class="timeline">{marks}{line}</div>'


def curve(xs: np.ndarray, ys: np.ndarray, style: str, description: str) -> str:
    """A filled outline through points from 0 to 1, with 0 at the bottom."""
    points = " ".join(f"{x * 1000:.0f},{(1 - y) * 100:.0f}" for x, y in zip(xs, ys, strict=True))
    return (
        f'<svg class="{style}" viewBox="0 0 1000 100" preserveAspectRatio="none" role="img" '
        f'aria-label="{escape(description)}"><polygon points="{points}"/></svg>'
    )


def waveform(samples: np.ndarray, columns: int = 240) -> str:
    peaks = np.abs(samples[: len(samples) // columns * columns]).reshape(columns, -1).max(axis=1)
    heights, xs = peaks / max(peaks.max(), 0.05) / 2, np.linspace(0, 1, columns)
    return curve(np.r_[xs, xs[::-1]], 0.5 + np.r_[heights, -heights[::-1]], "waveform", "Waveform")


def time_axis(duration_s: float) -> str:
    ticks = (
        clock(time) if duration_s >= 20 else f"{time:.1f} s"
        for time in np.linspace(0, duration_s, 5)
    )
    return f'<div class="axis">{"".join(f"<span>{tick}</span>" for tick in ticks)}</div>'


def player(path: str, tag: str = "audio") -> str:
    """Shows a file in Gradio's cache as `audio`, `video` or `img`."""
    source = f'class="media" src="gradio_api/file={quote(path)}"'
    if tag == "img":
        return f'<img {source} alt="The annotated picture">'
    return f'<{tag} controls playsinline preload="metadata" {source}></{tag}>'


def result(*parts: str, record: Record, paths: list[str]) -> str:
    """The parts, over a link to the JSON. That is held in the page, not on the server."""
    names = [Path(path).name for path in paths]
    content = json.dumps({"file": names[0], **record.to_dict()}).encode()
    return (
        f'<div class="result">{"".join(parts)}<footer><span>{escape(", ".join(names))}</span>'
        f'<a class="download" download="{escape(Path(names[0]).stem)}.json" '
        f'href="{_data_url("application/json", content)}">Download JSON</a></footer></div>'
    )


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
