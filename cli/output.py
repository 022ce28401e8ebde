"""Tables for people; JSON and exit codes for scripts."""

import json
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Annotated, Any

import typer

from reins.records import Record
from reins.tables import Row, as_text, text

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    CANCELLED = 3
    UNREACHABLE = 4


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(rows: Sequence[Row], columns: Sequence[str] = ()) -> None:
    print(as_text([{c: row[c] for c in columns or row if c in row} for row in rows]))


def print_records(records: Sequence[Record], as_json: bool) -> None:
    if as_json:
        return print_json([record.fields for record in records])
    print_table([record.row() for record in records])


def print_fields(fields: Mapping[str, Any]) -> None:
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        print(f"{name:<{width}}  {text(value)}")
