"""Reading a spreadsheet that was saved as CSV: a header row that names the columns, then the rows of data."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sigverify.core.errors import EvaluationError, FormatError
from sigverify.core.limits import MAX_PEN_FILE_BYTES
from sigverify.formats import Source

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 40
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


class Heading(NamedTuple):
    text: str
    column: str | None
    """The name that it was asked for under, if it was."""


class Row(NamedTuple):
    sheet: Path
    line: int
    cells: dict[str, list[str]]
    """By the names of the columns that were asked for."""
    headings: Sequence[Heading] = ()
    record: Sequence[str] = ()
    """Every cell, in the sheet's order."""

    def __str__(self) -> str:
        return f"{self.sheet}, line {self.line}"

    def get(self, column: str) -> str:
        return next(iter(self.cells.get(column, ())), "")

    def need(self, column: str) -> str:
        if not self.get(column):
            raise EvaluationError("bad_sheet", f"{self}: the {column} is missing.")
        return self.get(column)

    def without(self, columns: Collection[str]) -> dict[str, str]:
        """The other cells, by their headings as written. A repeated heading is numbered."""
        others: dict[str, str] = {}
        cells = itertools.chain(self.record, itertools.repeat(""))
        for number, ((text, column), cell) in enumerate(zip(self.headings, cells, strict=False), 1):
            if text and column not in columns:
                others[f"{text} ({number})" if text in others else text] = cell
        return others

    def path(self, column: str) -> Path:
        """The cell as a path relative to the sheet's folder. Either kind of slash is accepted."""
        return self.sheet.parent / self.need(column).replace("\\", "/")


def plain(text: str) -> str:
    """`Writer ID`, `writer_id` and `WriterId` are one name."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def inert(text: str) -> str:
    """Quote text that a spreadsheet would run as a formula. `removeprefix("'")` undoes this."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text


def _records(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for record in reader:
            if any(cell.strip() for cell in record):
                yield reader.line_num, [cell.strip() for cell in record]
    except csv.Error as error:
        raise EvaluationError("bad_sheet", f"{path}, line {reader.line_num}: {error}.") from None


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            source = Source(file.read(MAX_PEN_FILE_BYTES + 1))
    except (OSError, FormatError) as error:
        raise EvaluationError("bad_sheet", f"{path}: {getattr(error, 'strerror', error)}") from None
    if source.binary.startswith((b"PK\3\4", b"\xd0\xcf")):
        raise EvaluationError("bad_sheet", f"{path} is a workbook. Save it as CSV.")
    return source.text.rstrip("\x1a")


def rows_of(path: Path, required: Mapping[str, str], optional: Mapping[str, str], repeatable: str = "") -> list[Row]:
    """Read the named columns. `required` and `optional` give each column a pattern for its `plain` heading."""
    text, patterns = _text_of(path), {**required, **optional}

    def column_of(heading: str) -> str | None:
        return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, plain(heading))), None)

    for delimiter in _DELIMITERS:
        records = _records(text, delimiter, path)
        for _, (line, headings) in zip(range(_MAX_TITLE_ROWS), records, strict=False):
            columns = list(map(column_of, headings))
            if set(required) <= set(columns):
                if twice := [name for name in patterns if name != repeatable and columns.count(name) > 1]:
                    message = f"{path}, line {line}: two columns give the {twice[0]}. Keep one."
                    raise EvaluationError("bad_sheet", message)
                named = list(map(Heading, headings, columns))
                return [_row(path, number, named, cells) for number, cells in records if cells != headings]
    raise EvaluationError("bad_sheet", f"{path} has no header row with the columns {', '.join(required)}.")


def _row(path: Path, line: int, headings: list[Heading], cells: list[str]) -> Row:
    if any(cells[len(headings) :]):
        raise EvaluationError(
            "bad_sheet", f"{path}, line {line}: there are more cells than columns. Quote the odd one."
        )
    row = Row(path, line, {}, headings, cells)
    for (_, column), cell in zip(headings, cells, strict=False):
        if column and cell:
            row.cells.setdefault(column, []).append(cell)
    return row
