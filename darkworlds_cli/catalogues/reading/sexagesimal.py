"""Angles written as 06:58:35.3, -00 56 56 or 6h58m35.3s."""

import csv
import io
import re

import numpy as np

from darkworlds_cli.formats.galaxy_tables import GalaxyTable
from darkworlds_cli.formats.tables import GAPS
from darkworlds_cli.sky import Array

_START = re.compile(r"[-+−]?\d+\s*([:hd°\s])\s*\d", re.IGNORECASE)
_PLAIN = str.maketrans(dict.fromkeys(":hdmsHDMS°'\"′″\r", " ") | {"−": "-", ",": "."})


def first_mark(cells: Array) -> str | None:
    """What follows the hours or degrees of a column's first angle. None if it is not such text."""
    if cells.dtype.kind != "U":
        return None
    match = _START.match(next((cell for cell in cells if cell.lower() not in GAPS), ""))
    return match[1].lower() if match else None


def parse_sexagesimal(table: GalaxyTable, key: str, cells: Array) -> Array:
    """In hours or degrees, whichever the text counts in, and NaN for a gap.

    astropy's parser takes a minute for a large catalogue, so pandas splits the fields.
    """
    import pandas as pd

    lines = "\n".join(np.strings.replace(cells, "\n", " ").tolist()).translate(_PLAIN)
    fields = pd.read_csv(
        io.StringIO(f"0 1 2 3\n{lines}\n"),
        sep=r"\s+",
        usecols=range(4),
        index_col=False,
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
        low_memory=False,
    )
    numbers = fields.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    whole, minutes = numbers[:, 0], numbers[:, 1]
    seconds = np.where(fields["2"].isna(), 0, numbers[:, 2])
    is_sound = (minutes >= 0) & (minutes <= 60) & (seconds >= 0) & (seconds <= 60)
    for row in np.flatnonzero(~(is_sound & np.isfinite(whole) & fields["3"].isna())):
        if (cell := str(cells[row])).lower() not in GAPS:
            table.fail(int(row), f"{key} is {cell[:40]!r}; write it as the others, like 06:58:35.3")
    is_negative = np.isin(cells.astype("U1"), ["-", "−"])  # the number -00 has no sign
    return np.where(is_negative, -1, 1) * (np.abs(whole) + minutes / 60 + seconds / 3600)
