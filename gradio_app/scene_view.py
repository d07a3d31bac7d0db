"""A scene result as HTML."""

from core.records import clock, in_words
from core.scene.result import Probabilities, SceneResult
from gradio_app import plots

_SHOWN = 4


def render(result: SceneResult, paths: list[str], sound: str | None, spectrogram: str) -> str:
    """`sound` is the file that has a sound track, if any."""
    frames = "".join(
        f"<figure>{plots.picture(frame.pixels, 'A frame that was used')}"
        f"<figcaption>{clock(frame.time_s) if len(result.frames) > 1 else ''}</figcaption></figure>"
        for frame in result.frames
    )
    return plots.result(
        verdict(result),
        frames and plots.section("Frames used", f'<div class="frames">{frames}</div>'),
        _over_time(result, sound, spectrogram),
        record=result,
        paths=paths,
    )


def verdict(result: SceneResult) -> str:
    if result.label:
        figure = plots.percent(result.probabilities[result.label])
        name = in_words(result.label)
        banner = plots.banner("clear", name[0].upper() + name[1:], result.reason, figure)
    else:
        banner = plots.banner("unsure", "Not sure", result.reason)
    columns = (
        _column("Picture", result.branches["image"], "No usable picture.")
        + _column("Sound", result.branches["audio"], "No usable sound.")
        + _column("Fused", result.probabilities, "")
    )
    notices = plots.notices(filter(None, [result.disagreement, *result.notices]))
    return f'{banner}{notices}<div class="columns">{columns}</div>'


def _column(title: str, probabilities: Probabilities | None, missing: str) -> str:
    if probabilities is None:
        return plots.section(title, f'<p class="quiet">{missing}</p>')
    top = list(probabilities.items())[:_SHOWN]
    return plots.section(title, plots.bar_plot(plots.Bar(in_words(name), p) for name, p in top))


def _over_time(result: SceneResult, sound: str | None, spectrogram: str) -> str:
    if not (duration_s := result.timeline[-1].end_s):
        return ""
    stretches = []
    for part in result.timeline:
        name = in_words(part.label or "not sure")
        title = f"{clock(part.start_s)} to {clock(part.end_s)}: {name}"
        style = "named" if part.label else "named unsure"
        stretches.append(plots.Stretch(part.start_s, part.end_s, title, style=style, text=name))
    body = spectrogram + plots.timeline(stretches, duration_s) + plots.time_axis(duration_s)
    if sound:
        return plots.section("Spectrogram, and the scene over time", body + plots.player(sound))
    return plots.section("The scene over time", body)
