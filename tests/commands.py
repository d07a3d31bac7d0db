"""Running the `hearsight` command."""

import json

from typer.testing import CliRunner

from core.cli import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
