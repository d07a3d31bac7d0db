"""What the commands share."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from core.errors import InputError

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
Mode = Annotated[str, typer.Option(help="`room` or `industrial`.")]
ProfileName = Annotated[
    str | None, typer.Option("--profile", "--normal", help="A name from `hearsight profiles`.")
]
Sensitivity = Annotated[
    str | None, typer.Option(help="`low`, `normal` or `high`: more sounds, and more false alerts.")
]
PresetName = Annotated[str | None, typer.Option(help="`basic`, `standard` or `advanced`.")]
ZoneTexts = Annotated[
    list[str] | None,
    typer.Option(
        "--zone",
        help="`watch`, `hide` or `keep-out`, then left, top, right and bottom from 0 to 1, as in "
        "hide:0,0,0.5,0.25. Repeatable.",
    ),
]


def group(description: str | None = None) -> typer.Typer:
    # A traceback with its variables would show a camera's password.
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def say(text: str) -> None:
    """A file's name need not be valid Unicode."""
    typer.echo(text.encode(errors="replace").decode())


def each(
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
                say(json.dumps({"file": str(file), "error": str(error)}))
            continue
        if as_json:
            say(json.dumps({"file": str(file), **result.to_dict()}))
        else:
            say(f"{file}: " + "\n  ".join([*describe(result), *result.notices]))
    if failed:
        raise typer.Exit(1)
