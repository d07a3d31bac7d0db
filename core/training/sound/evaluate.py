"""`hearsight evaluate streams`: emergencies in long, noisy sound, through the users' door."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich.progress import track

from core.engine import Engine
from core.errors import InputError
from core.events.event import Event
from core.media.stream import RATE, Sound
from core.media.writing import write_sound
from core.monitor.stream import MonitorStream
from core.training.clips import Clip
from core.training.progress import CONSOLE
from core.training.report import Report, table
from core.training.sound.corpus import labelled_sounds, sound_clips
from core.training.sound.mixtures import Pools
from core.training.sound.streams import ALERTS, LENGTH_S, Composed, Planted, compose
from core.training.synthesis import VOICES, spoken_clips
from core.training.texts import written_sentences

_CHUNK = RATE // 10
_LONGEST_ALERT_S = 60  # An alert that never ends points at nothing.


def evaluate(
    engine: Engine,
    data: Path,
    *,
    minutes: int = 200,
    kinds: Sequence[str] = (),
    sensitivity: str | None = None,
    live: bool = False,
    sentences: int = 1000,
) -> Report:
    if unknown := set(kinds) - set(ALERTS):
        raise InputError(
            f"There is no kind called {unknown.pop()!r}. Choose from {', '.join(ALERTS)}."
        )
    engine.monitor_options(sensitivity=sensitivity)  # Refuse a wrong one before the long work.
    if not (clips := sound_clips(data, "test")):
        raise InputError(f"{data} lists no test sound. docs/training.md describes the folder.")
    pools = Pools(labelled_sounds(engine.settings, clips + _spoken(engine, sentences)))
    count = max(1, round(minutes * 60 / LENGTH_S))
    streams = compose(pools, kinds or list(ALERTS), count, every_s=36, pause_s=8)
    hits: list[dict[str, Any]] = []
    false: list[dict[str, Any]] = []
    harmless_s = 0.0
    for stream in track(streams, "Monitoring streams", count, console=CONSOLE):
        alerts = (_live if live else _as_file)(engine, stream, sensitivity)
        emergencies = [each for each in stream.planted if each.kind != "lookalike"]
        hits += [_outcome(each, alerts) | {"bed": stream.bed} for each in emergencies]
        false += _false_alerts(stream, emergencies, alerts)
        harmless_s += len(stream.samples) / RATE - sum(
            each.end_s - each.start_s + 3 for each in emergencies
        )
    return _report(pd.DataFrame(hits), false, harmless_s / 3600)


def _spoken(engine: Engine, count: int) -> list[Clip]:
    """In wording and voices that training never saw."""
    written = written_sentences("test").sample(frac=1, random_state=0)[:count]
    return spoken_clips(written, VOICES["test"], engine.settings.home / "cache" / "speech")


def _as_file(
    engine: Engine, stream: Composed, sensitivity: str | None
) -> list[tuple[Event, float]]:
    """Each alert, and how far into the sound its evidence sufficed."""
    with tempfile.TemporaryDirectory() as folder:
        write_sound(
            path := Path(folder) / "stream.wav", stream.samples, container="wav", codec="pcm_s16le"
        )
        events = engine.monitor(path, sensitivity=sensitivity).events
    return [(event, event.alert_s) for event in events if event.is_alert]


def _live(engine: Engine, stream: Composed, sensitivity: str | None) -> list[tuple[Event, float]]:
    """Each alert, and how much sound had arrived when it was raised."""
    monitor = MonitorStream(engine.runtime, engine.monitor_options(sensitivity=sensitivity))
    alerts: dict[int, tuple[Event, float]] = {}

    def note(events: Sequence[Event]) -> None:
        for event in (event for event in events if event.is_alert):
            alerts[event.number] = event, alerts.get(event.number, (0, monitor.log.duration_s))[1]

    for first in range(0, len(stream.samples), _CHUNK):
        monitor.feed(Sound(first / RATE, stream.samples[first : first + _CHUNK]))
        note(monitor.events)
    note(monitor.finish().events)
    return list(alerts.values())


def _outcome(planted: Planted, alerts: Sequence[tuple[Event, float]]) -> dict[str, Any]:
    raised_s = [
        time_s
        for event, time_s in alerts
        if event.label in planted.right
        and planted.is_near(event.start_s, event.end_s)
        and event.end_s - event.start_s < _LONGEST_ALERT_S
    ]
    delay_s = max(0, min(raised_s) - planted.start_s) if raised_s else None
    return {"kind": planted.kind, "level": planted.above_db, "delay_s": delay_s}


def _false_alerts(
    stream: Composed, emergencies: Sequence[Planted], alerts: Sequence[tuple[Event, float]]
) -> Iterator[dict[str, Any]]:
    for event, _ in alerts:
        if not any(each.is_near(event.start_s, event.end_s) for each in emergencies):
            near = [
                each.label for each in stream.planted if each.is_near(event.peak_s, event.peak_s)
            ]
            yield {"label": event.label, "on": next(iter(near), stream.bed), "reason": event.reason}


def _report(hits: pd.DataFrame, false: list[dict[str, Any]], hours: float) -> Report:
    if hits.empty:
        raise InputError("The test split holds none of those kinds of emergency.")
    hits = hits.assign(delay_s=hits.delay_s.astype(float), caught=hits.delay_s.notna())

    def row(own: pd.DataFrame, labels: Sequence[str] | None = None) -> dict[str, float]:
        wrong = [each for each in false if labels is None or each["label"] in labels]
        return {
            "planted": len(own),
            "recall": own.caught.mean(),
            "false alerts an hour": len(wrong) / hours,
            "median delay, s": own.delay_s.median(),
        }

    kinds = {str(kind): row(own, ALERTS[str(kind)]) for kind, own in hits.groupby("kind")}
    mean = {"recall": hits.groupby("kind").caught.mean().mean()}
    report = {
        "Emergencies, and the false alerts under their labels": table(
            kinds | {"all": row(hits) | mean}
        ),
        "Recall by decibels above the bed": hits.pivot_table("caught", "kind", "level"),
        "Recall by bed": hits.pivot_table("caught", "kind", "bed"),
    }
    return report | (
        {f"False alerts in {hours:.1f} harmless hours": pd.DataFrame(false)} if false else {}
    )
