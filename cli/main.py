"""The commands. Each imports what it needs when it runs, so that client commands start quickly."""

import sys

import typer

from cli import agents, jobs, parts
from cli.client import Exit, RefusedError
from core.common.errors import ReinsError

app = typer.Typer(
    help="Reins trains reinforcement-learning agents, and answers for them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group, panel in ((parts, "Run the service"), (jobs, "Train"), (agents, "Use an agent")):
    for command in group.COMMANDS:
        app.command(rich_help_panel=panel)(command)


def main() -> None:
    try:
        app(prog_name="reins")
    except (ReinsError, OSError) as error:
        print(f"reins: {error}", file=sys.stderr)
        sys.exit(error.exit if isinstance(error, RefusedError) else Exit.BAD_INPUT)
