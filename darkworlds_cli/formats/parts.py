"""A part is one table of a file, or one in memory, before any of its columns are read."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.tables import Table

Shapes = Mapping[str, tuple[int, ...]]  # of each column's cells: () for a single value
Load = Callable[[list[str]], Any]  # from some columns' names to a mapping that has their arrays
_LONGEST_VECTOR = 32  # a longer one, such as a galaxy's p(z), holds nothing that we read


class Part(NamedTuple):
    place: str  # of its header, for messages
    label: str
    header: Sequence[str]  # with no spaces around a heading
    rows: int
    read: Callable[[Mapping[str, int]], Table]  # takes the index of each key's column

    @classmethod
    def of_arrays(cls, name: str, label: str, shapes: Shapes, rows: int, load: Load) -> "Part":
        """A column g of vectors is offered as g[0], g[1] and so on."""
        items = [
            (column.strip() + (f"[{item}]" if size > 1 else ""), column, item)
            for column, shape in shapes.items()
            if (size := math.prod(shape)) <= _LONGEST_VECTOR
            for item in range(size)
        ]
        read = functools.partial(_read_arrays, name, label, items, load)
        return cls(name, label, [heading for heading, _, _ in items], rows, read)


def _read_arrays(
    name: str, label: str, items: list[tuple[str, str, int]], load: Load, found: Mapping[str, int]
) -> Table:
    loaded = load(list(dict.fromkeys(items[index][1] for index in found.values())))
    columns, headings, units = {}, {}, {}
    for key, index in found.items():
        headings[key], column, item = items[index]
        cells = _column(loaded, column)
        masked = np.ma.MaskedArray(np.asarray(cells), getattr(cells, "mask", np.ma.nomask))
        columns[key] = masked.reshape(len(cells), math.prod(cells.shape[1:]))[:, item]
        units[key] = str(getattr(cells, "unit", None) or "")
    return Table(name, columns, headings, [(label, len(cells))], units)


def _column(table: Any, heading: str) -> Any:
    """astropy saves a SkyCoord as `coord.ra` and `coord.dec`, and reads them back as one."""
    if heading in table.keys():  # noqa: SIM118, since `in` searches an astropy table's rows
        return table[heading]
    whole, _, component = heading.partition(".")
    return getattr(table[whole], component)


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
    shapes = {heading: np.shape(column) for heading, column in columns.items()}
    rows = max((shape[0] for shape in shapes.values() if shape), default=0)
    load = functools.partial(_load, name, columns)
    return Part.of_arrays(name, label, {h: shape[1:] for h, shape in shapes.items()}, rows, load)


def _load(name: str, columns: Mapping[str, Any], headings: list[str]) -> Any:
    rows = max((np.shape(columns[heading]) or (1,))[0] for heading in headings)
    if short := [heading for heading in headings if np.shape(columns[heading])[:1] != (rows,)]:
        raise InputError(f"{name}: {short[0]} must hold a value for each of the {rows:,} rows")
    return {heading: _cells(name, heading, columns[heading]) for heading in headings}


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
