"""Where long jobs report progress: standard error, so that results can be piped."""

from rich.console import Console

CONSOLE = Console(stderr=True)
