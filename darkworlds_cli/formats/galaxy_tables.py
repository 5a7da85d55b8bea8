"""Open a table of galaxies as a config's `input` section says: its columns, cuts and shapes."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.astropy_formats import format_of
from darkworlds_cli.formats.columns import COLUMN_ADVICE, Wanted, parse_columns
from darkworlds_cli.formats.cuts import Cut, parse_cuts
from darkworlds_cli.formats.delimited import read_table
from darkworlds_cli.formats.files import unpacked
from darkworlds_cli.formats.parts import Part, join_parts
from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array

UNSHEARED = ("noshear", "ns", "unsheared")  # metadetection's names for the galaxies as observed


class TooFewError(InputError):
    """Too few of a file's rows are left to use."""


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
        parse_columns(self.columns)
        _parse_response(self.response)

    @property
    def side(self) -> float | None:
        """Of the field, if it is a known square."""
        return None if self.field == "auto" else self.field

    @property
    def fixed_response(self) -> float | None:
        """The response, if it is given as a number."""
        return _parse_response(self.response)[0]

    def oriented(self, e: Array) -> Array:
        """Complex shapes in our sign convention: flipped, then turned."""
        if self.flip_e1:
            e = -e.conj()
        if self.flip_e2:
            e = e.conj()
        return e * np.exp(2j * np.radians(self.turn)) if self.turn else e


def _parse_response(response: str | float | None) -> tuple[float | None, list[str]]:
    """A number, or else the columns for e1 and e2."""
    if response is None:
        return None, []
    try:
        number = float(response)
    except ValueError:
        names = [name.strip() for name in str(response).split(",")]
        if len(names) <= 2 and all(names):
            return None, [names[0], names[-1]]
    else:
        if 0.01 <= number <= 100:
            return number, []
    raise InputError("--response: give a number from 0.01 to 100, a column, or two as R11,R22")


def open_galaxies(
    name: str, data: bytes | Part, reading: Reading, redshifts: bool = True
) -> tuple[Table, Array]:
    """The table, and a mask of its rows that pass `reading.where`."""
    cuts = parse_cuts(reading.where)
    named, unnamed = parse_columns(reading.columns)
    named |= {cut.key: (cut.column,) for cut in cuts}
    if reading.response is not None:
        _, responses = _parse_response(reading.response)
        named |= {"r11": tuple(responses[:1]), "r22": tuple(responses[1:])}
    if not redshifts:
        named["z"] = ()
    table = _read(name, data, Wanted(named), unnamed)
    if not len(table):
        raise TooFewError(f"{name} has no galaxies; add rows below the header, or remove the file")
    passes = np.ones(len(table), bool)
    for cut in cuts:
        if not _picks_unsheared(cut, table):
            passes &= cut.passes(table)
    return table, passes


def _read(name: str, data: bytes | Part, wanted: Wanted, unnamed: list[str] | None) -> Table:
    if isinstance(data, Part):
        return join_parts(name, [data], wanted)
    format = format_of(data := unpacked(data, name))
    if format and not (unnamed and format.reads_as_plain_text):
        return format.read(name, data, wanted)
    required = list(dict.fromkeys(["e1", "e2", *wanted.required]))
    return read_table(name, data, wanted.landmarks, required, COLUMN_ADVICE, unnamed, wanted.choose)


def _picks_unsheared(cut: Cut, table: Table) -> bool:
    """That cut is made anyway, but only once the sheared copies have given the response."""
    is_on_type = table.headings[cut.key] == table.headings.get("shear_type")
    return is_on_type and cut.sign == "==" and cut.text in UNSHEARED
