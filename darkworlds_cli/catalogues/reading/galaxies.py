"""From a table in RA and Dec to calibrated galaxies on the sphere."""

import numpy as np

from darkworlds_cli.catalogues.catalogue import MIN_GALAXIES, Galaxies
from darkworlds_cli.catalogues.reading import calibration, shapes
from darkworlds_cli.catalogues.reading.repeats import repeated
from darkworlds_cli.catalogues.reading.unit_check import check_degrees
from darkworlds_cli.catalogues.reading.units import read_positions
from darkworlds_cli.errors import some
from darkworlds_cli.formats.columns import KEYS
from darkworlds_cli.formats.galaxy_tables import Reading, TooFewError
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array

_PLACEHOLDERS = (-99, -999, -9999)


@np.errstate(invalid="ignore", divide="ignore", over="ignore")  # such rows are dropped
def read_galaxies(
    table: Table, passes: Array, reading: Reading, least: int = MIN_GALAXIES
) -> Galaxies:
    """From the rows that pass the user's cuts, without those that failed or that repeat another."""
    ra, dec, units_note, is_assumed = read_positions(table, reading.units)
    e, z = shapes.read_shapes(table), shapes.read_redshifts(table, passes)
    weight = table.numbers("weight", gaps=True) if "weight" in table.columns else np.ones(len(e))
    columns = shapes.read_calibrations(table, passes)

    rows = _Rows(table, least)
    rows.drop("cut by --where", ~passes)
    rows.drop("not finite", ~(np.isfinite(ra + dec + weight) & np.isfinite(e)))
    rows.drop("with a placeholder for a position", (ra == dec) & np.isin(dec, _PLACEHOLDERS))
    rows.drop("with no weight", weight <= 0)
    rows.drop("with a placeholder for a shape", shapes.placeholders(e))
    if calibration.holds_distortions(table, reading):
        rows.drop("with a wild distortion", shapes.wild_distortions(e, rows.kept))
    for key, values in columns.items():
        rows.drop(f"with no {table.headings[key]}", np.isnan(values))
    metadetected = None
    if (shears := calibration.applied_shears(table)) is not None:
        metadetected = calibration.measure_response(*rows.of(shears, e, weight, dec))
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
    response = calibration.find_response(table, reading, e, weight, columns, metadetected)
    e, steps = calibration.calibrate(e, weight, columns, response)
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
    z = None if z is None or np.isnan(z).all() else z
    return Galaxies(ra, dec, e, weight, z, notes, _extras(table, reading))


def _extras(table: Table, reading: Reading) -> frozenset[str]:
    keys = table.columns.keys() & {"weight", "z", "shear_type", *shapes.CALIBRATIONS}
    distortions = ["distortions"] * calibration.holds_distortions(table, reading)
    return frozenset([*(f"a column {key}" for key in keys), *distortions])


def _check_on_sphere(table: Table, ra: Array, dec: Array, kept: Array) -> None:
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

    def __init__(self, table: Table, least: int) -> None:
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


def _columns_note(table: Table) -> str:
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
