"""From a table in RA and Dec to a catalogue, without the rows that cannot be used."""

import numpy as np

from darkworlds_cli.catalogues import projection
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, Reading
from darkworlds_cli.sky import Array, Footprint

MIN_GALAXIES, MAX_DEGREES = 50, 5.0


def read_catalogue(sky_id: str, table: GalaxyTable, passes: Array, reading: Reading) -> Catalogue:
    ra, dec, e1, e2 = (table.numbers(column, gaps=True) for column in ("ra", "dec", "e1", "e2"))
    weight = table.numbers("weight", gaps=True) if "weight" in table.columns else np.ones(len(ra))
    size = np.hypot(e1, e2)
    kept, note = _drop(
        {
            "cut by --where": ~passes,
            "not finite": ~(np.isfinite(ra + dec) & np.isfinite(size + weight)),
            "with no weight": weight <= 0,
            "with |distortion| >= 1": (size >= 1) & (reading.shape == "distortion"),
            "with a placeholder for a shape": _placeholders(e1, e2),
        }
    )
    if kept.sum() < MIN_GALAXIES:
        raise InputError(f"{table.name}: {note}; a catalogue needs {MIN_GALAXIES} galaxies")

    ra, dec, e1, e2, weight = (column[kept] for column in (ra, dec, e1, e2, weight))
    origin = projection.centre(ra, dec)
    strays = (np.abs(dec) > 90) | (projection.separation(ra, dec, origin) > MAX_DEGREES)
    if strays.any():
        stray = strays.argmax()
        table.fail(
            int(np.flatnonzero(kept)[stray]),
            f"({ra[stray]:g}, {dec[stray]:g}) is not within {MAX_DEGREES:g} degrees of the field's "
            "middle; give RA and Dec in degrees, and one field a file",
        )
    x, y, e = projection.project(ra, dec, reading.shapes(e1, e2), origin)
    if min(np.ptp(x), np.ptp(y)) <= 1e-3 * max(np.ptp(x), np.ptp(y), 1):
        raise InputError(f"{table.name}: the galaxies cover no area; check the RA and Dec columns")
    used = [table.headings.get(c, "no weight") for c in ("ra", "dec", "e1", "e2", "weight")]
    notes = note, f"columns: {', '.join(used)}; shapes read as {reading.shape}"
    return Catalogue(sky_id, x, y, e, weight, Footprint.around(x, y), notes, origin=origin)


def _drop(failures: dict[str, Array]) -> tuple[Array, str]:
    """The rows that fail in none of these ways, and a note that counts each under its first."""
    kept, reasons = np.ones_like(next(iter(failures.values()))), []
    for reason, failed in failures.items():
        if dropped := np.count_nonzero(kept & failed):
            reasons.append(f"{dropped:,} {reason}")
        kept &= ~failed
    note = f"used {kept.sum():,} of {len(kept):,} rows"
    return kept, f"{note}; dropped {', '.join(reasons)}" if reasons else note


def _placeholders(e1: Array, e2: Array) -> Array:
    """What pipelines store for a failure: a wild value, or the same unlikely one many times."""
    size = np.hypot(e1, e2)
    shapes = np.column_stack([e1, e2]).view(complex)[:, 0]
    _, kind, repeats = np.unique(shapes, return_inverse=True, return_counts=True)
    common = repeats[kind] > max(5, len(size) / 200)
    return (size > 8) | (common & ((size >= 1) | (size == 0)))
