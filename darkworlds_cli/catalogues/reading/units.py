"""RA and Dec in degrees, from the units that are stated, or else checked against the field."""

import csv
import io
import re

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.tables import GAPS, SEXAGESIMAL, Table
from darkworlds_cli.geometry import projection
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
# In galaxies a square arcminute. Ground-based catalogues have 1 to 40, and Hubble's 60 to 300.
_SPARSE, _GROUND, _SPACE, _IMPOSSIBLE = 0.1, 45, 150, 5000
_SAMPLE = 2000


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


def check_degrees(name: str, ra: Array, dec: Array) -> None:
    """Stop if positions with no stated unit make an impossible field as degrees. The message
    names the unit in which the field would be a likely one.
    """
    count, step = len(ra), len(ra) // _SAMPLE + 1
    ra, dec = ra[::step], dec[::step]
    if not _span(ra) or not (height := _span(dec)):
        return  # no unit would give these an area
    (low, high), reach = np.quantile(ra, [0.02, 0.98]), np.quantile(np.abs(dec), 0.98)
    is_on_sphere = reach <= 90 and low >= -360 and high <= 720
    fits_hours, fits_radians = low >= 0 and high <= 24, max(-low, high) < 6.3 and reach < 1.58
    # Offsets from a centre or a corner surround (0, 0), or touch it.
    is_at_zero = 60 * abs(np.median(ra)) < _span(ra) and 60 * abs(np.median(dec)) < height

    def width_in(unit: str) -> float:
        """RA is scaled so that it wraps where it should."""
        east = DEGREES_IN[unit] * ra
        east = (east - projection.centre(east, dec)[0] + 180) % 360 - 180
        return max(_span(east * np.cos(np.radians(dec))), 1e-10)

    def density_if(unit: str) -> float:
        """Taken as degrees, a field in radians is 3,300 times too dense, and one in hours 15."""
        return count * DEGREES_IN[unit] / (width_in(unit) * height)

    width = width_in("degrees") if is_on_sphere else _span(ra)
    density, flat_density = count / (width * height), count / (_span(ra) * height)
    if not is_on_sphere or (is_at_zero and flat_density < _SPARSE and height > 90):
        unit = _unit_of_offsets(flat_density)
    elif fits_hours and _suits_hours(width_in("hours") / height, density_if("hours")):
        unit = "hours"
    elif fits_radians and density_if("radians") > 4 * _SPACE:
        unit = "radians"
    elif density > _IMPOSSIBLE:
        unit = "hours" if fits_hours else None
    else:
        return
    advice = f"Use --units {unit}" if unit else "Check the RA and Dec columns"
    raise InputError(
        f"{name}: RA has no stated unit, and degrees look wrong: the field would be "
        f"{width:.3g}′ by {height:.3g}′, with {density:.3g} galaxies a square "
        f"arcminute. {advice}" + (", or --units degrees to insist" if is_on_sphere else "")
    )


def _span(degrees: Array) -> float:
    """The width in arcminutes of a uniform spread, from its middle nine tenths."""
    return float(60 * np.ptp(np.quantile(degrees, [0.05, 0.95])) / 0.9)


def _unit_of_offsets(density: float) -> str | None:
    """The unit, if any, in which the density is a likely one."""
    for unit, least in (("arcmin", 3 * _SPARSE), ("arcsec", _SPARSE / 10)):
        if least < density / DEGREES_IN[unit] ** 2 < _IMPOSSIBLE:
            return unit
    return None


def _suits_hours(aspect: float, density: float) -> bool:
    """A field in hours looks narrow, but so is a true strip from north to south. So the further it
    is from square with RA in hours, the denser it must be with RA in degrees.
    """
    return density < 3 * _IMPOSSIBLE and (  # any denser, and radians are likelier
        (0.8 < aspect < 1.25 and density > 10 * _SPARSE)
        or (0.4 < aspect < 2.5 and density > _GROUND)
        or (aspect < 4 and density > _SPACE)
    )
