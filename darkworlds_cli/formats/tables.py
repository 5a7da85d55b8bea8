"""Read delimited text. `headers.py` finds the header and the separator, and pandas parses it."""

import csv
import functools
import io
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.csv_output import unguarded
from darkworlds_cli.formats.files import text_of
from darkworlds_cli.formats.headers import (
    HEADER_LINES,
    WHITESPACE,
    Aliases,
    find_columns,
    find_header,
    require_columns,
)
from darkworlds_cli.sky import Array

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS, MAX_TEXT_ROWS, MAX_LINE = 50_000_000, 10_000_000, 100_000
GAPS = ("", "na", "n/a", "#n/a", "nan", "null", "--")  # how text shows a missing value
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors begin with # too
_GROUPED = re.compile(r"\s*[-−]?[1-9]\d{0,2}([,. \xa0\u202f'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+\s*")
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")


class Table:
    """The wanted columns of a file's rows."""

    def __init__(
        self,
        name: str,
        lines: list[str],
        start: int,
        separator: str,
        header: Sequence[str],
        found: dict[str, int],
    ):
        """The rows are `lines[start:]`. `found` has each wanted column's index."""
        self.name, self.columns = name, found
        self.headings = {column: header[index].strip() for column, index in found.items()}
        self.units: dict[str, str] = {}  # plain text has none, except in its headings
        self.parts: Sequence[tuple[str, int]] = ()
        self._separator, self._width, filler = separator, len(header), f' \t\xa0"{separator}'
        self._line_numbers = [
            number
            for number, line in enumerate(lines[start:], start + 1)
            if line.strip(filler) and not (line[0] == "#" and _COMMENT.match(line))
        ]
        self._body = [lines[number - 1] for number in self._line_numbers]
        self._values = self._parse(as_text=False)
        if len(self._values) != len(self._body):
            self._number_multiline_rows()
        self._check_widths()

    def __len__(self) -> int:
        return len(self._values)

    def fail(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.name}, line {self._line_numbers[row]}: {problem}")

    def _parse(self, as_text: bool) -> "pd.DataFrame":
        """The wanted columns by index, and the one past the last, where a shifted row shows."""
        import pandas as pd

        is_spaced = self._separator == WHITESPACE
        indices = self._separator.join(map(str, range(self._width + 1)))
        wanted = {*self.columns.values(), self._width - 1, self._width}
        try:
            return pd.read_csv(
                io.StringIO("\n".join([indices, *self._body])),
                sep=r"\s+" if is_spaced else self._separator,
                quoting=csv.QUOTE_NONE if is_spaced else csv.QUOTE_MINIMAL,
                usecols=sorted(wanted),
                dtype=object if as_text else None,
                skipinitialspace=True,
                index_col=False,
                na_filter=False,
                low_memory=False,
            )
        except pd.errors.ParserError:  # the text ended inside a quoted cell
            self._fail_unclosed(self._quote_lines()[-1])

    @functools.cached_property
    def _cells(self) -> "pd.DataFrame":
        return self._parse(as_text=True)

    def _quote_lines(self) -> list[int]:
        """The lines that open a quoted cell without closing it, or close one."""
        return [index for index, line in enumerate(self._body) if line.count('"') % 2] or [0]

    def _fail_unclosed(self, line: int) -> NoReturn:
        self.fail(line, "a quotation mark is never closed; close or remove it")

    def _number_multiline_rows(self) -> None:
        """A quoted cell may hold line breaks, but two stray marks would swallow whole rows."""
        marks, continued = self._quote_lines(), set[int]()
        for first, last in zip(marks[::2], marks[1::2], strict=False):
            cell = (
                "".join([self._body[first].rpartition('"')[2], *self._body[first + 1 : last]])
                + self._body[last].partition('"')[0]
            )
            if cell.count(self._separator) > 2:
                self._fail_unclosed(first)
            continued.update(range(first + 1, last + 1))
        if len(self._body) - len(continued) != len(self):
            self._fail_unclosed(marks[0])
        self._line_numbers = [n for i, n in enumerate(self._line_numbers) if i not in continued]

    def _check_widths(self) -> None:
        """Empty cells at the end may come and go, but a row with more in it has shifted."""
        faults = {"more": self._is_filled(self._width)}
        if self._separator == WHITESPACE:  # which cannot show an empty cell
            faults["fewer"] = ~self._is_filled(self._width - 1)
        for side, is_faulty in faults.items():
            if is_faulty.any():
                self.fail(
                    int(is_faulty.argmax()),
                    f"{side} cells than the header's {self._width}; "
                    "look for a stray separator, a decimal comma or a missing value",
                )

    def _is_filled(self, index: int) -> Array:
        return self._values[str(index)].to_numpy(object) != ""

    def cells(self, column: str) -> list[str]:
        return self._cells[str(self.columns[column])].tolist()

    def text(self, column: str) -> list[str]:
        return [unguarded(cell.strip()) for cell in self.cells(column)]

    def stored(self, column: str) -> Array:
        """Numbers of the type that the file holds, or else text."""
        parsed = self._values[str(self.columns[column])].to_numpy()
        return parsed if parsed.dtype.kind in "iuf" else np.strings.strip(parsed.astype(str))

    def numbers(self, column: str, gaps: bool = False) -> Array:
        """With `gaps`, empty cells and NaN are let through as NaN."""
        parsed = self._values[str(self.columns[column])].to_numpy()
        values = (
            parsed.astype(float) if parsed.dtype.kind in "iuf" else self._untidy_numbers(column)
        )
        if not gaps and not np.isfinite(values).all():
            row, cells = int(np.isfinite(values).argmin()), self.cells(column)
            found = repr(cells[row].strip()) if cells[row].strip() else "empty"
            self.fail(row, f"{column} is {found}; give a finite number, or remove the row")
        return values

    def _untidy_numbers(self, column: str) -> Array:
        cells = [cell.partition(" #")[0] for cell in self.cells(column)]  # a comment may follow
        # With both marks present, as in 1,234.5 or 1.234,5, the first can only group thousands.
        cells = [c.replace(m[1], "") if (m := _GROUPED.fullmatch(c)) else c for c in cells]
        with_commas = [row for row, cell in enumerate(cells) if "," in cell]
        if with_commas and (
            any("." in cell for cell in cells)
            or all(_THOUSANDS.fullmatch(cells[row]) for row in with_commas)
        ):
            self.fail(
                with_commas[0],
                f"the comma in {column} = {cells[with_commas[0]]!r} may be a decimal mark or a "
                "thousands separator; write plain numbers such as 1234.5",
            )
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                is_gap = cell.strip().lower() in GAPS
                values[row] = np.nan if is_gap else float(cell.replace(",", ".").replace("−", "-"))
            except ValueError:
                self.fail(row, f"{column} is {cell[:40]!r}; give a plain number, or remove the row")
        return values


