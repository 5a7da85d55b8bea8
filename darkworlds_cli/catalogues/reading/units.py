"""RA and Dec in degrees, from the units that the file or the user states."""

import csv
import io
import re

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.tables import GAPS, SEXAGESIMAL, Table
from darkworlds_cli.sky import Array

DEGREES_IN = {
    "degrees": 1.0,
    "radians": 57.29577951308232,
    "hours": 15.0,
    "arcmin": 1 / 60,
    "arcsec": 1 / 3600,
    "mas": 1 / 3.6e6,
}
_SPELLINGS = {
    "degrees": "d|degs?|degrees?|dms|ddmmss|°",
    "radians": "rads?|radians?",
    "hours": "h|hrs?|hours?|hourangle|hms|hhmmss",
    "arcmin": "arcmins?|arcminutes?|amin",
    "arcsec": "arcsecs?|arcseconds?|asec",
    "mas": "mas",
}
_PLAIN = str.maketrans(dict.fromkeys(":hdmsHDMS°'\"′″\r", " ") | {"−": "-", ",": "."})


def stated_unit(table: Table, key: str) -> str | None:
    """An angle's unit, from the column's own or else from a heading such as `ra [rad]`, `RAdeg`."""
    # A last single letter, as in ra_h, is more likely a filter.
    after_name = re.sub(r"^(ra|dec|de|[a-z]+)|_[a-z]$", "", table.headings[key].lower())
    for text in (table.units.get(key, "").lower(), after_name):
        for word in re.findall("[a-z°]+", re.sub(r":|(?<=arc)[ _-]", "", text)):
            for unit, spellings in _SPELLINGS.items():
                if re.fullmatch(spellings, word):
                    return unit
    return None


def read_positions(table: Table, given: str | None) -> tuple[Array, Array, str, bool]:
    """RA, Dec, a note, and whether degrees were only assumed.

    `given` is --units. A column with no unit of its own takes that, or else the other's.
    """
    ra, ra_stated = _angles(table, "ra", given)
    dec, dec_stated = _angles(table, "dec", given)
    for key, stated, meant in (("ra", ra_stated, given), ("dec", dec_stated, _for_dec(given))):
        if stated and meant and stated != meant:
            raise InputError(
                f"{table.name}: the file gives {table.headings[key]} in {stated}, which --units "
                f"{given} contradicts; leave out --units, or correct the file"
            )
    ra_unit = ra_stated or given or dec_stated or "degrees"
    dec_unit = dec_stated or _for_dec(ra_unit) or "degrees"
    is_assumed = not (ra_stated or given) and ra_unit == "degrees"
    units = ra_unit if ra_unit == dec_unit else f"RA in {ra_unit} and Dec in {dec_unit}"
    source = "assumed" if is_assumed else "from --units" if given else "from the file"
    note = f"units: {units} ({source})"
    return ra * DEGREES_IN[ra_unit], dec * DEGREES_IN[dec_unit], note, is_assumed


def _for_dec(unit: str | None) -> str | None:
    return "degrees" if unit == "hours" else unit


def _angles(table: Table, key: str, given: str | None) -> tuple[Array, str | None]:
    """A column's numbers, and their unit if the file shows it."""
    cells, stated = table.stored(key), stated_unit(table, key)
    words = (cell for cell in cells if cell.lower() not in GAPS) if cells.dtype.kind == "U" else ()
    if not (start := SEXAGESIMAL.match(next(iter(words), ""))):
        return table.numbers(key, gaps=True), stated
    values, mark = _sexagesimal(table, key, cells), start[1].lower()
    if mark == "h":
        return values, "hours"
    if key == "dec" or mark in "d°" or (values > 24).any():
        return values, "degrees"
    return values, stated or ("degrees" if given == "degrees" else "hours")


def _sexagesimal(table: Table, key: str, cells: Array) -> Array:
    """06:58:35.3, -00 56 56 or 6h58m35.3s, in the hours or degrees that it counts. A gap is NaN.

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
