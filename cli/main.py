"""The commands. Each imports what it needs when it runs, so that client commands start quickly."""

import sys

import typer

from cli import agents, datasets, jobs, parts
from cli.output import Exit
from core.common.errors import ReinsError
from reins import Error

SERVER_FAULTS = ("unavailable", "busy", "internal_error")

app = typer.Typer(
    help="Reins trains reinforcement-learning agents, and answers for them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group, panel in (
    (parts, "Run the service"),
    (jobs, "Train"),
    (datasets, "Train"),
    (agents, "Use an agent"),
):
    for command in group.COMMANDS:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    try:
        app(prog_name="reins")
    except (Error, ReinsError, OSError) as error:
        print(f"reins: {error}", file=sys.stderr)
        unreachable = isinstance(error, Error) and error.code in SERVER_FAULTS
        sys.exit(Exit.UNREACHABLE if unreachable else Exit.BAD_INPUT)
