"""A sky's file: in the competition's pixels, or a real catalogue in RA and Dec."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats import fits, projection
from darkworlds_cli.formats.cuts import parse_cuts
from darkworlds_cli.formats.files import unpacked
from darkworlds_cli.formats.sources import sky_id
from darkworlds_cli.formats.tables import Table, read_table
from darkworlds_cli.sky import Array, Field, Sky

MIN_CATALOGUE, MAX_DEGREES = 50, 5.0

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
_ADVICE = (
    "a competition sky has x,y,e1,e2, and a catalogue has ra,dec,e1,e2 (use --columns "
    "ra,dec,e1,e2,weight if it has no header, or --columns e1=NAME for other names)"
)


class Reading(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `input` section of a config. configs/bayesian.yaml explains each key."""

    field: Annotated[float, msgspec.Meta(gt=0, le=1e9)]
    columns: str | None
    where: str | None
    shape: Literal["shear", "distortion"]
    flip_e1: bool
    flip_e2: bool
    check_signs: bool

    def __post_init__(self) -> None:
        parse_cuts(self.where)
        _parse_columns(self.columns)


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


def parse_sky(name: str, data: bytes, reading: Reading) -> Sky:
    data, cuts = unpacked(data, name), parse_cuts(reading.where)
    renamed, unnamed = _parse_columns(reading.columns)
    cut_columns = {f"{cut.column} (in --where)": (cut.column,) for cut in cuts}
    aliases, required = _ALIASES | renamed | cut_columns, ["e1", "e2", *renamed, *cut_columns]
    table: Table | fits.FitsTable
    if fits.is_fits(data):
        table = fits.read_fits(name, data, aliases, required, _ADVICE)
    else:
        table = read_table(name, data, aliases, required, _ADVICE, unnamed)
    if not len(table):
        raise InputError(f"{name} has no galaxies; add rows below the header, or remove the file")
    passes = np.ones(len(table), bool)
    for cut in cuts:
        passes &= cut.passes(table.numbers(f"{cut.column} (in --where)", gaps=True))
    if {"ra", "dec"} <= set(table.columns):
        return _catalogue(table, passes, reading)
    if missing := [column for column in "xy" if column not in table.columns]:
        raise InputError(f"{name}: the header has no column {', '.join(missing)}; {_ADVICE}")
    return _competition_sky(table, passes, reading)


def _shapes(e1: Array, e2: Array, reading: Reading) -> Array:
    e = (-e1 if reading.flip_e1 else e1) + 1j * (-e2 if reading.flip_e2 else e2)
    return e / (1 + np.sqrt(1 - np.abs(e) ** 2)) if reading.shape == "distortion" else e


def _competition_sky(table: Table | fits.FitsTable, passes: Array, reading: Reading) -> Sky:
    x, y, e1, e2 = (table.numbers(column) for column in ("x", "y", "e1", "e2"))
    side = reading.field
    if (outside := passes & ((np.minimum(x, y) < 0) | (np.maximum(x, y) > side))).any():
        row = int(outside.argmax())
        table.fail(
            row,
            f"({x[row]:g}, {y[row]:g}) is outside the field of 0 to {side:g} px; correct it, or "
            "set input.field in a config",
        )
    if (impossible := passes & (np.hypot(e1, e2) >= 1)).any():
        row = int(impossible.argmax())
        table.fail(row, f"the ellipticity ({e1[row]:g}, {e2[row]:g}) is not below 1; correct it")
    if not passes.any():
        raise InputError(f"{table.name}: --where leaves no galaxies; loosen it")
    e = _shapes(e1[passes], e2[passes], reading)
    return Sky(sky_id(table.name), x[passes], y[passes], e, np.ones(len(e)), Field.square(side))


def _catalogue(table: Table | fits.FitsTable, passes: Array, reading: Reading) -> Sky:
    ra, dec, e1, e2 = (table.numbers(column, gaps=True) for column in ("ra", "dec", "e1", "e2"))
    weight = table.numbers("weight", gaps=True) if "weight" in table.columns else np.ones(len(ra))
    size = np.hypot(e1, e2)
    failures = {
        "cut by --where": ~passes,
        "not finite": ~np.isfinite([ra, dec, size, weight]).all(0),
        "with no weight": weight <= 0,
        "with |distortion| >= 1": (size >= 1) & (reading.shape == "distortion"),
        "with a placeholder for a shape": _placeholders(e1, e2),
    }
    kept, reasons = np.ones(len(ra), bool), []
    for reason, failed in failures.items():
        if dropped := np.count_nonzero(kept & failed):
            reasons.append(f"{dropped:,} {reason}")
        kept &= ~failed
    note = (
        f"used {kept.sum():,} of {len(ra):,} rows"
        + "; dropped " * bool(reasons)
        + ", ".join(reasons)
    )
    if kept.sum() < MIN_CATALOGUE:
        raise InputError(f"{table.name}: {note}; a catalogue needs {MIN_CATALOGUE} galaxies")

    rows, origin = np.flatnonzero(kept), projection.centre(ra[kept], dec[kept])
    strays = (np.abs(dec[kept]) > 90) | (
        projection.separation(ra[kept], dec[kept], origin) > MAX_DEGREES
    )
    if strays.any():
        row = int(rows[strays.argmax()])
        table.fail(
            row,
            f"({ra[row]:g}, {dec[row]:g}) is not within {MAX_DEGREES:g} degrees of the field's "
            "middle; give RA and Dec in degrees, and one field a file",
        )
    x, y, e = projection.project(ra[kept], dec[kept], _shapes(e1[kept], e2[kept], reading), origin)
    if min(np.ptp(x), np.ptp(y)) <= 1e-3 * max(np.ptp(x), np.ptp(y), 1):
        raise InputError(f"{table.name}: the galaxies cover no area; check the RA and Dec columns")
    used = [table.headings.get(c, "no weight") for c in ("ra", "dec", "e1", "e2", "weight")]
    notes = note, f"columns: {', '.join(used)}; shapes read as {reading.shape}"
    return Sky(sky_id(table.name), x, y, e, weight[kept], Field.around(x, y), origin, notes)


def _placeholders(e1: Array, e2: Array) -> Array:
    """What pipelines store for a failure: a wild value, or the same unlikely one many times."""
    size = np.hypot(e1, e2)
    shapes = np.column_stack([e1, e2]).view(complex)[:, 0]
    _, kind, repeats = np.unique(shapes, return_inverse=True, return_counts=True)
    common = repeats[kind] > max(5, len(size) / 200)
    return (size > 8) | (common & ((size >= 1) | (size == 0)))


def sky_lines(sky: Sky) -> Iterator[str]:
    """In the competition's layout."""
    yield "GalaxyID,x,y,e1,e2\n"
    rows = np.array([sky.x, sky.y, sky.e.real, sky.e.imag]).T.tolist()
    yield "".join(
        f"Galaxy{number},{x:.2f},{y:.2f},{e1:.6f},{e2:.6f}\n"
        for number, (x, y, e1, e2) in enumerate(rows, 1)
    )