def check_rows(name: str, rows: int, is_text: bool = False) -> None:
    if rows > (most := min(MAX_TEXT_ROWS, MAX_ROWS) if is_text else MAX_ROWS):
        raise InputError(
            f"{name} is over the limit of {most:,} rows; split it, and give the parts with --mosaic"
        )


def check_lines(name: str, data: bytes) -> None:
    if len(data) > min(MAX_TEXT_ROWS, MAX_ROWS):
        check_rows(name, max(map(data.count, (b"\n", b"\r"))) - HEADER_LINES, is_text=True)


def read_table(
    name: str,
    data: bytes,
    aliases: Aliases,
    required: Sequence[str],
    advice: str,
    unnamed: Sequence[str] | None = None,
    choose: Callable[[str, Sequence[str]], dict[str, int]] | None = None,
) -> Table:
    """`unnamed` lists the columns in order, for a file that has no header.

    With `choose`, which picks columns given the header's place and cells, `aliases` and `required`
    serve only to find the header.
    """
    check_lines(name, data)
    lines = text_of(data, name).replace("\r\n", "\n").replace("\r", "\n").rstrip().split("\n")
    if lines == [""]:
        raise InputError(f"{name} is empty; {advice}")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(
            f"{name} has a line over the limit of {MAX_LINE:,} characters; is it a table?"
        )
    start, separator, header = find_header(name, lines, aliases, required, unnamed)
    place = f"{name}, line {start}"
    if choose:
        found = choose(place, header)
    else:
        found = find_columns(place, header, aliases)
        require_columns(place, header, found, required, advice)
    return Table(name, lines, start, separator, header, found)
