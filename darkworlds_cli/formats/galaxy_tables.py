"""Open a table of galaxies as a config's `input` section says: its columns, cuts and shapes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, structs

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.astropy_formats import parts_of
from darkworlds_cli.formats.columns import COLUMN_ADVICE, Wanted
from darkworlds_cli.formats.cuts import Cut, parse_cuts
from darkworlds_cli.formats.delimited import Header
from darkworlds_cli.formats.layouts import Layout, layouts, recognise
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.formats.tables import Table, check_rows
from darkworlds_cli.sky import Array

UNSHEARED = ("noshear", "ns", "unsheared", "00")  # names for metadetection's copy as observed
_IN_LABELS = {  # columns that a table's name may stand for
    "shear_type": r"(?:\b|_)(noshear|unsheared|ns|(?<=shear/)00|[12][pm])(?=/|$)",
    "bin": r"bin_?(\d+)(?=/|$)",
}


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
    layout: str | None = None
    layout_signs: bool = True

    def __post_init__(self) -> None:
        parse_cuts(self.where)
        Wanted.parse(self.columns)
        _parse_response(self.response)
        if self.layout not in (None, "none") and self.layout not in layouts():
            raise InputError(f"--layout: give none, or one of {', '.join(layouts())}")

    @property
    def states_signs(self) -> bool:
        """Whether the user has said what the file's signs are, in place of its layout."""
        return self.flip_e1 or self.flip_e2 or not self.layout_signs

    def with_layout(self, layout: Layout | None) -> "Reading":
        """With what the layout adds to the options."""
        if layout is None:
            return self
        flips = {} if self.states_signs else {f"flip_{key}": True for key in layout.flip}
        shape = "distortion" if layout.shape == "distortion" else self.shape
        return structs.replace(self, layout=layout.name, shape=shape, **flips)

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


@dataclass(frozen=True, kw_only=True)
class GalaxyTable(Table):
    layout: Layout | None
    wanted: Wanted
    first: Part  # of those that were joined. It has the columns that were not read
    others: Sequence[Part]  # the file's tables that hold no galaxies


def open_galaxies(
    name: str, data: bytes | Part, reading: Reading, redshifts: bool = True
) -> tuple[GalaxyTable, Array]:
    """The table, and a mask of its rows that pass `reading.where`."""
    table = _joined(name, *_open(name, data, reading, redshifts))
    if not len(table):
        raise TooFewError(f"{name} has no galaxies; add rows below the header, or remove the file")
    if table.layout and "ra" not in table.columns:
        raise InputError(f"{name} has no RA and Dec; name them with --columns ra=NAME,dec=NAME")
    passes = np.ones(len(table), bool)
    for cut in parse_cuts(reading.where):
        if not _picks_unsheared(cut, table):
            passes &= cut.passes(table)
    return table, passes


def is_catalogue(name: str, data: bytes, reading: Reading) -> bool:
    """Whether its galaxies have RA and Dec. Only headers are parsed."""
    parts, wanted, layout = _open(name, data, reading, redshifts=False)
    first = _with_galaxies(parts, wanted, layout)[0]
    return "ra" in wanted.choose(first.place, first.header)


def _open(
    name: str, data: bytes | Part, reading: Reading, redshifts: bool
) -> tuple[list[Part], Wanted, Layout | None]:
    wanted = Wanted.parse(reading.columns)
    named = {**wanted.named, **{cut.key: (cut.column,) for cut in parse_cuts(reading.where)}}
    if reading.response is not None:
        _, responses = _parse_response(reading.response)
        named |= {"r11": tuple(responses[:1]), "r22": tuple(responses[1:])}
    wanted = replace(wanted, named=named if redshifts else named | {"z": ()})
    required = ["e1", "e2", *wanted.required]
    header = Header(wanted.landmarks, required, COLUMN_ADVICE, wanted.unnamed, as_text=False)
    parts, layout = parts_of(name, data, header), None
    if reading.layout is not None:
        layout = None if reading.layout == "none" else layouts()[reading.layout]
    elif not wanted.is_in_pixels(parts[0].header):
        layout = recognise(name, parts, wanted.named)
    return parts, replace(wanted, laid_out=layout.aliases) if layout else wanted, layout


def _with_galaxies(parts: list[Part], wanted: Wanted, layout: Layout | None) -> list[Part]:
    covered = [part for part in parts if layout and layout.covers(part)] or parts
    with_shapes = [part for part in covered if part.rows and wanted.has_shapes(part.header)]
    return (
        [part for part in with_shapes if wanted.has_positions(part.header)]
        or with_shapes
        or [max(parts, key=lambda part: part.rows)]  # to say what it lacks
    )


def _joined(name: str, parts: list[Part], wanted: Wanted, layout: Layout | None) -> GalaxyTable:
    """Every table that has galaxies, as one."""
    chosen = _with_galaxies(parts, wanted, layout)
    check_rows(name, sum(part.rows for part in chosen))
    first, *rest = tables = [_read(part, wanted) for part in chosen]
    for part, table in zip(chosen[1:], rest, strict=True):
        if unshared := sorted(first.columns.keys() ^ table.columns.keys()):
            raise InputError(
                f"{part.place}: only one of this table and table {chosen[0].label} has a column "
                f"{unshared[0]}; {wanted.how_to_ignore(unshared[0])}"
            )
        if unlike := [key for key in ("ra", "dec") if table.units.get(key) != first.units.get(key)]:
            raise InputError(
                f"{part.place}: the unit of {some(unlike)} is not that of table {chosen[0].label}; "
                "give every table the same units"
            )
    if rest:
        columns = {k: np.ma.concatenate([t.columns[k] for t in tables]) for k in first.columns}
        first = replace(first, columns=columns, parts=[table.parts[0] for table in tables])
    others = [part for part in parts if part not in chosen]
    return GalaxyTable(**vars(first), layout=layout, wanted=wanted, first=chosen[0], others=others)


def _read(part: Part, wanted: Wanted) -> Table:
    table = part.read(wanted.choose(part.place, part.header))
    for key, pattern in _IN_LABELS.items():
        match = re.search(pattern, part.label.lower())
        if match and key not in {*table.columns, *wanted.named}:
            columns = {**table.columns, key: np.full(len(table), match[1])}
            headings = table.headings | {key: "the table's name"}
            table = replace(table, columns=columns, headings=headings)
    return table


def _picks_unsheared(cut: Cut, table: Table) -> bool:
    """That cut is made anyway, but only once the sheared copies have given the response."""
    is_on_type = table.headings[cut.key] == table.headings.get("shear_type")
    return is_on_type and cut.sign == "==" and cut.text in UNSHEARED
