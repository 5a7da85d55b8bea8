"""From a table in RA and Dec to calibrated galaxies on the sphere."""

import zlib

import numpy as np

from darkworlds_cli.catalogues.catalogue import MIN_GALAXIES, Galaxies
from darkworlds_cli.catalogues.reading import calibration, doubts, shapes
from darkworlds_cli.catalogues.reading.distributions import Distributions, read_distributions
from darkworlds_cli.catalogues.reading.repeats import first_copies
from darkworlds_cli.catalogues.reading.units import check_degrees, read_positions
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import KEYS
from darkworlds_cli.formats.cuts import parse_cuts
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, Reading, TooFewError
from darkworlds_cli.formats.layouts import Layout
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array

_PLACEHOLDERS = (-99, -999, -9999)
_MOST_NOISE = 1.0  # in each component. Real catalogues have 0.2 to 0.5


@np.errstate(invalid="ignore", divide="ignore", over="ignore")  # such rows are dropped
def read_galaxies(
    table: GalaxyTable, passes: Array, reading: Reading, least: int = MIN_GALAXIES, nz_bins: int = 1
) -> Galaxies:
    """From the rows that pass the user's cuts, without those that failed or that repeat another."""
    layout, states_signs = table.layout, reading.states_signs
    reading = reading.with_layout(layout)
    if table.first.header != table.wanted.unnamed:  # else the user named them all
        doubts.check_columns(table, reading)
    ra, dec, units_note, is_assumed = read_positions(table, reading.units)
    columns = _read_columns(table, passes) | {"dec": dec}
    bins, first_bin = shapes.read_bins(table, nz_bins)
    if bins is not None:
        columns["bin"] = bins

    rows = _Rows(table, least)
    rows.drop("cut by --where", ~passes)
    _drop_failures(rows, table, reading, ra, columns)
    copies = {}
    if "shear" in columns:
        copies = rows.of(columns)
        rows.drop("sheared copies", columns["shear"] != 0)
    if is_assumed and np.count_nonzero(rows.kept) >= MIN_GALAXIES:
        check_degrees(table.name, ra[rows.kept], dec[rows.kept])
    _check_on_sphere(table, ra, dec, rows.kept)
    columns["ra"] = ra % 360
    _drop_repeats(rows, table, reading, columns)

    columns = rows.of(columns)
    response = calibration.find_response(table, reading, columns, copies)
    e, steps = calibration.calibrate(columns, response)
    e, weight, z = reading.oriented(e), columns["weight"], columns.get("z")
    notes = [
        rows.note,
        _columns_note(table),
        units_note,
        f"calibration: {', then '.join(steps) or 'none; the shapes are taken as shears'}",
        _shapes_note(table, e, weight),
        *([] if z is None else [_redshifts_note(z)]),
        *([] if bins is None else [_bins_note(columns["bin"], first_bin)]),
        *(_layout_notes(table, layout, states_signs) if layout else []),
    ]
    distributions = _own_distributions(table)
    return Galaxies(
        columns["ra"],
        columns["dec"],
        e,
        weight,
        None if z is None or np.isnan(z).all() else z,
        tuple(notes),
        _extras(table, reading, first_bin, distributions),
        bin=columns.get("bin"),
        distributions=distributions,
        needs_confirming=bool(layout and not layout.sign_confirmed and not states_signs),
        layout=layout,
        may_be_hours=is_assumed and columns["ra"].max() <= 24,
    )


def _read_columns(table: GalaxyTable, passes: Array) -> calibration.Columns:
    columns = {"e": shapes.read_shapes(table), "weight": np.ones(len(table))}
    if "weight" in table.columns:
        columns["weight"] = table.numbers("weight", gaps=True)
    if "z" in table.columns:
        columns["z"] = shapes.read_redshifts(table, passes)
    if "shear_type" in table.columns:
        columns["shear"] = calibration.applied_shears(table)
    return columns | shapes.read_calibrations(table, passes)


