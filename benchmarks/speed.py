"""Every analysis through Python, the command line and the browser, as ratios within one run.

The baseline is called as `baseline.py TASK {peer,stock} FILE...` and prints `{"seconds": [...]}`.
Without one, the only ratios are those to real time.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from inputs import EXAMPLES, ROOT, SIZES, Inputs, add_sources, seconds_of
from playwright.sync_api import sync_playwright
from serving import COMMAND, running_app, scratch_home

from core import Engine

# Resolves with the seconds from choosing a file to the painted result.
_STOPWATCH = """(task) => { window.timed = new Promise((resolve) => {
  let started;
  document.addEventListener("change", () => { started ??= performance.now(); }, true);
  const pane = document.getElementById(`${task}-result`);
  const look = () => started && pane.querySelector("footer")
    ? resolve((performance.now() - started) / 1000) : requestAnimationFrame(look);
  look();
}); }"""


@dataclass(frozen=True)
class Case:
    task: str
    name: str
    path: Path
    rival: str | None = "peer"
    preset: str | None = None
    everywhere: bool = False  # Also through the command line and the browser.

    @property
    def length_s(self) -> float:
        return 0 if self.name == "photo" else seconds_of(self.path)

    @property
    def repeats(self) -> int:
        if self.task == "monitor":
            return 3 if self.name in ("photo", "busy 480p, 10 s", "busy 480p, 30 s") else 1
        return 5 if self.length_s <= 60 and "4K" not in self.name else 1


def cases(inputs: Inputs, *, large: bool) -> list[Case]:
    photo, video = inputs.sources.photo, inputs.video
    found = [
        Case("violence", "2 s of speech", inputs.sound(2), everywhere=True),
        Case("violence", "10 s of speech", inputs.sound(10), everywhere=True),
        Case(
            "violence", "6 min, half speech", inputs.sound(360, half=True), None, everywhere=large
        ),
        Case("scene", "photo", photo, None, everywhere=True),
        Case("monitor", "photo", photo, None, everywhere=True),
        Case("monitor", "busy 480p, 10 s", video("busy", "480p", 10), None, everywhere=True),
        Case("monitor", "advanced, busy 480p, 2 s", video("busy", "480p", 2), "stock", "advanced"),
    ]
    if large:
        found.append(Case("violence", "1 hour, half speech", inputs.sound(3600, half=True), None))
        found.append(Case("monitor", "busy 480p, 300 s", video("busy", "480p", 300), None))
    for size in SIZES if large else ["480p"]:
        seconds = 30 if size == "480p" else 10
        for task, kind in (("scene", "busy"), ("monitor", "busy"), ("monitor", "quiet")):
            name, path = f"{kind} {size}, {seconds} s", video(kind, size, seconds)
            found.append(
                Case(
                    task,
                    name,
                    path,
                    everywhere=(size, kind) == ("4K", "busy") or (size, task) == ("480p", "scene"),
                )
            )
    return sorted(
        found, key=lambda case: (("violence", "scene", "monitor").index(case.task), str(case.rival))
    )


def timed(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def in_python(engine: Engine, alike: list[Case]) -> dict[Case, float]:
    calls: dict[str, Any] = {"violence": engine.check_violence, "scene": engine.classify_scene}
    analyse = calls.get(alike[0].task) or partial(engine.monitor, preset=alike[0].preset)
    analyse(EXAMPLES / "table.mp4")
    seconds = {}
    for case in alike:
        times = []
        for _ in range(case.repeats):
            started, result = perf_counter(), analyse(case.path)
            times.append(perf_counter() - started)
        seconds[case] = median(times)
        if case.task == "monitor" and case.rival and "busy 480p" in case.name:
            stages = {k: round(v * 1000 / case.length_s) for k, v in result.seconds.items()}
            print(f"{case.name}, ms per second of video: {stages}")
    return seconds


def of_rival(alike: list[Case], baseline: Path) -> dict[Case, float]:
    if not (rival := alike[0].rival):
        return {}
    runs = [case for case in alike for _ in range(case.repeats)]
    command = [sys.executable, baseline, alike[0].task, rival, *(case.path for case in runs)]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    times = list(zip(runs, json.loads(output.splitlines()[-1])["seconds"], strict=True))
    return {case: median(each for run, each in times if run == case) for case in alike}


def on_the_command_line(every: list[Case]) -> dict[Case, float]:
    """Each in a new process."""
    with scratch_home() as environment:
        run = partial(subprocess.run, env=environment, check=True, capture_output=True)
        help_s = median(timed(partial(run, [COMMAND, "--help"])) for _ in range(5))
        print(f"hearsight --help: {help_s:.2f} s")
        return {case: timed(partial(run, [COMMAND, case.task, case.path])) for case in every}


def in_the_browser(every: list[Case], chromium: str) -> dict[Case, list[float]]:
    """The first time, and then warm. The monitor's annotated copy follows the plots, untimed."""
    seconds: dict[Case, list[float]] = {}
    with running_app() as app, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(600_000)
        for case in every:
            page.goto(app.address)
            page.get_by_text("Models ready").wait_for()
            page.get_by_role("tab", name=case.task.capitalize()).click()
            upload = page.locator(f"#{case.task}-upload")
            for _ in range(case.repeats):
                upload.locator("input[type=file]").wait_for(state="attached")
                page.wait_for_timeout(500)
                page.evaluate(_STOPWATCH, case.task)
                upload.locator("input[type=file]").set_input_files(case.path)
                seconds.setdefault(case, []).append(page.evaluate("window.timed"))
                page.locator(f"#{case.task}-result .placeholder").wait_for(state="detached")
                upload.get_by_label("Clear").click()
                page.locator(f"#{case.task}-result .result").wait_for(state="detached")
        print(f"The page is served after {app.served_s:.1f} s")
        print(f"The app's peak memory, with all three tabs used: {app.peak_megabytes:.0f} MB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sources(parser)
    parser.add_argument("--baseline", type=Path, default=ROOT.parent / "shared" / "baseline.py")
    parser.add_argument("--small", action="store_true", help="leave out the hour, 1080p and 4K")
    parser.add_argument("--python", action="store_true", help="leave out the other interfaces")
    parser.add_argument("--only", default="", help="the cases whose task or name holds this")
    arguments = parser.parse_args()
    every = cases(Inputs(arguments), large=not arguments.small)
    every = [case for case in every if arguments.only in f"{case.task} {case.name}"]
    some, chromium = (
        [case for case in every if case.everywhere and not arguments.python],
        shutil.which("chromium"),
    )

    (engine := Engine()).load()
    python: dict[Case, float] = {}
    rivals: dict[Case, float] = {}
    # Ours and the rival's close together, since a machine's speed drifts.
    for _, alike in groupby(every, lambda case: (case.task, case.rival)):
        python |= in_python(engine, group := list(alike))
        rivals |= of_rival(group, arguments.baseline) if arguments.baseline.exists() else {}
    command = on_the_command_line(some) if some else {}
    browser = in_the_browser(some, chromium) if some and chromium else {}
    print("\n| Case | Python | x real time | x the rival | New process | Browser: first, warm |")
    print("|---" * 6 + "|")
    for case, seconds in python.items():
        first, *later = browser.get(case, [None])
        cells = [
            f"{case.task}, {case.name}",
            f"{seconds:.2f} s",
            case.length_s and f"{case.length_s / seconds:.1f}",
            case in rivals and f"{rivals[case] / seconds:.2f} `{case.rival}`",
            case in command and f"{command[case]:.1f} s",
            first and f"{first:.2f} s" + (f", {median(later):.2f} s" if later else ""),
        ]
        print(f"| {' | '.join(str(cell or '') for cell in cells)} |")


if __name__ == "__main__":
    main()
