"""From a table in RA and Dec to calibrated galaxies on the sphere, and from those to a plane."""

from dataclasses import dataclass

import numpy as np

from darkworlds_cli.catalogues import measured, metadetection, projection
from darkworlds_cli.catalogues.calibration import calibrate, find_response, holds_distortions
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.repeats import repeated
from darkworlds_cli.catalogues.unit_check import check_degrees
from darkworlds_cli.catalogues.units import read_positions
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import KEYS
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, Reading
from darkworlds_cli.sky import Array, Footprint

MIN_GALAXIES, MAX_DEGREES = 50, 5.0
_PLACEHOLDERS = (-99, -999, -9999)


@dataclass(frozen=True)
class Galaxies:
    """A field of any width. Each array has one value a galaxy."""

    ra: Array  # in degrees, from 0 to 360
    dec: Array
    e: Array  # calibrated, on axes to each galaxy's own west and north
    weight: Array
    z: Array | None  # NaN where a redshift is unknown
    notes: tuple[str, ...]  # how the file was read, for the user

    def select(self, rows: Array) -> "Galaxies":
        z = None if self.z is None else self.z[rows]
        return Galaxies(
            self.ra[rows], self.dec[rows], self.e[rows], self.weight[rows], z, self.notes
        )


class TooFewError(InputError):
    """Too few of a file's rows are left to use."""


@np.errstate(invalid="ignore", divide="ignore", over="ignore")  # such rows are dropped
def read_galaxies(
    table: GalaxyTable, passes: Array, reading: Reading, least: int = MIN_GALAXIES
) -> Galaxies:
    """From the rows that pass the user's cuts, without those that failed or that repeat another."""
    ra, dec, units_note, is_assumed = read_positions(table, reading.units)
    e, z = measured.read_shapes(table), measured.read_redshifts(table, passes)
    weight = table.numbers("weight", gaps=True) if "weight" in table.columns else np.ones(len(e))
    columns = measured.read_calibrations(table, passes)

    rows = _Rows(table, least)
    rows.drop("cut by --where", ~passes)
    rows.drop("not finite", ~(np.isfinite(ra + dec + weight) & np.isfinite(e)))
    rows.drop("with a placeholder for a position", (ra == dec) & np.isin(dec, _PLACEHOLDERS))
    rows.drop("with no weight", weight <= 0)
    rows.drop("with a placeholder for a shape", measured.placeholders(e))
    if holds_distortions(table, reading):
        rows.drop("with a wild distortion", measured.wild_distortions(e, rows.kept))
    for key, values in columns.items():
        rows.drop(f"with no {table.headings[key]}", np.isnan(values))
    metadetected = None
    if (shears := metadetection.applied_shears(table)) is not None:
        metadetected = metadetection.measure_response(*rows.of(shears, e, weight, dec))
        rows.drop("sheared copies", shears != 0)
    if is_assumed and np.count_nonzero(rows.kept) >= MIN_GALAXIES:
        check_degrees(table.name, *rows.of(ra, dec))
    _check_on_sphere(table, ra, dec, rows.kept)
    ra %= 360
    is_repeat = np.zeros(len(e), bool)
    is_repeat[rows.kept] = repeated(*rows.of(ra, dec, e))
    rows.drop("repeated", is_repeat)

    ra, dec, e, weight = rows.of(ra, dec, e, weight)
    z = None if z is None else z[rows.kept]
    columns = {key: values[rows.kept] for key, values in columns.items()}
    response = find_response(table, reading, e, weight, columns, metadetected)
    e, steps = calibrate(e, weight, columns, response)
    if shears is not None and not response:
        steps.append("no response, as the sheared copies are too few to give one; see --response")
    e = reading.oriented(e)
    notes = (
        rows.note,
        _columns_note(table),
        units_note,
        f"calibration: {', then '.join(steps) or 'none; the shapes are taken as shears'}",
        _shapes_note(e, weight),
        *([] if z is None else [_redshifts_note(z)]),
    )
    return Galaxies(ra, dec, e, weight, None if z is None or np.isnan(z).all() else z, notes)