def _drop_failures(
    rows: "_Rows", table: GalaxyTable, reading: Reading, ra: Array, columns: calibration.Columns
) -> None:
    dec, e, weight = columns["dec"], columns["e"], columns["weight"]
    for cut in parse_cuts(table.layout.where if table.layout else None):
        if cut.key in table.columns:
            rows.drop(f"without {' '.join(cut)}", ~cut.passes(table))
    rows.drop("not finite", ~(np.isfinite(ra + dec + weight) & np.isfinite(e)))
    rows.drop("with a placeholder for a position", (ra == dec) & np.isin(dec, _PLACEHOLDERS))
    rows.drop("with no weight", weight <= 0)
    rows.drop("with a placeholder for a shape", shapes.placeholders(e))
    if calibration.holds_distortions(table, reading):
        rows.drop("with a wild distortion", shapes.wild_distortions(e, rows.kept))
    for key in (key for key in shapes.CALIBRATIONS if key in columns):
        rows.drop(f"with no {table.headings.get(key, 'response')}", np.isnan(columns[key]))
    if "bin" in columns:
        rows.drop("in no usable bin", columns["bin"] < 0)


def _drop_repeats(
    rows: "_Rows", table: GalaxyTable, reading: Reading, columns: calibration.Columns
) -> None:
    ra, dec, e = (columns[key][rows.kept] for key in ("ra", "dec", "e"))
    first, is_repeat = first_copies(ra, dec, e), np.zeros(len(table), bool)
    if reading.response is None and not {"r11", "shear"} & columns.keys():
        doubts.check_copies(table, first, e)
    is_repeat[rows.kept] = first != np.arange(len(e))
    rows.drop("repeated", is_repeat)


def _own_distributions(table: GalaxyTable) -> Distributions | None:
    """The n(z) that the file carries, unless redshifts are given in another way."""
    label = table.layout and table.layout.distributions
    parts = [part for part in table.others if label and part.label.lower().endswith(label)]
    is_needed = parts and "z" not in table.wanted.named
    return read_distributions(table.name, parts[0]) if is_needed else None


def _extras(
    table: GalaxyTable, reading: Reading, first_bin: int | None, own: Distributions | None
) -> frozenset[str]:
    keys = table.columns.keys() & {"weight", "z", "shear_type", "e1_1p", *shapes.CALIBRATIONS}
    facts = (
        "distortions" if calibration.holds_distortions(table, reading) else "",
        f"the layout {table.layout.name}" if table.layout else "",
        "" if first_bin is None else f"bins counted from {first_bin}",
        f"the n(z) with checksum {zlib.crc32(own.n.tobytes()):x}" if own else "",
    )
    return frozenset([*(f"a column {key}" for key in keys), *filter(None, facts)])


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

    def of(self, columns: calibration.Columns) -> calibration.Columns:
        rows = self.kept if self._reasons else slice(None)  # which copies nothing
        return {key: values[rows] for key, values in columns.items()}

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


def _shapes_note(table: Table, e: Array, weight: Array) -> str:
    mean = np.average(e, weights=weight)
    noise = np.sqrt(np.average(np.abs(e - mean) ** 2, weights=weight) / 2)
    if noise > _MOST_NOISE and len(e) >= MIN_GALAXIES:
        raise InputError(
            f"{table.name}: the shapes scatter by {noise:.1f} in each component, and galaxies' by "
            "about 0.3. Name the right ones with --columns e1=NAME,e2=NAME, check --response, or "
            "cut the failed rows with --where"
        )
    return f"shapes: noise {noise:.3f} a component; mean e1 {mean.real:+.4f}, e2 {mean.imag:+.4f}"


def _redshifts_note(z: Array) -> str:
    known = z[~np.isnan(z)]
    if not len(known):
        return "redshifts: all unknown"
    return f"redshifts: median {np.median(known):.2f}; {len(z) - len(known):,} unknown"


def _bins_note(bins: Array, first: int | None) -> str:
    counts = "; ".join(f"{count:,}" for count in np.bincount(bins))
    return f"bins: counted from {first}, with {counts} galaxies"


def _layout_notes(table: GalaxyTable, layout: Layout, states_signs: bool) -> list[str]:
    signs = "signs as given" if states_signs else layout.signs
    notes = [f"layout: {layout.name} ({layout.title}); {signs}"]
    for cut in parse_cuts(layout.where):
        if cut.key not in table.columns:
            notes.append(f"there is no column {cut.column}, so the layout's cut was not made")
    if layout.lacks:
        lack = f"the file lacks its survey's corrections for {layout.lacks}"
        notes.append(f"masses may be off by a few per cent, as {lack}")
    return notes
