"""Live mode and `hearsight watch` at the real pace, with a busy camera and the labelled data."""

import argparse
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import sleep

import numpy as np
from harmless import assemble, harmless_clips
from inputs import DATA, Inputs, add_sources
from serving import running_app
from visitor import Visitor

from core import Engine
from core.cameras.sources import Source
from core.events.event import Event
from core.media.sound import read_sound
from core.media.stream import RATE, Sound
from core.monitor.stream import MonitorStream
from core.settings import Settings
from core.training.clips import listed_clips
from core.training.synthesis import VOICES, spoken_clips
from core.training.texts import written_sentences

_APART_S = 21  # More than a window and an event's gap, so that each trial is an event of its own.


def view(visitor: Visitor, start_s: float, end_s: float) -> str:
    delays = [delay for at_s, delay in visitor.delays if start_s <= at_s < end_s]
    waiting = max(load["sound_delay_s"] for at_s, load in visitor.loads if start_s <= at_s < end_s)
    return (
        f"{len(delays) / (end_s - start_s):.1f} annotated frames a second, "
        f"{np.median(delays):.2f} s behind (99% within {np.quantile(delays, 0.99):.2f} s); "
        f"at most {waiting:.1f} s of sound waiting"
    )


def delay(inputs: Inputs, trials: int) -> None:
    """One visitor in a quiet room. A sound counts from its start, and a threat from its end."""
    clips = [
        c for name in ("effects", "sounds") for c in listed_clips(inputs.sources.data, name, "test")
    ]
    threats = written_sentences("test").query("kind == 'threat'").sample(trials, random_state=0)
    chosen = spoken_clips(threats, VOICES["test"], Engine().settings.home / "cache" / "speech")
    for label in ("scream", "gunshot", "explosion"):
        own = [clip for clip in clips if clip.label == label]
        chosen += own[:: len(own) // trials][:trials]
    sound = np.random.default_rng(0).normal(0, 0.001, (len(chosen) * _APART_S) * RATE)
    marks_s = []
    for index, clip in enumerate(chosen):
        samples, first = read_sound(clip.path)[: 7 * RATE], (index * _APART_S + 8) * RATE
        samples *= 0.6 / np.abs(samples).max()
        sound[first : first + len(samples)] += samples
        loud = np.flatnonzero(np.abs(samples) > 0.1)
        marks_s.append((first + loud[-1 if clip.label == "threat" else 0]) / RATE)
    with running_app() as app:
        (visitor := Visitor(app.address, inputs.frames("busy"), sound)).start()
        visitor.join()
    print(view(visitor, 5, len(sound) / RATE))
    for index, (clip, mark_s) in enumerate(zip(chosen, marks_s, strict=True)):
        alerts = [at_s for at_s, _ in visitor.alerts if (at_s - 8) // _APART_S == index]
        print(
            f"{clip.label}: "
            + (f"alert after {alerts[0] - mark_s:.2f} s" if alerts else "no alert")
        )


def long_run(inputs: Inputs, minutes: float) -> None:
    """Two visitors at once, each with half of the harmless sound."""
    length_s = minutes * 60
    sound, _ = assemble(harmless_clips(inputs.sources.data, "test"), 2 * length_s)
    with running_app() as app:
        visitors = [
            Visitor(app.address, inputs.frames("busy"), half) for half in np.split(sound, 2)
        ]
        for visitor in visitors:
            visitor.start()
        memory = []
        while any(visitor.is_alive() for visitor in visitors):
            sleep(length_s / 60)
            memory.append(round(app.megabytes))
    print("Memory after each tenth of the run, in MB:", memory[5:60:6])
    for number, visitor in enumerate(visitors):
        heard_s = visitor.loads[-1][1]["heard_s"]
        print(f"Visitor {number + 1}: {heard_s:.1f} s of {length_s:.1f} s heard")
        print("  first fifth:", view(visitor, 10, length_s / 5))
        print("  last fifth:", view(visitor, length_s * 4 / 5, length_s))


def alarms(inputs: Inputs, minutes: int) -> None:
    """The same harmless sound through the live monitor, as an idle machine would cut it up."""
    sound, starts = assemble(harmless_clips(inputs.sources.data, "test"), minutes * 60)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        found = list(pool.map(_alerts_in, np.split(sound, 2)))
    for half, events in enumerate(found):
        for event in events:
            at_s = half * minutes * 30 + event.alert_s
            near = [clip.label for start_s, clip in starts if start_s < at_s][-2:]
            print(f"At {at_s:.0f} s, after {' and '.join(near)}: {event.reason}")
    print(f"{sum(map(len, found))} false alerts in {minutes} minutes")


def _alerts_in(sound: np.ndarray) -> list[Event]:
    engine, events = Engine(Settings(threads=1)), {}
    stream = MonitorStream(engine.runtime, engine.monitor_options())
    for first in range(0, len(sound), RATE // 10):
        stream.feed(Sound(first / RATE, sound[first : first + RATE // 10]))
        if not first % RATE:  # A live stream lists only its latest events.
            events |= {each.number: each for each in stream.events if each.is_alert}
    return list(events.values())


def cameras(inputs: Inputs, count: int) -> None:
    """Each is a busy 640 x 480 H.264 video with sound, decoded here at its real pace."""
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(Settings(notify=())).storing_in(Path(folder))
        sources = [Source(str(inputs.video("busy", "480p", 300)))] * count
        watcher = engine.watch(sources, lambda *_: None, None)
        (running := threading.Thread(target=watcher.run)).start()
        sleep(10)
        loads = [
            [each.load for each in watcher.sessions.values()] for _ in range(60) if not sleep(1)
        ]
        watcher.stop.set()
        running.join()
    for own in zip(*loads, strict=True):
        print(
            f"{np.mean([load.frames_per_s for load in own]):.1f} frames a second, at most "
            f"{max(load.picture_delay_s for load in own):.1f} s behind; at most "
            f"{max(load.sound_delay_s for load in own):.1f} s of sound waiting; "
            f"{own[-1].heard_s:.0f} s of {own[-1].received_s:.0f} s heard"
        )


def main() -> None:
    parts = {
        "delay": (delay, 3),
        "long": (long_run, 30),
        "cameras": (cameras, 4),
        "alarms": (alarms, 60),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument(
        "amount", type=int, nargs="?", help="trials of each kind, minutes or cameras"
    )
    parser.add_argument("--data", type=Path, default=DATA)
    add_sources(parser)
    arguments = parser.parse_args()
    measure, usual = parts[arguments.part]
    measure(Inputs(arguments), arguments.amount or usual)


if __name__ == "__main__":
    main()
