"""The `hearsight` command. Heavy imports wait inside each command, so that `--help` is instant."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import core
from core.errors import HearsightError, InputError
from core.records import clock

if TYPE_CHECKING:
    from core.training.report import Report
    from core.violence.result import ViolenceResult


def _group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description, no_args_is_help=True, add_completion=False, rich_markup_mode=None
    )


app = _group("Hearsight looks and listens.")
train = _group("Rebuild checkpoints from labelled data.")
evaluate = _group("Measure accuracy on the test split of labelled data.")
app.add_typer(train, name="train")
app.add_typer(evaluate, name="evaluate")

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
Data = Annotated[Path, typer.Option(exists=True, file_okay=False, help="The labelled data.")]
Out = Annotated[
    Path | None, typer.Option(help="Where to write.  [default: HEARSIGHT_HOME/checkpoints]")
]
Sentences = Annotated[int, typer.Option(min=10, help="At most this many sentences are spoken.")]


@app.callback()
def _start(context: typer.Context) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("core").setLevel(logging.INFO)
    context.with_resource(_plain_errors())


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except HearsightError as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        sys.exit(f'This needs {error.name}. In the checkout, run: pip install ".[train]"')


@app.command()
def violence(
    files: Files,
    threshold: Annotated[
        float | None, typer.Option(help="Flag from this probability.  [default: 0.5]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check recordings for threats, screams, aggressive shouting and violent sounds."""
    engine = core.Engine()
    _each(files, lambda file: engine.check_violence(file, threshold=threshold), _verdict, as_json)


def _verdict(result: "ViolenceResult") -> Iterator[str]:
    yield f"{'VIOLENT' if result.violent else 'not violent'} ({result.probability:.0%})"
    yield result.reason
    yield ", ".join(
        f"{name} {'none' if score is None else format(score, '.0%')}"
        for name, score in result.branches.items()
    )
    if len(result.windows) > 1 and (flagged := [w for w in result.windows if w.flagged]):
        yield "Flagged: " + ", ".join(f"{clock(w.start_s)}-{clock(w.end_s)}" for w in flagged)
    if result.transcript:
        yield f"Transcript: {result.transcript}"


@app.command()
def models(
    fetch: Annotated[bool, typer.Option("--fetch", help="Download and convert them now.")] = False,
    as_json: Json = False,
) -> None:
    """Show the pretrained models, and whether each is ready for use offline."""
    engine = core.Engine()
    if fetch:
        engine.load()
    for network in engine.networks:
        title, source = network.blueprint.title, str(network.blueprint.source or "bundled")
        row = {"name": title, "source": source, "state": network.state}
        typer.echo(json.dumps(row) if as_json else f"{title:22}{source:36}{network.state}")


@train.command("violence")
def train_violence(
    data: Data,
    out: Out = None,
    sentences: Sentences = 1000,
    language: Annotated[bool, typer.Option(help="Fine-tune on DATA/text, if it exists.")] = True,
) -> None:
    """Fit the acoustic branch, the language classifier and their fusion."""
    from core.training.violence.train import train

    with _training(out) as (settings, folder):
        train(settings, data, folder, sentences=sentences, language=language)


@evaluate.command("violence")
def evaluate_violence(
    data: Data,
    sentences: Sentences = 1000,
    leave_out: Annotated[
        bool, typer.Option("--leave-out", help="Also refit without each voice corpus (slow).")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show every branch, the paper's recipe and the fusion side by side."""
    from core.training.violence.evaluate import evaluate

    _print(evaluate(core.Engine(), data, sentences=sentences, leave_out=leave_out), as_json)


def _each(
    files: Sequence[Path],
    analyse: Callable[[Path], Any],
    describe: Callable[[Any], Iterator[str]],
    as_json: bool,
) -> None:
    """Print a result per file. An unusable file is reported, and fails the command at the end."""
    failed = False
    for file in files:
        try:
            result = analyse(file)
        except InputError as error:
            failed = True
            typer.echo(error, err=True)
            if as_json:
                typer.echo(json.dumps({"file": str(file), "error": str(error)}))
            continue
        if as_json:
            typer.echo(json.dumps({"file": str(file), **result.to_dict()}))
        else:
            typer.echo(f"{file}: " + "\n  ".join([*describe(result), *result.notices]))
    if failed:
        raise typer.Exit(1)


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
            typer.echo(json.dumps({"table": title, "rows": json.loads(rows.to_json(orient="index"))}))
        else:
            typer.echo(f"{title}\n{rows.to_string(float_format='%.3f', na_rep='-')}\n")
