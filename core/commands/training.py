"""Rebuilding and measuring the checkpoints."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import core
from core.commands.common import Json, Sensitivity, group

if TYPE_CHECKING:
    from core.training.report import Report

train = group("Rebuild checkpoints from labelled data.")
evaluate = group("Measure accuracy on the test split of labelled data.")

Data = Annotated[
    Path, typer.Option(exists=True, file_okay=False, resolve_path=True, help="The labelled data.")
]
Out = Annotated[
    Path | None, typer.Option(help="Where to write.  [default: HEARSIGHT_HOME/checkpoints]")
]
Sentences = Annotated[int, typer.Option(min=10, help="At most this many sentences are spoken.")]
Recipes = Annotated[
    list[str] | None, typer.Option("--recipe", help="`default` or `paper`.  [default: both]")
]


@train.command("violence")
def train_violence(
    data: Data,
    out: Out = None,
    sentences: Sentences = 1000,
    language: Annotated[bool, typer.Option(help="Fine-tune on DATA/text, if it exists.")] = True,
) -> None:
    """Fit the language classifier, the paper's forest and fusion, and a head on your recordings."""
    from core.training.violence.train import train

    with _training(out) as (settings, folder):
        train(settings, data, folder, sentences=sentences, language=language)


@evaluate.command("violence")
def evaluate_violence(
    data: Data,
    sentences: Sentences = 1000,
    leave_out: Annotated[
        bool,
        typer.Option("--leave-out", help="Also refit the forest without each voice corpus (slow)."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Show every branch, the paper's recipe and the fusion side by side."""
    from core.training.violence.evaluate import evaluate

    _print(evaluate(core.Engine(), data, sentences=sentences, leave_out=leave_out), as_json)


@evaluate.command("streams")
def evaluate_streams(
    data: Data,
    minutes: Annotated[int, typer.Option(min=5, help="How much sound to compose.")] = 200,
    kinds: Annotated[
        list[str] | None,
        typer.Option("--kind", help="Plant only this kind of emergency; repeatable."),
    ] = None,
    sensitivity: Sensitivity = None,
    live: Annotated[
        bool, typer.Option("--live", help="Feed the sound as live input (slow).")
    ] = False,
    sentences: Sentences = 1000,
    as_json: Json = False,
) -> None:
    """Hide emergencies in long, noisy sound: recall, false alerts an hour, and the delay."""
    from core.training.sound.evaluate import evaluate

    report = evaluate(
        core.Engine(),
        data,
        minutes=minutes,
        kinds=kinds or (),
        sensitivity=sensitivity,
        live=live,
        sentences=sentences,
    )
    _print(report, as_json)


@train.command("scene")
def train_scene(data: Data, out: Out = None, recipes: Recipes = None) -> None:
    """Fit the picture branch, the sound branch and their fusion."""
    from core.training.scene.train import train

    with _training(out) as (settings, folder):
        train(settings, data, folder, recipes or core.Engine.recipes)


@evaluate.command("scene")
def evaluate_scene(data: Data, recipes: Recipes = None, as_json: Json = False) -> None:
    """Show each recipe and branch, the confusions, and the fusion against other classifiers."""
    from core.training.scene.evaluate import evaluate

    _print(evaluate(core.Engine(), data, recipes or core.Engine.recipes), as_json)


@train.command("monitor")
def train_monitor(
    data: Data,
    out: Out = None,
    parts: Annotated[
        list[str] | None,
        typer.Option(
            "--part", help="`events`, `tags`, `hazards` or `fusion`.  [default: all that DATA has]"
        ),
    ] = None,
) -> None:
    """Fit the sound-event detector, the tagger, the hazard heads and the cross-modal networks."""
    from core.training.monitor.train import train

    with _training(out) as (settings, folder):
        train(settings, data, folder, parts or ())


@evaluate.command("monitor")
def evaluate_monitor(
    data: Data,
    presets: Annotated[
        list[str] | None, typer.Option("--preset", help="[default: standard and advanced]")
    ] = None,
    parts: Annotated[
        list[str] | None,
        typer.Option(
            "--part",
            help="`detection`, `tracking`, `tags`, `hazards`, `alerts`, `anomalies`, `machines` "
            "or `fusion`.  [default: all that DATA has]",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure what it sees and hears, and what it alerts on."""
    from core.training.monitor.evaluate import evaluate

    _print(evaluate(core.Engine(), data, presets or ["standard", "advanced"], parts or ()), as_json)


@contextmanager
def _training(out: Path | None) -> Iterator[tuple[Any, Path]]:
    from core.settings import Settings

    settings = Settings()
    folder = out or settings.home / "checkpoints"
    yield settings, folder
    typer.echo(f"Done. To use these checkpoints, set HEARSIGHT_CHECKPOINTS={folder}")


def _print(report: "Report", as_json: bool) -> None:
    for title, rows in report.items():
        if as_json:
            cells = json.loads(rows.to_json(orient="index"))
            typer.echo(json.dumps({"table": title, "rows": cells}))
        else:
            typer.echo(f"{title}\n{rows.to_string(float_format='%.3f', na_rep='-')}\n")
