"""Lake maps: as people write them, the published ones, and random ones."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from core.common.model import Model

MAX_SIDE = 128

# From Turchetta et al. 2020 and from the article "Watch Your Step!".
FROZEN_LAKE = [
    "SFFFFFFFFF",
    "FFFFFFFFFF",
    "HFFFFFFFFF",
    "FFHFFFFFFF",
    "HFFFFHFFFF",
    "FFHFFFHFFF",
    "HFFFFHFFFF",
    "FFHFFFFFFF",
    "HFFFFFFFFF",
    "FFFGFFFFFF",
]
FROZEN_SMILEY = [
    "HHFFFFFFFFFFFFHH",
    "HFFFFFFFFFFFFFFH",
    "FFFFFFFFFFFFFFFF",
    "FFFHHHFFFFHHHFFF",
    "FFFHHHFFFFHHHFFF",
    "FFFFFFFFFFFFFFFF",
    "FFFFFFFFFFFFFFFF",
    "FFFFFFFFGFFFFFFF",
    "FFFFFFFFFFFFFFFF",
    "FFFFFFFFFFFFFFFF",
    "FFFHHHFFFFHHHFFF",
    "FFFHHHHHHHHHHFFF",
    "FFFFHHHHHHHHFFFF",
    "FFFFFFFFFFFFFFFF",
    "HFFFFFFFSFFFFFFH",
    "HHFFFFFFFFFFFFHH",
]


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


class RandomMap(Model):
    """A square with the start and the goal in opposite corners, and always a way between them."""

    size: int = Field(ge=3, le=MAX_SIDE)
    """Cells along a side."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The same size, seed and share of holes give the same map."""
    holes: float = Field(0.05, ge=0, le=0.4)
    """The share of cells that are holes, rounded up."""

    def rows(self) -> list[str]:
        rng = np.random.default_rng([self.size, self.seed])
        staircase = rng.permutation(np.repeat([1, self.size], self.size - 1)).cumsum()
        cells = np.full(self.size**2, "F")
        elsewhere = np.setdiff1d(np.arange(1, len(cells)), staircase)
        count = int(np.ceil(round(self.holes * len(cells), 6)))
        cells[rng.choice(elsewhere, count, replace=False)] = "H"
        cells[0], cells[-1] = "S", "G"
        return ["".join(row) for row in cells.reshape(self.size, -1)]
