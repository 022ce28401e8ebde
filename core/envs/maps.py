"""Lake maps, as people write them."""

from typing import Annotated, Any

from pydantic import BeforeValidator

MAX_SIDE = 128


def parse_map(value: Any) -> list[str]:
    """Rows in capitals, from a list of rows or one block of text."""
    lines = [value] if isinstance(value, str) else value
    if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
        raise ValueError("a map is a list of rows or one block of text")
    text = "\n".join(lines).removeprefix("\ufeff")
    rows = [row for line in text.splitlines() if (row := "".join(line.split()))]
    if not rows:
        raise ValueError("the map is empty")
    if len(rows) > MAX_SIDE or len(rows[0]) > MAX_SIDE:
        raise ValueError(f"the map is larger than the limit of {MAX_SIDE} × {MAX_SIDE}")
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"row {index}, column {min(len(row), len(rows[0]))} (from 0): the row has"
                f" {len(row)} cells but row 0 has {len(rows[0])}; make them equal"
            )
        for column, letter in enumerate(row):
            if letter not in "SFHGsfhg":
                raise ValueError(
                    f"row {index}, column {column} (from 0): {letter!r} is not S, F, H or G"
                )
    rows = [row.upper() for row in rows]
    for letter, meaning in (("S", "start"), ("G", "goal")):
        if not any(letter in row for row in rows):
            raise ValueError(f"the map has no {meaning}; mark a cell with {letter}")
    return rows


Map = Annotated[list[str], BeforeValidator(parse_map, json_schema_input_type=list[str] | str)]
