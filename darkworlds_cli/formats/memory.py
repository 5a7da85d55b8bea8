"""A table that is already in memory, as a part that `join_parts` reads like a file's."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.column_tables import Part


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
    lengths = {key: np.shape(column)[:1] for key, column in columns.items()}
    rows = max(lengths.values(), default=())
    return Part(
        "1", list(columns), rows[0] if rows else 0, functools.partial(_load, name, columns, rows)
    )


def _load(name: str, columns: Mapping[str, Any], rows: tuple[int, ...], headings: list[str]) -> Any:
    for heading in headings:
        if np.shape(columns[heading])[:1] != rows:
            raise InputError(
                f"{name}: {heading} must hold a value for each of the {rows[0]:,} rows"
            )
    return {heading: _cells(name, heading, columns[heading]) for heading in headings}


def _cells(name: str, heading: str, column: Any) -> Any:
    """astropy's columns and masked arrays stay as they are, for their units and masks."""
    if hasattr(column, "isna"):  # pandas, whose own types hold gaps that NumPy's cannot
        is_numeric = getattr(getattr(column, "dtype", None), "kind", "O") in "iufc"
        gaps = column.isna().to_numpy()
        column = np.ma.MaskedArray(column.fillna(0) if is_numeric else column.astype(object), gaps)
    column = np.asanyarray(column)
    if column.dtype.kind == "c":
        raise InputError(f"{name}: {heading} is complex; give e1 and e2 as two real columns")
    return column
