"""Read a sky in the competition's pixels, and check that its galaxies fill their field."""

import math

import numpy as np

from darkworlds_cli.competition.labels import SIDE
from darkworlds_cli.errors import InputError, SettingError
from darkworlds_cli.formats.columns import COLUMN_ADVICE
from darkworlds_cli.formats.cuts import parse_cuts
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array, Footprint, Sky


def read_pixels(sky_id: str, table: Table, passes: Array, reading: Reading) -> Sky:
    """These skies are simulated, so a bad row is an error and is never dropped."""
    if missing := [column for column in "xy" if column not in table.columns]:
        raise InputError(
            f"{table.name}: the header has no column {', '.join(missing)}; {COLUMN_ADVICE}"
        )
    if reading.units or reading.response is not None:
        raise InputError(
            f"{table.name} has x and y in pixels, not RA and Dec; leave out --units and "
            "--response, or name the positions with --columns ra=NAME,dec=NAME"
        )
    x, y, e1, e2 = (table.numbers(column) for column in ("x", "y", "e1", "e2"))
    side = reading.side
    if side and (outside := passes & ((np.minimum(x, y) < 0) | (np.maximum(x, y) > side))).any():
        row = int(outside.argmax())
        table.fail(
            row,
            f"({x[row]:g}, {y[row]:g}) is outside the field of 0 to {side:g} px; correct it, "
            "or give the field's side as --field (input.field in a config)",
        )
    if (impossible := passes & (np.hypot(e1, e2) >= 1)).any():
        row = int(impossible.argmax())
        table.fail(row, f"the ellipticity ({e1[row]:g}, {e2[row]:g}) is not below 1; correct it")
    if not passes.any():
        raise InputError(f"{table.name}: --where leaves no galaxies; loosen it")
    x, y, e = x[passes], y[passes], reading.oriented((e1 + 1j * e2)[passes])
    if reading.shape == "distortion":  # exact, for shapes with no measurement noise
        e = e / (1 + np.sqrt(1 - np.abs(e) ** 2))
    if not side and not min(np.ptp(x), np.ptp(y)):
        raise InputError(f"{table.name}: the galaxies cover no area; give --field a side")
    footprint = Footprint.square(side) if side else Footprint.around(x, y)
    return Sky(sky_id, x, y, e, np.ones(len(e)), footprint)


def check_field(name: str, sky: Sky, reading: Reading, length_scale: float) -> None:
    """`length_scale` is that of the method's halos, which a field must be larger than."""
    width, height = float(np.ptp(sky.x)), float(np.ptp(sky.y))
    spans = f"x {sky.x.min():.4g} to {sky.x.max():.4g}, y {sky.y.min():.4g} to {sky.y.max():.4g}"
    is_cropped = any(cut.column.lower() in ("x", "y") for cut in parse_cuts(reading.where))
    is_short = reading.side and not is_cropped and _fall_short(sky, reading.side)
    extent = max(width, height) if is_short else max(sky.footprint.width, sky.footprint.height)
    if extent < length_scale:
        raise SettingError(
            f"{name}: the galaxies span {spans}, less than one of this model's halos, so these "
            f"are not its pixels. Rescale x and y to fill a field of {SIDE:g} px, which is the "
            "default input.field (--field)",
            setting="scale",
        )
    if is_short:
        side = float(f"{max(sky.x.max(), sky.y.max()):.2g}")
        is_square = side >= max(sky.x.max(), sky.y.max()) and not _fall_short(sky, side)
        raise SettingError(
            f"{name}: the galaxies span only {spans}, but input.field is {reading.side:g} px. "
            + (f"Give the field's side, as in --field {side:g}, or " if is_square else "Give ")
            + "--field auto to search just the area that they cover",
            setting="field",
        )


def _fall_short(sky: Sky, side: float) -> bool:
    """Beyond chance: N galaxies all keep within a share f of a side about fᴺ of the time."""
    share = max(min(np.ptp(sky.x), np.ptp(sky.y)) / side, 1e-9)
    return share < 0.97 and (len(sky) - 2) * math.log(share) < -25
