"""The wanted columns of a table, whatever its format, as numbers or as text."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.csv_output import unguarded
from darkworlds_cli.sky import Array

MAX_ROWS, MAX_TEXT_ROWS = 50_000_000, 10_000_000
GAPS = ("", "na", "n/a", "#n/a", "nan", "null", "--")  # how text shows a missing value
SEXAGESIMAL = re.compile(r"[-+−]?\d+\s*([:hd°\s])\s*\d", re.IGNORECASE)  # how such a cell begins
_GROUPED = re.compile(r"\s*[-−]?[1-9]\d{0,2}([,. \xa0\u202f'])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+\s*")
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2},\d{3}\s*")


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, Array]  # by key. One with gaps may be a masked array
    headings: dict[str, str]
    parts: Sequence[tuple[str, int]]  # the label and length of each table that was joined
    units: dict[str, str] = field(default_factory=dict)
    lines: Sequence[int] = ()  # each row's, in delimited text
    commented: Sequence[int] = ()  # the lines among them that were passed over as comments

    def __len__(self) -> int:
        return sum(rows for _, rows in self.parts)

    def fail(self, row: int, problem: str) -> NoReturn:
        place = self.name
        for label, rows in self.parts if len(self.parts) > 1 else ():
            if row < rows:
                place += f", table {label}"
                break
            row -= rows
        place += f", line {self.lines[row]}" if self.lines else f", row {row + 1}"
        raise InputError(f"{place}: {problem}")

    def stored(self, key: str) -> Array:
        """Numbers of the type that the file holds, or else text."""
        cells = np.asarray(self.columns[key])
        if cells.dtype.kind in "biuf":
            return cells
        words = np.strings.decode(cells, errors="replace") if cells.dtype.kind == "S" else cells
        return np.where(np.ma.getmask(self.columns[key]), "", np.strings.strip(words.astype(str)))

    def text(self, key: str) -> list[str]:
        return [unguarded(str(cell)) for cell in self.stored(key)]

    def numbers(self, key: str, gaps: bool = False) -> Array:
        """With `gaps`, empty cells and NaN are let through as NaN."""
        cells = self.stored(key)
        values = (
            self._parse(key, cells.tolist()) if cells.dtype.kind == "U" else cells.astype(float)
        )
        values[np.ma.getmask(self.columns[key])] = np.nan
        if not gaps and not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            found = repr(str(cells[row])) if self.lines and cells[row] else "empty or not finite"
            self.fail(row, f"{key} is {found}; give a finite number, or remove the row")
        return values

    def _parse(self, key: str, cells: list[str]) -> Array:
        with contextlib.suppress(ValueError):
            return np.array(cells, float)
        cells = [cell.partition(" #")[0] for cell in cells]  # a comment may follow
        # With both marks present, as in 1,234.5 or 1.234,5, the first can only group thousands.
        cells = [c.replace(m[1], "") if (m := _GROUPED.fullmatch(c)) else c for c in cells]
        with_commas = [row for row, cell in enumerate(cells) if "," in cell]
        may_be_large = not key.startswith(("ra", "dec", "z", "redshift"))  # RA 150,214 is not
        if with_commas and (
            any("." in cell for cell in cells)
            or (may_be_large and all(_THOUSANDS.fullmatch(cells[row]) for row in with_commas))
        ):
            self.fail(
                with_commas[0],
                f"the comma in {key} = {cells[with_commas[0]]!r} may be a decimal mark or a "
                "thousands separator; write plain numbers such as 1234.5",
            )
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                is_gap = cell.strip().lower() in GAPS
                values[row] = np.nan if is_gap else float(cell.replace(",", ".").replace("−", "-"))
            except ValueError:
                self.fail(row, f"{key} is {cell[:40]!r}; give a plain number, or remove the row")
        return values


def check_rows(name: str, rows: int, is_text: bool = False) -> None:
    if rows > (most := min(MAX_TEXT_ROWS, MAX_ROWS) if is_text else MAX_ROWS):
        raise InputError(
            f"{name} is over the limit of {most:,} rows; split it, and give the parts with --mosaic"
        )
