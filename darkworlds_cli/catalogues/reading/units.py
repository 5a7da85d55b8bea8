"""RA and Dec in degrees, from the units that the file or the user states."""

import re
from typing import NamedTuple

from darkworlds_cli.catalogues.reading.sexagesimal import first_mark, parse_sexagesimal
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.galaxy_tables import GalaxyTable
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


class Positions(NamedTuple):
    ra: Array
    dec: Array
    note: str
    is_assumed: bool  # nothing said what unit RA is in


def stated_unit(table: GalaxyTable, key: str) -> str | None:
    """An angle's unit, from the column's own or else from a heading such as `ra [rad]`, `RAdeg`."""
    # A last single letter, as in ra_h, is more likely a filter.
    after_name = re.sub(r"^(ra|dec|de|[a-z]+)|_[a-z]$", "", table.headings[key].lower())
    for text in (table.units.get(key, "").lower(), after_name):
        for word in re.findall("[a-z°]+", re.sub(r":|(?<=arc)[ _-]", "", text)):
            for unit, spellings in _SPELLINGS.items():
                if re.fullmatch(spellings, word):
                    return unit
    return None


def read_positions(table: GalaxyTable, given: str | None) -> Positions:
    """`given` is --units. A column with no unit of its own takes that, or else the other's."""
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
    return Positions(
        ra * DEGREES_IN[ra_unit],
        dec * DEGREES_IN[dec_unit],
        f"units: {units} ({source})",
        is_assumed,
    )


def _for_dec(unit: str | None) -> str | None:
    return "degrees" if unit == "hours" else unit


def _angles(table: GalaxyTable, key: str, given: str | None) -> tuple[Array, str | None]:
    """A column's numbers, and their unit if the file shows it."""
    cells, stated = table.stored(key), stated_unit(table, key)
    if not (mark := first_mark(cells)):
        return table.numbers(key, gaps=True), stated
    values = parse_sexagesimal(table, key, cells)
    if mark == "h":
        return values, "hours"
    if key == "dec" or mark in "d°" or (values > 24).any():
        return values, "degrees"
    return values, stated or ("degrees" if given == "degrees" else "hours")
