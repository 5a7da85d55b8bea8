"""The wanted columns of a file that astropy reads, joined over every table that has them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import Wanted, how_to_ignore
from darkworlds_cli.formats.tables import GAPS, check_rows
from darkworlds_cli.sky import Array

_METADETECTION_TABLE = re.compile(r"(?:\b|_)(noshear|unsheared|[12][pm])$", re.IGNORECASE)


class Part(NamedTuple):
    """One table of a file. `load` takes some of its headings, and gives astropy columns by them."""

    label: str
    header: Sequence[str]
    rows: int
    load: Callable[[list[str]], Any]


@dataclass(frozen=True)
class ColumnTable:
    """Answers as `tables.Table` does."""

    name: str
    columns: dict[str, np.ma.MaskedArray]
    headings: dict[str, str]
    units: dict[str, str]
    parts: Sequence[tuple[str, int]]  # the label and length of each table that was read

    def __len__(self) -> int:
        return sum(rows for _, rows in self.parts)

    def fail(self, row: int, problem: str) -> NoReturn:
        place = self.name
        for label, rows in self.parts if len(self.parts) > 1 else ():
            if row < rows:
                place += f", table {label}"
                break
            row -= rows
        raise InputError(f"{place}, row {row + 1}: {problem}")

    def stored(self, column: str) -> Array:
        cells = self.columns[column]
        if cells.dtype.kind in "biuf":
            return cells.data
        is_bytes = cells.dtype.kind == "S"
        words = np.strings.decode(cells.data, errors="replace") if is_bytes else cells.data
        return np.where(np.ma.getmaskarray(cells), "", np.strings.strip(words.astype(str)))

    def numbers(self, column: str, gaps: bool = False) -> Array:
        stored = self.stored(column)
        values = self._parse(column, stored) if stored.dtype.kind == "U" else stored.astype(float)
        values[np.ma.getmaskarray(self.columns[column])] = np.nan
        if not gaps and not np.isfinite(values).all():
            self.fail(int(np.isfinite(values).argmin()), f"{column} is not a finite number")
        return values

    def _parse(self, column: str, words: Array) -> Array:
        values = np.empty(len(words))
        for row, word in enumerate(words.tolist()):
            try:
                values[row] = np.nan if word.lower() in GAPS else float(word)
            except ValueError:
                self.fail(row, f"{column} is {word[:40]!r}, which is not a number")
        return values


def join_parts(name: str, parts: Sequence[Part], wanted: Wanted) -> ColumnTable:
    if not parts:
        raise InputError(f"{name} holds no table; give a catalogue of galaxies, not an image")
    with_shapes = [part for part in parts if part.rows and wanted.has_shapes(part.header)]
    chosen = (
        [part for part in with_shapes if wanted.has_positions(part.header)]
        or with_shapes
        or [max(parts, key=lambda part: part.rows)]  # to say what it lacks
    )
    check_rows(name, sum(part.rows for part in chosen))
    places = [f"{name}, table {part.label}" if len(parts) > 1 else name for part in chosen]
    tables = [_load(place, part, wanted) for place, part in zip(places, chosen, strict=True)]
    first = tables[0]
    for place, table in zip(places, tables, strict=True):
        if unshared := sorted(first.columns.keys() ^ table.columns.keys()):
            raise InputError(
                f"{place}: only one of this table and table {chosen[0].label} has a column "
                f"{unshared[0]}; {how_to_ignore(unshared[0])}"
            )
        if unlike := [key for key in ("ra", "dec") if table.units.get(key) != first.units.get(key)]:
            raise InputError(
                f"{place}: the unit of {some(unlike)} is not that of table {chosen[0].label}; "
                "give every table the same units"
            )
    columns = {key: np.ma.concatenate([t.columns[key] for t in tables]) for key in first.columns}
    lengths = [length for table in tables for length in table.parts]
    return ColumnTable(name, columns, first.headings, first.units, lengths)


def _load(place: str, part: Part, wanted: Wanted) -> ColumnTable:
    headings = {key: part.header[i] for key, i in wanted.choose(place, part.header).items()}
    loaded = part.load(list(dict.fromkeys(headings.values())))
    columns, units = {}, {}
    for key, heading in headings.items():
        cells = _column(loaded, heading)
        if cells.size != len(cells):
            raise InputError(f"{place}: {heading} must hold one value a row; see --columns")
        mask = getattr(cells, "mask", np.ma.nomask)
        columns[key] = np.ma.MaskedArray(np.asarray(cells), mask).reshape(-1)
        units[key] = str(getattr(cells, "unit", None) or "")
    if (copy := _METADETECTION_TABLE.search(part.label)) and "shear_type" not in wanted.named:
        columns.setdefault("shear_type", np.ma.MaskedArray(np.full(len(cells), copy[1].lower())))
        headings.setdefault("shear_type", "the table's name")
    return ColumnTable(place, columns, headings, units, [(part.label, len(cells))])


def _column(table: Any, heading: str) -> Any:
    """astropy saves a SkyCoord as `coord.ra` and `coord.dec`, and reads them back as one."""
    if heading in table.keys():  # noqa: SIM118, since `in` searches an astropy table's rows
        return table[heading]
    whole, _, component = heading.partition(".")
    return getattr(table[whole], component)
