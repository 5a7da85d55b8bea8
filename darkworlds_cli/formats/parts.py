"""Parts: the tables of a file that astropy reads, or one in memory. They are joined into one."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import Wanted, how_to_ignore
from darkworlds_cli.formats.tables import Table, check_rows

_METADETECTION_TABLE = re.compile(r"(?:\b|_)(noshear|unsheared|[12][pm])$", re.IGNORECASE)


class Part(NamedTuple):
    """One table of a file. `load` takes some of its headings, and gives astropy columns by them."""

    label: str
    header: Sequence[str]
    rows: int
    load: Callable[[list[str]], Any]


def part_of(name: str, data: Any) -> Part:
    """From a DataFrame, an astropy Table, a dictionary of arrays or a record array."""
    keys = getattr(getattr(data, "dtype", None), "names", None)
    if keys is None and not hasattr(data, "keys"):
        raise InputError(
            f"{name}: cannot read a {type(data).__name__}; give a file's name, a DataFrame, an "
            "astropy Table or a dictionary of arrays"
        )
    columns: dict[str, Any] = {}
    for key in keys or data.keys():
        column = data[key]
        if hasattr(column, "frame"):  # a SkyCoord
            columns |= {"ra": column.icrs.ra, "dec": column.icrs.dec}
        else:
            columns[str(key)] = column
    return part_of_columns(name, "1", columns)


def part_of_columns(name: str, label: str, columns: Mapping[str, Any]) -> Part:
    rows = max((np.shape(column)[:1] for column in columns.values()), default=()) or (0,)

    def load(headings: list[str]) -> Any:
        if short := [heading for heading in headings if np.shape(columns[heading])[:1] != rows]:
            raise InputError(
                f"{name}: {short[0]} must hold a value for each of the {rows[0]:,} rows"
            )
        return {heading: _cells(name, heading, columns[heading]) for heading in headings}

    return Part(label, list(columns), rows[0], load)


def _cells(name: str, heading: str, column: Any) -> Any:
    """astropy's columns and masked arrays stay as they are, for their units and masks."""
    if hasattr(column, "isna"):  # pandas, whose own types hold gaps that NumPy's cannot
        is_numeric = getattr(getattr(column, "dtype", None), "kind", "O") in "iufc"
        gaps = column.isna().to_numpy()
        column = np.ma.MaskedArray(column.fillna(0) if is_numeric else column.astype(object), gaps)
    if hasattr(column, "attrs"):  # a dataset of HDF5
        from astropy.table import Column

        column = Column(column[:], unit=column.attrs.get("unit"))
    column = np.asanyarray(column)
    if column.dtype.kind == "c":
        raise InputError(f"{name}: {heading} is complex; give e1 and e2 as two real columns")
    return column


def join_parts(name: str, parts: Sequence[Part], wanted: Wanted) -> Table:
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
    return Table(name, columns, first.headings, lengths, first.units)


def _load(place: str, part: Part, wanted: Wanted) -> Table:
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
    return Table(place, columns, headings, [(part.label, len(cells))], units)


def _column(table: Any, heading: str) -> Any:
    """astropy saves a SkyCoord as `coord.ra` and `coord.dec`, and reads them back as one."""
    if heading in table.keys():  # noqa: SIM118, since `in` searches an astropy table's rows
        return table[heading]
    whole, _, component = heading.partition(".")
    return getattr(table[whole], component)
