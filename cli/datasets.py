"""Commands for datasets."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from cli.output import AsJson, print_json, print_records, print_table
from cli.server import connect
from reins.tables import text

Column = Annotated[str | None, typer.Option(metavar="COLUMN")]
Columns = Annotated[str | None, typer.Option(metavar="COLUMN,…")]


def upload(
    file: Annotated[Path, typer.Argument(help="CSV, Parquet, or a Minari folder or zip.")],
    name: str | None = None,
    episode: Column = None,
    observations: Columns = None,
    actions: Columns = None,
    reward: Column = None,
    cost: Column = None,
    terminated: Column = None,
    truncated: Column = None,
    choices: Annotated[str | None, typer.Option(help="Columns of separate options.")] = None,
    amounts: Annotated[str | None, typer.Option(help="Whole numbers that measure.")] = None,
    decimal: Annotated[str | None, typer.Option(help="point or comma.")] = None,
    as_json: AsJson = False,
) -> None:
    """Store a log to learn from. Prints its id, and on standard error what was understood."""
    dataset = connect().upload(
        file,
        name=name,
        episode=episode,
        observations=observations,
        actions=actions,
        reward=reward,
        cost=cost,
        terminated=terminated,
        truncated=truncated,
        choices=choices,
        amounts=amounts,
        decimal=decimal,
    )
    if as_json:
        return print_json(dataset.fields)
    with redirect_stdout(sys.stderr):
        print_table([dataset.row()])
        print_table(dataset.details())
        print(*map(text, dataset.notes), sep="\n")
    print(dataset.id)


def datasets(limit: Annotated[int, typer.Option(min=1)] = 20, as_json: AsJson = False) -> None:
    """List datasets, newest first."""
    print_records(connect().datasets(limit=limit), as_json)


COMMANDS = (upload, datasets)
