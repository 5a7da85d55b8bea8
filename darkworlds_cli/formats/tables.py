"""Read delimited tables. Only this module looks for the header row and the separator."""

import contextlib
import csv
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NoReturn

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.csv_output import unguarded
from darkworlds_cli.formats.files import text_of
from darkworlds_cli.sky import Array

MAX_ROWS, MAX_LINE = 2_000_000, 100_000
_SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_LINES = 200
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors begin with # too
_GROUPED = re.compile(r"\s*[-−]?[1-9]\d{0,2}([,. \xa0\u202f'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+\s*")
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")

# For each column that the caller wants, the names it may go by, best first.
Aliases = Mapping[str, Sequence[str]]


class Table:
    """The wanted columns of a file's rows."""

    def __init__(
        self,
        name: str,
        body: list[str],
        skipped: int,
        separator: str,
        header: Sequence[str],
        found: dict[str, int],
    ):
        self.name, self.columns = name, found
        self.headings = {column: header[index].strip() for column, index in found.items()}
        self._body, self._skipped, self._separator, self._width = (
            body,
            skipped,
            separator,
            len(header),
        )

    def __len__(self) -> int:
        return len(self._rows[0]) if self._plain is None else len(self._body)

    def fail(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.name}, line {self._rows[0][row]}: {problem}")

    def cells(self, column: str) -> list[str]:
        return [row[self.columns[column]] for row in self._rows[1]]

    @functools.cached_property
    def _plain(self) -> dict[str, Array] | None:
        """The columns from NumPy's parser, which is far quicker, if they are plain numbers."""
        body, separator = self._body, self._separator
        if separator == " ":
            widths = set(map(len, map(str.split, body)))
        else:
            widths = {count + 1 for count in set(map(str.count, body, itertools.repeat(separator)))}
        if widths != {self._width} or '"' in "".join(body):
            return None
        try:
            delimiter, wanted = separator.strip(" ") or None, list(self.columns.values())
            values = np.loadtxt(body, float, "#", delimiter, usecols=wanted, ndmin=2)
        except ValueError:
            return None
        return (
            dict(zip(self.columns, values.T.copy(), strict=True))
            if len(values) == len(body)
            else None
        )

    @functools.cached_property
    def _rows(self) -> tuple[list[int], list[list[str]]]:
        """The line numbers and the cells of all rows but comments and blanks."""
        numbers, rows = [], []
        lines = ("" if _COMMENT.match(line) else line for line in self._body)
        for number, row in _numbered_rows(self.name, lines, self._skipped, self._separator):
            if not "".join(row).strip():
                continue
            # Empty cells at the end may come and go, but a row with more in it has shifted.
            if "".join(row[self._width :]).strip() or (
                self._separator == " " and len(row) < self._width
            ):
                raise InputError(
                    f"{self.name}, line {number}: {len(row)} cells, not {self._width}; "
                    "look for a stray separator, a decimal comma or a missing value"
                )
            numbers.append(number)
            rows.append(row + [""] * (self._width - len(row)))
        return numbers, rows

    def text(self, column: str) -> list[str]:
        return [unguarded(cell.strip()) for cell in self.cells(column)]

    def numbers(self, column: str, gaps: bool = False) -> Array:
        """With `gaps`, empty cells and NaN are let through as NaN."""
        values = self._untidy_numbers(column) if self._plain is None else self._plain[column]
        if not gaps and not np.isfinite(values).all():
            row, cells = int(np.isfinite(values).argmin()), self.cells(column)
            found = repr(cells[row].strip()) if cells[row].strip() else "empty"
            self.fail(row, f"{column} is {found}; give a finite number, or remove the row")
        return values

    def _untidy_numbers(self, column: str) -> Array:
        # With both marks present, as in 1,234.5 or 1.234,5, the first can only group thousands.
        cells = [
            c.replace(m[1], "") if (m := _GROUPED.fullmatch(c)) else c for c in self.cells(column)
        ]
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
                is_gap = cell.strip().lower() in ("", "na", "n/a", "#n/a", "null", "--")
                values[row] = np.nan if is_gap else float(cell.replace(",", ".").replace("−", "-"))
            except ValueError:
                self.fail(row, f"{column} is {cell[:40]!r}; give a plain number, or remove the row")
        return values


