"""Warm speed against a baseline script, as ratios within one run.

    python benchmarks/speed.py violence talk.wav --baseline path/to/baseline.py

The baseline is called as `baseline.py TASK peer FILE...` and prints `{"seconds": [...]}`.
Without one, the ratio is to real time.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

from core import Engine

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", choices=["violence", "scene", "monitor"])
parser.add_argument("files", nargs="+", type=Path)
parser.add_argument("--baseline", type=Path)
parser.add_argument("--repeats", type=int, default=5)
arguments = parser.parse_args()

engine = Engine()
analyse = {
    "violence": engine.check_violence,
    "scene": engine.classify_scene,
    "monitor": engine.monitor,
}[arguments.task]


def our_seconds(file: Path) -> tuple[float, float]:
    """The median time, and the length of the recording."""
    positions = [0.0]
    analyse(file, progress=lambda done_s, _: positions.append(done_s))
    times = []
    for _ in range(arguments.repeats):
        start = perf_counter()
        analyse(file)
        times.append(perf_counter() - start)
    return median(times), max(positions)


def peer_seconds() -> list[float]:
    files = arguments.files * arguments.repeats
    command = [sys.executable, arguments.baseline, arguments.task, "peer", *files]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    times = json.loads(output.splitlines()[-1])["seconds"]
    return [median(times[index :: len(arguments.files)]) for index in range(len(arguments.files))]


peers = peer_seconds() if arguments.baseline else [None] * len(arguments.files)
for file, peer in zip(arguments.files, peers, strict=True):
    ours, length_s = our_seconds(file)
    line = f"{file.name}: {length_s:.1f} s in {ours:.3f} s, {length_s / ours:.1f} x real time"
    print(line + (f", {peer / ours:.2f} x the peer ({peer:.3f} s)" if peer else ""))
