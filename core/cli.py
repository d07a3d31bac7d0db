"""The `hearsight` command. Heavy imports wait inside each command, so that `--help` is instant."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import core
from core import summaries
from core.errors import HearsightError, InputError

if TYPE_CHECKING:
    from core.monitor.result import MonitorResult
    from core.training.report import Report


def _group(description: str) -> typer.Typer:
    return typer.Typer(
        help=description, no_args_is_help=True, add_completion=False, rich_markup_mode=None
    )


app = _group("Hearsight looks and listens.")
train = _group("Rebuild checkpoints from labelled data.")
evaluate = _group("Measure accuracy on the test split of labelled data.")
places = _group("Teach, list and remove your own places.")
app.add_typer(places, name="places")
app.add_typer(train, name="train")
app.add_typer(evaluate, name="evaluate")

_TRAINING_EXTRAS = (
    "jiwer",
    "joblib",
    "optuna",
    "pandas",
    "peft",
    "piper",
    "pycocotools",
    "sklearn",
)
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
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


class Overlay(StrEnum):
    boxes = "boxes"
    ids = "ids"
    flow = "flow"
    masks = "masks"
    blur_people = "blur-people"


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
        if error.name not in _TRAINING_EXTRAS:
            raise
        typer.echo(f'This needs {error.name}. In the clone, run: pip install ".[train]"', err=True)
        raise typer.Exit(1) from error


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
    _each(
        files,
        lambda file: engine.check_violence(file, threshold=threshold),
        summaries.violence,
        as_json,
    )


@app.command()
def scene(
    files: Files,
    recipe: Annotated[str | None, typer.Option(help="`default` or `paper`.")] = None,
    as_json: Json = False,
) -> None:
    """Say where each file was recorded. Exactly one photo and one sound are judged together."""
    from core.media.pictures import is_photo_and_sound

    engine = core.Engine()
    if is_photo_and_sound(files):
        _each(
            files[:1],
            lambda _: engine.classify_scene(*files, recipe=recipe),
            summaries.scene,
            as_json,
        )
    else:
        _each(
            files, lambda file: engine.classify_scene(file, recipe=recipe), summaries.scene, as_json
        )


@app.command()
def monitor(
    files: Files,
    preset: Annotated[str | None, typer.Option(help="`basic`, `standard` or `advanced`.")] = None,
    annotate: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="Write annotated copies here.")
    ] = None,
    draw: Annotated[
        list[Overlay] | None, typer.Option(help="What to draw; repeatable.  [default: boxes, ids]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Follow the objects, sounds and speech in videos, sounds or photos."""
    from core.media.pictures import is_photo
    from core.monitor.result import Overlays

    engine = core.Engine()
    overlays = Overlays(**{each.name: each in draw for each in Overlay}) if draw else None

    def analyse(file: Path) -> "MonitorResult":
        result = engine.monitor(file, preset=preset)
        if annotate and any(moment.seen for moment in result.timeline):
            target = annotate / f"{file.name}.annotated.{'jpg' if is_photo(file) else 'mp4'}"
            engine.render(file, result, target, overlays=overlays)
        return result

    _each(files, analyse, summaries.monitor, as_json)


@places.command("teach")
def teach_place(name: str, files: Files) -> None:
    """Learn a place from a few photos or clips. Teaching a name again adds to it."""
    core.Engine().teach_scene(name, files)
    list_places()


@places.command("list")
def list_places(as_json: Json = False) -> None:
    """Show the places that you have taught."""
    for place in core.Engine().taught_scenes():
        text = f"{place.name}: {place.pictures} pictures, {place.sounds} sounds"
        typer.echo(json.dumps(place.to_dict()) if as_json else text)


@places.command("remove")
def remove_place(name: str) -> None:
    """Forget a place that you taught."""
    core.Engine().forget_scene(name)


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
        title, source = network.blueprint.title, str(network.blueprint.source or "bundled")
        row = {"name": title, "source": source, "state": network.state}
        typer.echo(json.dumps(row) if as_json else f"{title:22}{source:50}{network.state}")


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


@train.command("scene")
def train_scene(data: Data, out: Out = None, recipes: Recipes = None) -> None:
    """Fit the picture branch, the sound branch and their fusion."""
    from core.scene.recipes import RECIPES
    from core.training.scene.train import train

    with _training(out) as (settings, folder):
        train(settings, data, folder, recipes or RECIPES)


@evaluate.command("scene")
def evaluate_scene(data: Data, recipes: Recipes = None, as_json: Json = False) -> None:
    """Show each recipe and branch, the confusions, and the fusion against other classifiers."""
    from core.scene.recipes import RECIPES
    from core.training.scene.evaluate import evaluate

    _print(evaluate(core.Engine(), data, recipes or RECIPES), as_json)


@train.command("monitor")
def train_monitor(data: Data, out: Out = None) -> None:
    """Fit the sound tagger, and the audio ensemble for the members that load."""
    from core.training.monitor.tags import train

    with _training(out) as (settings, folder):
        train(settings, data, folder)


@evaluate.command("monitor")
def evaluate_monitor(
    data: Data,
    presets: Annotated[
        list[str] | None, typer.Option("--preset", help="[default: standard and advanced]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure detection, tracking and sound tags."""
    from core.training.monitor.evaluate import evaluate

    _print(evaluate(core.Engine(), data, presets or ["standard", "advanced"]), as_json)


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
            typer.echo(
                json.dumps({"table": title, "rows": json.loads(rows.to_json(orient="index"))})
            )
        else:
            typer.echo(f"{title}\n{rows.to_string(float_format='%.3f', na_rep='-')}\n")
