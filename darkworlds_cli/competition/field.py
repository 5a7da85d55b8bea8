"""Check that a sky's galaxies fill the field that halos will be looked for in."""

import math

import numpy as np

from darkworlds_cli.competition.labels import SIDE
from darkworlds_cli.errors import SettingError
from darkworlds_cli.formats.cuts import parse_cuts
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.sky import Sky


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
