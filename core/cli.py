"""The `hearsight` command."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import core
from core.commands import analyses, stored, training
from core.commands.common import Json, group
from core.errors import HearsightError

app = group("Hearsight looks and listens.")
app.add_typer(analyses.app)
app.add_typer(stored.events, name="events")
app.add_typer(stored.profiles, name="profiles")
app.add_typer(stored.places, name="places")
app.add_typer(training.train, name="train")
app.add_typer(training.evaluate, name="evaluate")

_EXTRAS = {"ray": "ray"} | dict.fromkeys(
    ("jiwer", "joblib", "optuna", "pandas", "peft", "piper", "pycocotools", "sklearn"), "train"
)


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
        typer.echo(error, err=True)
        raise typer.Exit(1) from error
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        remedy = f'In the clone, run: pip install ".[{_EXTRAS[error.name]}]"'
        typer.echo(f"This needs {error.name}. {remedy}", err=True)
        raise typer.Exit(1) from error


@app.command()
def models(
    fetch: Annotated[bool, typer.Option("--fetch", help="Download and convert them now.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Include those that only some options use.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the pretrained models, and whether each is ready for use offline."""
    engine = core.Engine()
    if fetch:
        engine.load(everything=everything)
    for network in engine.catalogue(everything=everything):
        title, source = network.spec.title, str(network.spec.source or "bundled")
        row = {"name": title, "source": source, "state": network.state}
        typer.echo(json.dumps(row) if as_json else f"{title:22}{source:50}{network.state}")