def project_galaxies(
    sky_id: str, name: str, galaxies: Galaxies, most_degrees: float = MAX_DEGREES
) -> Catalogue:
    """On the plane that touches the sphere at their middle. `name` is their file's."""
    ra, dec = galaxies.ra, galaxies.dec
    origin = projection.centre(ra, dec)
    x, y, e = projection.project(ra, dec, galaxies.e, origin)
    is_near = x**2 + y**2 <= (3600 * np.degrees(np.tan(np.radians(most_degrees)))) ** 2
    if not is_near.all():
        stray = is_near.argmin()
        raise InputError(
            f"{name}: {np.count_nonzero(~is_near):,} of the galaxies, such as the one at "
            f"({ra[stray]:g}, {dec[stray]:g}), are not within {most_degrees:g} degrees of the "
            "field's middle; check --units, cut them with --where, or search the file as a survey "
            "with --mosaic"
        )
    width, height = np.ptp(x), np.ptp(y)
    if min(width, height) <= 1e-3 * max(width, height, 1):
        raise InputError(f"{name}: the galaxies cover no area; check the RA and Dec columns")
    footprint = Footprint.around(x, y)
    note = (
        f"field: centre RA {origin[0]:.4f}, Dec {origin[1]:.4f}; {width / 60:.1f}′ by "
        f"{height / 60:.1f}′; {3600 * len(x) / footprint.area:,.1f} galaxies a square arcminute"
    )
    notes = *galaxies.notes, note
    return Catalogue(
        sky_id, x, y, e, galaxies.weight, footprint, notes, origin=origin, z=galaxies.z
    )


def on_sphere(sky: Catalogue) -> Galaxies:
    """The inverse of `project_galaxies`."""
    ra, dec = projection.deproject(sky.x, sky.y, sky.origin)
    e = sky.e / projection.project(ra, dec, np.ones(1), sky.origin)[2]
    return Galaxies(ra, dec, e, sky.weight, sky.z, sky.notes)


def _check_on_sphere(table: GalaxyTable, ra: Array, dec: Array, kept: Array) -> None:
    """RA may run a little past 360°, in a field that straddles it."""
    if (impossible := kept & ((np.abs(dec) > 90) | (np.abs(ra) > 400))).any():
        row = int(impossible.argmax())
        table.fail(
            row,
            f"({ra[row]:g}, {dec[row]:g}) in degrees is not on the sky; "
            "check --units, or cut the row with --where",
        )


class _Rows:
    """The rows that are still in use. Each of the others counts under its first fault."""

    def __init__(self, table: GalaxyTable, least: int) -> None:
        self._table, self._least, self.kept = table, least, np.ones(len(table), bool)
        self._reasons: list[str] = []

    def drop(self, reason: str, failed: Array) -> None:
        if dropped := np.count_nonzero(self.kept & failed):
            self._reasons.append(f"{dropped:,} {reason}")
            self.kept &= ~failed
        if np.count_nonzero(self.kept) < self._least:
            raise TooFewError(
                f"{self._table.name}: {self.note}; a catalogue needs {MIN_GALAXIES} galaxies"
            )

    def of(self, *columns: Array) -> list[Array]:
        return [column[self.kept] for column in columns] if self._reasons else list(columns)

    @property
    def note(self) -> str:
        note = f"used {np.count_nonzero(self.kept):,} of {len(self.kept):,} rows"
        if len(parts := self._table.parts) > 1:
            note += f" in {len(parts)} tables ({some((label for label, _ in parts), 4)})"
        return f"{note}; dropped {', '.join(self._reasons)}" if self._reasons else note


def _columns_note(table: GalaxyTable) -> str:
    used = [
        heading if heading.lower() == key else f"{key} = {heading}"
        for key in KEYS
        if (heading := table.headings.get(key))
    ]
    return f"columns: {', '.join(used)}" + ("" if "weight" in table.columns else "; no weight")


def _shapes_note(e: Array, weight: Array) -> str:
    mean = np.average(e, weights=weight)
    noise = np.sqrt(np.average(np.abs(e - mean) ** 2, weights=weight) / 2)
    return f"shapes: noise {noise:.3f} a component; mean e1 {mean.real:+.4f}, e2 {mean.imag:+.4f}"


def _redshifts_note(z: Array) -> str:
    known = z[~np.isnan(z)]
    if not len(known):
        return "redshifts: all unknown"
    return f"redshifts: median {np.median(known):.2f}; {len(z) - len(known):,} unknown"
