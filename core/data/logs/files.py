"""A CSV or Parquet file as a header and batches of cells, both read by Arrow."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from core.common.errors import InvalidError
from core.data.logs.columns import plain

DELIMITERS = ",;\t|"
TITLE_LINES, LINE_BYTES = 50, 2**20
BLOCK_BYTES, BATCH_CELLS = 4 * 2**20, 2**19
NOT_TEXT = "the file is not Parquet, a zip or UTF-8 text; save it as “CSV UTF-8”"


class Table(Protocol):
    header: list[str]
    delimiter: str
    rows: int
    """Where that is known beforehand, and otherwise 0."""

    def batches(self, places: Sequence[int]) -> Iterator[list[pa.Array]]:
        """These columns, without any blank rows."""

    def row_number(self, index: int) -> int:
        """Of one of those rows, as a user would find it."""


class Parquet:
    delimiter = ""

    def __init__(self, path: Path) -> None:
        self._file = pyarrow.parquet.ParquetFile(path)
        self.header, self.rows = self._file.schema_arrow.names, self._file.metadata.num_rows

    def batches(self, places: Sequence[int]) -> Iterator[list[pa.Array]]:
        names, size = [self.header[place] for place in places], BATCH_CELLS // len(places) + 1
        for batch in self._file.iter_batches(size, columns=names, use_threads=False):
            yield [batch[name] for name in names]

    def row_number(self, index: int) -> int:
        return index + 1


class Csv:
    """Its header is the first line that has the `key` column, which also shows its delimiter."""

    rows = 0

    def __init__(self, path: Path, key: str) -> None:
        self._path = path
        with self._open() as file:
            lines = [file.readline(LINE_BYTES) for _ in range(TITLE_LINES)]
        if not "".join(lines).strip():
            raise InvalidError("the file is empty")
        tried = [
            (
                number,
                delimiter,
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)),
            )
            for number, line in enumerate(lines, 1)
            for delimiter in DELIMITERS
        ]
        keyed = [each for each in tried if len(each[2]) > 2 and plain(key) in map(plain, each[2])]
        # Failing that, the first line that looks like one serves to say which columns there are.
        wide = [each for each in tried if sum(any(map(str.isalpha, x)) for x in each[2]) > 2]
        self._header_line, self.delimiter, self.header = [*keyed, *wide, *tried][0]

    def _open(self) -> Any:
        return self._path.open(encoding="utf-8-sig", newline="")

    def batches(self, places: Sequence[int]) -> Iterator[list[pa.Array]]:
        names, ragged = [str(place) for place in range(len(self.header))], list[Any]()

        def judge(row: Any) -> str:
            if not row.text.replace(self.delimiter, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        with self._open() as file:
            titles = "".join(islice(file, self._header_line))
        with pa.OSFile(str(self._path)) as file:
            marked = file.read(3) == "\ufeff".encode()
            file.seek(3 * marked + len(titles.encode()))
            if file.tell() == file.size():
                return
            try:
                reader = pyarrow.csv.open_csv(
                    file,
                    pyarrow.csv.ReadOptions(
                        use_threads=False, block_size=BLOCK_BYTES, column_names=names
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter, newlines_in_values=True, invalid_row_handler=judge
                    ),
                    pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
                )
                with closing(reader):
                    for batch in reader:
                        yield _without_blank_rows(batch.columns, places)
            except pa.ArrowInvalid as error:
                if ragged:
                    raise self._ragged(ragged[0]) from None
                raise InvalidError(NOT_TEXT if "UTF8" in str(error) else str(error)) from None

    def _filled_rows(self) -> Iterator[tuple[int, list[str]]]:
        with self._open() as file:
            rows = csv.reader(islice(file, self._header_line, None), delimiter=self.delimiter)
            for number, row in enumerate(rows, self._header_line + 1):
                if "".join(row).strip():
                    yield number, row

    def row_number(self, index: int) -> int:
        return next(islice(self._filled_rows(), index, None))[0]

    def _ragged(self, row: Any) -> InvalidError:
        numbers = (n for n, cells in self._filled_rows() if len(cells) != len(self.header))
        return InvalidError(
            f"row {next(numbers, '?')} has {row.actual_columns} cells, and the header has"
            f" {len(self.header)}: '{row.text[:80]}'. Mend the row, or remove it if it is no step"
        )


def _without_blank_rows(columns: list[pa.Array], places: Sequence[int]) -> list[pa.Array]:
    wanted = [pc.utf8_trim_whitespace(columns[place]) for place in places]
    filled = pc.not_equal(wanted[0], "")
    if filled.false_count:
        for column in columns:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        return [column.filter(filled) for column in wanted]
    return wanted
