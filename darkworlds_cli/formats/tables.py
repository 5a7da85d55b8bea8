"""Delimited tables, in and out. Only this module looks for the header row and the separator."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.files import text_of
from darkworlds_cli.sky import Array, Row

MAX_ROWS = 2_000_000
_SEPARATORS = (",", ";", "\t", "|", " ")
_HEADER_LINES = 200
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")

# For each column that the caller wants, the names it may go by, best first.
Aliases = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Table:
    name: str
    cells: dict[str, Sequence[str]]
    lines: Sequence[int]

    def fail(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.name}, line {self.lines[row]}: {problem}")

    def text(self, column: str) -> list[str]:
        """Cells as they were before `csv_lines` guarded them."""
        cells = (cell.strip() for cell in self.cells[column])
        return [c[1:] if c[:1] == "'" and c[1:].startswith(_FORMULA_STARTS) else c for c in cells]

    def numbers(self, column: str, gaps: bool = False) -> Array:
        """With `gaps`, empty cells and NaN are let through as NaN."""
        cells = self.cells[column]
        try:
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            values = self._untidy_numbers(column)
        if not gaps and not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            found = repr(cells[row].strip()) if cells[row].strip() else "empty"
            self.fail(row, f"{column} is {found}; give a finite number, or remove the row")
        return values

    def _untidy_numbers(self, column: str) -> Array:
        cells = self.cells[column]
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
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS + _HEADER_LINES:
        raise InputError(f"{name} is over the limit of {MAX_ROWS:,} rows; cut it down or split it")
    lines = list(io.StringIO(text_of(data, name), newline=None))
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty; {advice}")
    try:
        start, separator, header = _find_header(name, lines, aliases, required, unnamed)
        found = find_columns(f"{name}, line {start}", header, aliases)
        require_columns(f"{name}, line {start}", header, found, required, advice)
        return _read_body(name, lines, start, separator, len(header), found)
    except csv.Error as error:
        raise InputError(f"{name}: {error}; check its quotation marks") from error


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        return map(str.split, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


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
        splits = [
            (s, next(_split([line.lstrip("#")], s), []))
            for s in _SEPARATORS
            if s in line or s == " "
        ]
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


def _read_body(
    name: str, lines: list[str], start: int, separator: str, width: int, found: dict[str, int]
) -> Table:
    rows = list(_split(lines[start:], separator))
    if len(rows) < len(lines) - start:
        opened = next(n for n, row in enumerate(rows, start + 1) if "\n" in "".join(row))
        raise InputError(
            f"{name}, line {opened}: a quotation mark is not closed on its line; close it"
        )
    numbers: Sequence[int] = range(start + 1, len(lines) + 1)
    # Blank rows and comments begin with a cell that sorts before "$".
    if set(map(len, rows)) != {width} or min(rows)[0] < "$":
        numbers = [
            n for n in numbers if lines[n - 1][0] != "#" and "".join(rows[n - start - 1]).strip()
        ]
        rows = [
            _fitted(rows[n - start - 1], width, separator, f"{name}, line {n}") for n in numbers
        ]
    columns = list(zip(*rows, strict=True)) or [()] * width
    return Table(name, {column: columns[index] for column, index in found.items()}, numbers)


def _fitted(row: list[str], width: int, separator: str, place: str) -> list[str]:
    """Empty cells at the end may come and go, but a row with more in it has shifted."""
    if "".join(row[width:]).strip() or (separator == " " and len(row) < width):
        raise InputError(
            f"{place}: {len(row)} cells where {width} were expected; "
            "look for a stray separator, a decimal comma or a missing value"
        )
    return (row + [""] * width)[:width]


def csv_lines(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    yield ",".join(columns) + "\n"
    for row in rows:
        yield ",".join([_cell(row.get(column)) for column in columns]) + "\n"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    if not isinstance(value, str):
        return "" if value is None else str(value)
    value = " ".join(value.splitlines())
    if value.startswith(_FORMULA_STARTS):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if re.search('[",;#\t\r\n]', value) else value
