"""From a column's cells to numbers."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.common.errors import InvalidError
from core.data.logs.columns import plain
from core.envs.spaces import LARGEST_NUMBER

MARKS = {"point": ".", "comma": ","}
FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
EITHER = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"
"""Its mark may be a decimal one, or stand between thousands."""
GAPS = " \u00a0\u202f'\u2019"


class BadCellError(Exception):
    def __init__(self, index: int, fault: str) -> None:
        self.index, self.fault = index, fault


def is_text(cells: pa.Array) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def decimal_mark(columns: Iterable[tuple[str, pa.Array]], delimiter: str) -> str:
    """From the first cell that can be read in only one way."""
    open_case = None
    for name, cells in columns:
        marked = cells.filter(pc.match_substring_regex(cells, r"^[^a-zA-Z]*[.,]\d+([eE].*)?$"))
        either = pc.match_substring_regex(marked, EITHER)
        for cell in marked.filter(pc.invert(either))[:1].to_pylist():
            last = max(MARKS.values(), key=cell.rfind)
            return last if cell.count(last) == 1 else ".,".replace(last, "")
        # Programs write 1.234, but so do spreadsheets that use semicolons, for thousands.
        doubtful = marked if delimiter == ";" else marked.filter(pc.match_substring(marked, ","))
        open_case = open_case or (len(doubtful) and (name, doubtful[0].as_py()))
    if open_case:
        raise InvalidError(
            f"decimal: '{open_case[1]}' in the column '{open_case[0]}' may be a fraction or"
            " thousands, and no other cell tells; set `decimal` to point or comma"
        )
    return "."


def readable(cells: pa.Array, mark: str) -> pa.Array:
    """The cells as plain numbers in text, and null where they are none."""
    between = f"[{'.,'.replace(mark, '')}{GAPS}]"
    cells = pc.replace_substring(pc.utf8_lower(cells), "−", "-")
    grouped = pc.match_substring_regex(
        cells, rf"^[-+]?[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d*)?$"
    )
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, between, ""), cells)
    if mark == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    cells = pa.array(FLAGS.values()).take(pc.index_in(cells, pa.array(FLAGS))).fill_null(cells)
    return pc.if_else(pc.match_substring_regex(cells, NUMBER), cells, None)


def numbers(cells: pa.Array, mark: str) -> np.ndarray:
    """Raises BadCellError."""
    found = None
    if mark == "." or not is_text(cells):
        with suppress(pa.ArrowException):  # the usual case, at a tenth of the cost
            found = cells.cast(pa.float64(), safe=False)
    if found is None:
        found = readable(text(cells), mark).cast(pa.float64())
    values = found.to_numpy(zero_copy_only=False)
    for index in np.flatnonzero(~(abs(values) <= LARGEST_NUMBER))[:1].tolist():
        cell = text(cells)[index].as_py()
        other = ".,".replace(mark, "")
        hint = f" with '{mark}' as its decimal mark" if other in cell else ""
        hint = f" within ±{LARGEST_NUMBER:g}" if np.isfinite(values[index]) else hint
        fault = f"'{cell[:40]}' is not a number{hint}"
        raise BadCellError(index, fault if cell else "the cell is empty")
    return values


class Words:
    """Gives each distinct cell a code, in the order of their first use."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self.spellings: list[str] = []

    def codes(self, cells: pa.Array) -> np.ndarray:
        """Raises BadCellError."""
        cells = text(cells)
        if (index := pc.index(cells, "").as_py()) >= 0:
            raise BadCellError(index, "the cell is empty")
        encoded = cells.dictionary_encode()
        codes = np.array([self._code(word) for word in encoded.dictionary.to_pylist()], int)
        return codes[encoded.indices.to_numpy()]

    def _code(self, word: str) -> int:
        code = self._codes.setdefault(plain(word), len(self._codes))
        if code == len(self.spellings):
            self.spellings.append(word)
        return code


class Keys(Words):
    """Of episodes. Among numbers, a word such as `n/a` would be an episode that never was."""

    numbered: bool | None = None

    def codes(self, cells: pa.Array) -> np.ndarray:
        codes, cells = super().codes(cells), text(cells)
        if self.numbered is None:
            self.numbered = pc.mean(pc.match_substring_regex(cells, NUMBER)).as_py() > 0.5
        index = pc.index(pc.match_substring_regex(cells, r"^-?\d"), False).as_py()
        if self.numbered and index >= 0:
            fault = f"'{cells[index].as_py()[:40]}' is not a number, as the other keys are"
            raise BadCellError(index, fault)
        return codes