def find_columns(name: str, header: Sequence[str], aliases: Aliases) -> dict[str, int]:
    """Where each wanted column is. An exact name wins over one in other case or punctuation."""
    exact, loose = [cell.strip() for cell in header], [_loosely(cell) for cell in header]
    found = {}
    for column, names in aliases.items():
        for alias in names:
            cells, target = (exact, alias) if alias in exact else (loose, _loosely(alias))
            if cells.count(target) > 1:
                raise InputError(f"{name}: two columns could be {column}; rename or remove one")
            if target in cells:
                found[column] = cells.index(target)
                break
    return found


@functools.lru_cache(maxsize=1024)
def _loosely(name: str) -> str:
    return re.sub(r"[(\[].*|[\W_]", "", name).casefold()  # units in brackets go too


def require_columns(
    place: str, header: Sequence[str], found: Iterable[str], required: Iterable[str], advice: str
) -> None:
    if missing := [column for column in required if column not in found]:
        seen = some((cell.strip()[:20] for cell in header), 12)
        raise InputError(f"{place}: no column {', '.join(missing)} among {seen}; {advice}")


def read_table(
    name: str,
    data: bytes,
    aliases: Aliases,
    required: Sequence[str],
    advice: str,
    unnamed: Sequence[str] | None = None,
) -> Table:
    """`unnamed` lists the columns in order, for a file that has no header."""
    if len(data) > MAX_ROWS and max(map(data.count, (b"\n", b"\r"))) > MAX_ROWS + _HEADER_LINES:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows; cut it down or split it")
    lines = text_of(data, name).replace("\r\n", "\n").replace("\r", "\n").rstrip().split("\n")
    if lines == [""]:
        raise InputError(f"{name} is empty; {advice}")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(
            f"{name} has a line over the limit of {MAX_LINE:,} characters; is it a table?"
        )
    start, separator, header = _find_header(name, lines, aliases, required, unnamed)
    found = find_columns(f"{name}, line {start}", header, aliases)
    require_columns(f"{name}, line {start}", header, found, required, advice)
    return Table(name, lines[start:], start, separator, header, found)


def _numbered_rows(
    name: str, lines: Iterable[str], skipped: int, separator: str
) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        yield from enumerate(map(str.split, lines), skipped + 1)
        return
    reader, number = csv.reader(lines, delimiter=separator, skipinitialspace=True), skipped + 1
    with contextlib.suppress(csv.Error):
        for row in reader:
            # A quoted cell may hold a line break, but an unclosed one would swallow whole rows.
            if (
                skipped + reader.line_num > number
                and max(cell.count(separator) for cell in row) > 2
            ):
                break
            yield number, row
            number = skipped + reader.line_num + 1
        else:
            return
    raise InputError(f"{name}, line {number}: a quotation mark is never closed; close or remove it")


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _find_header(
    name: str,
    lines: list[str],
    aliases: Aliases,
    required: Sequence[str],
    unnamed: Sequence[str] | None,
) -> tuple[int, str, Sequence[str]]:
    """How many lines come before the data, the separator, and the columns' names."""
    known = {_loosely(alias): column for column, names in aliases.items() for alias in names}
    best: tuple[int, int, str, Sequence[str]] = (-1, 0, ",", [])
    for index, line in enumerate(lines[:_HEADER_LINES]):
        splits = [(s, _split(line.lstrip("#"), s)) for s in _SEPARATORS if s in line or s == " "]
        for separator, cells in splits:
            named = {known.get(_loosely(cell)) for cell in cells} - {None}
            # A sentence may mention every column, but a comment or title is not followed by data.
            if named.issuperset(required) and _heads_data(lines, index, separator, len(cells)):
                return index + 1, separator, cells
            if len(named) > best[0] and line.strip():
                best = len(named), index + 1, separator, cells
        if unnamed and best[0] < 2 and not line.startswith("#"):
            for separator, cells in reversed(splits):
                if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= max(
                    len(required) - 1, 2
                ):
                    width = len(cells) - [bool(c.strip()) for c in cells][::-1].index(True)
                    if width != len(unnamed):
                        raise InputError(
                            f"{name}, line {index + 1}: {width} columns, but with no header they "
                            f"are taken as the {len(unnamed)} of {','.join(unnamed)}; name each one"
                        )
                    return index, separator, unnamed
    return best[1:]


def _heads_data(lines: list[str], index: int, separator: str, width: int) -> bool:
    following = next((line for line in lines[index + 1 : index + 20] if line.strip()), None)
    if separator != " " or following is None:
        return True
    return len(following.split()) == width and not following.startswith("#")
