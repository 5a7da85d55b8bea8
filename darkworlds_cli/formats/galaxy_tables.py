"""Open a table of galaxies as a config's `input` section says: its columns, cuts and shapes."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import fits
from darkworlds_cli.formats.cuts import parse_cuts
from darkworlds_cli.formats.files import unpacked
from darkworlds_cli.formats.tables import Table, read_table
from darkworlds_cli.settings import Settings
from darkworlds_cli.sky import Array

GalaxyTable = Table | fits.FitsTable

_ALIASES = {
    "ra": ("ra", "ra_deg", "raj2000", "alpha_j2000", "alphawin_j2000", "x_world", "coord_ra"),
    "dec": (
        "dec",
        "dec_deg",
        "dej2000",
        "decj2000",
        "delta_j2000",
        "deltawin_j2000",
        "y_world",
        "coord_dec",
    ),
    "x": ("x",),
    "y": ("y",),
    "e1": ("e1", "g1", "gamma1", "shear1", "eps1", "ellip1"),
    "e2": ("e2", "g2", "gamma2", "shear2", "eps2", "ellip2"),
    "weight": ("weight", "w", "wt", "wgt", "weights"),
}
COLUMN_ADVICE = (
    "a competition sky has x,y,e1,e2, and a catalogue has ra,dec,e1,e2 (use --columns "
    "ra,dec,e1,e2,weight if it has no header, or --columns e1=NAME for other names)"
)


class Reading(Settings, frozen=True):
    """The `input` section of a config. configs/bayesian.yaml explains each key."""

    field: Annotated[float, Meta(gt=0, le=1e9)] | Literal["auto"]
    columns: str | None
    where: str | None
    shape: Literal["shear", "distortion"]
    flip_e1: bool
    flip_e2: bool
    check_signs: bool
    turn: Annotated[float, Meta(ge=-360, le=360)] = 0.0
    units: Literal["degrees", "radians", "hours", "arcmin", "arcsec"] | None = None
    response: str | float | None = None

    def __post_init__(self) -> None:
        parse_cuts(self.where)
        _parse_columns(self.columns)

    @property
    def side(self) -> float | None:
        """Of the field, if it is a known square."""
        return None if self.field == "auto" else self.field

    def shapes(self, e1: Array, e2: Array) -> Array:
        """Complex shears, in our sign convention. A distortion χ becomes χ / (1 + √(1 − |χ|²))."""
        e = (-e1 if self.flip_e1 else e1) + 1j * (-e2 if self.flip_e2 else e2)
        if self.turn:
            e = e * np.exp(2j * np.radians(self.turn))
        return e / (1 + np.sqrt(1 - np.abs(e) ** 2)) if self.shape == "distortion" else e


def _parse_columns(text: str | None) -> tuple[dict[str, tuple[str, ...]], list[str] | None]:
    """Either new names for some columns, or every column of a file that has no header."""
    parts = [part.strip() for part in text.split(",")] if text else []
    if not any("=" in part for part in parts):
        return {}, parts or None
    renamed: dict[str, tuple[str, ...]] = {
        key.strip().lower(): (name.strip(),) for key, _, name in (p.partition("=") for p in parts)
    }
    if not set(renamed) <= set(_ALIASES) or ("",) in renamed.values():
        raise InputError(f"--columns: write KEY=NAME, where KEY is one of {', '.join(_ALIASES)}")
    return renamed, None


def open_galaxies(name: str, data: bytes, reading: Reading) -> tuple[GalaxyTable, Array]:
    """The table, and a mask of its rows that pass `reading.where`."""
    data, cuts = unpacked(data, name), parse_cuts(reading.where)
    renamed, unnamed = _parse_columns(reading.columns)
    cut_columns = {f"{cut.column} (in --where)": (cut.column,) for cut in cuts}
    aliases, required = _ALIASES | renamed | cut_columns, ["e1", "e2", *renamed, *cut_columns]
    table: GalaxyTable
    if fits.is_fits(data):
        table = fits.read_fits(name, data, aliases, required, COLUMN_ADVICE)
    else:
        table = read_table(name, data, aliases, required, COLUMN_ADVICE, unnamed)
    if not len(table):
        raise InputError(f"{name} has no galaxies; add rows below the header, or remove the file")
    passes = np.ones(len(table), bool)
    for cut in cuts:
        passes &= cut.passes(table.numbers(f"{cut.column} (in --where)", gaps=True))
    return table, passes
