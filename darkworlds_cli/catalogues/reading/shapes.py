"""A catalogue's shapes, and the columns that go with them, as the file holds them."""

import shlex
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.reading.units import DEGREES_IN, stated_unit
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.columns import IGNORED, loose_names, loosely
from darkworlds_cli.formats.galaxy_tables import GalaxyTable
from darkworlds_cli.sky import Array


class _Meaning(NamedTuple):
    name: str
    low: float  # the median of the values' sizes lies between these two
    high: float
    wild: float  # a value of this size stands for a failure


_RESPONSE = _Meaning("a shear response", 0.05, 3, 90)
_ADDITIVE = _Meaning("an additive shear bias", 0, 0.2, 5)
CALIBRATIONS = {
    "m": _Meaning("a multiplicative shear bias", 0, 0.6, 5),
    "m_sel": _Meaning("a selection bias", 0, 0.6, 90),
    "c1": _ADDITIVE,
    "c2": _ADDITIVE,
    "rms_e": _Meaning("the scatter of intrinsic shapes", 0.05, 0.7, 1),
    "r11": _RESPONSE,
    "r22": _RESPONSE,
    "r_sel": _Meaning("a selection response", 0, 0.3, 90),
}
_REDSHIFT = _Meaning("a redshift", 0, 7, 9.9)
_BIN = _Meaning("a redshift bin", 0, 30, 90)
_LARGEST_SHAPE = 8
STEP = 0.01  # the shear that metacalibration and metadetection give their copies
_PLACEHOLDER = 90  # such as -99, 99 and -9999


def read_shapes(table: GalaxyTable) -> Array:
    """e1 + i·e2, or (a − b) / (a + b) · exp(2iθ)."""
    if "theta" not in table.columns:
        return table.numbers("e1", gaps=True) + 1j * table.numbers("e2", gaps=True)
    a, b, theta = (table.numbers(key, gaps=True) for key in ("a", "b", "theta"))
    # Galaxies point every way, so in degrees their angles could not nearly all be this small.
    is_small = np.count_nonzero(np.abs(theta) < 6.3) > 0.8 * np.isfinite(theta).sum()
    theta *= DEGREES_IN[stated_unit(table, "theta") or ("radians" if is_small else "degrees")]
    # Our angles run from west to north. SExtractor's run from east to north, or north to east.
    if (heading := loosely(table.headings["theta"])).endswith("world"):
        theta = -theta
    elif heading.endswith(("j2000", "b1950", "sky")):
        theta = 90 + theta
    return (a - b) / np.where(a > 0, a + b, np.nan) * np.exp(2j * np.radians(theta))


def placeholders(e: Array) -> Array:
    """What pipelines store for a failure: a wild value, or the same unlikely one many times."""
    size = np.abs(e)
    is_placeholder = size > _LARGEST_SHAPE
    unlikely = np.flatnonzero(((size >= 1) & (size <= _LARGEST_SHAPE)) | (size == 0))
    _, kind, repeats = np.unique(e[unlikely], return_inverse=True, return_counts=True)
    is_placeholder[unlikely] = repeats[kind] > max(5, len(e) / 200)
    return is_placeholder


def wild_distortions(chi: Array, kept: Array) -> Array:
    """Noise takes a distortion past 1, but only a failure takes it past both 2 and about 5σ."""
    size = np.abs(chi)
    return size > max(2, 4.5 * np.median(size[kept]))


def read_calibrations(table: GalaxyTable, passes: Array) -> dict[str, Array]:
    """Those of the columns that the table has, with NaN for a placeholder."""
    columns = {}
    for key, meaning in CALIBRATIONS.items():
        if key in table.columns:
            values = _numbers(table, key)
            if key == "m":
                _refuse_one_plus_m(table, values[passes])
            _check(table, key, meaning, np.abs(values[passes]))
            columns[key] = np.where(np.abs(values) < meaning.wild, values, np.nan)
    for n in "12" if "e1_1p" in table.columns else ():
        plus, minus = (table.numbers(f"e{n}_{n}{sign}", gaps=True) for sign in "pm")
        is_sound = np.maximum(np.abs(plus), np.abs(minus)) <= _LARGEST_SHAPE
        columns[f"r{n}{n}"] = np.where(is_sound, (plus - minus) / (2 * STEP), np.nan)
    return columns


def _refuse_one_plus_m(table: GalaxyTable, m: Array) -> None:
    """No method overstates a shear by a third, so such an m is the factor itself."""
    if np.count_nonzero((m > 1 / 3) & (m < 1.5)) > len(m) / 2:
        heading, ignore = table.headings["m"], table.wanted.option(m=IGNORED)
        raise InputError(
            f"{table.name}: the column {heading} is too high for a multiplicative bias m. Give "
            f"{ignore}; and if it holds 1 + m, and is the shapes' only calibration, also "
            f"--response {shlex.quote(heading)}"
        )


def read_bins(table: GalaxyTable, count: int) -> tuple[Array, int] | tuple[None, None]:
    """Counted from 0, and negative where one is unusable; and the file's number for the first.

    `count` is how many bins the n(z) has.
    """
    if "bin" not in table.columns:
        return None, None
    bins, first, layout = _numbers(table, "bin"), table.wanted.first_bin, table.layout
    _check(table, "bin", _BIN, bins[bins >= 0])
    if (bins % 1 > 0).any():
        fix = table.wanted.how_to_ignore("bin")
        table.fail(int((bins % 1 > 0).argmax()), f"the bin is not a whole number; {fix}")
    if first is None and layout:  # whose number is for its own column only
        own, named = tuple(layout.aliases.get("bin", ())), tuple(table.wanted.named.get("bin", ()))
        first = layout.first_bin if loose_names(own) >= loose_names(named) else None
    if first is None:
        first = _guess_first_bin(table, bins[(bins >= 0) & (bins < _BIN.wild)], count)
    return np.where((bins >= first) & (bins < _BIN.wild), bins - first, -1).astype(int), first


def _guess_first_bin(table: GalaxyTable, bins: Array, count: int) -> int:
    """A file that lacks its first or last bin could count from either, and so could one whose 0
    marks an unusable galaxy. A wrong guess would give each bin its neighbour's n(z).
    """
    first = int((bins != 0).all())
    if count > 1 and len(bins) and (bins.max() < count if first else bins.max() == count):
        options = (table.wanted.option(first_bin=n) for n in "01"[1 - first :])
        raise InputError(
            f"{table.name} has bins {bins.min():g} to {bins.max():g}, and the n(z) has {count}. "
            f"Say which number stands for its first, with {' or '.join(options)}"
        )
    return first


def read_redshifts(table: GalaxyTable, passes: Array) -> Array:
    """NaN where one is missing or a placeholder."""
    z = _numbers(table, "z")
    _check(table, "z", _REDSHIFT, z[passes & (z > 0)])
    return np.where((z > 0) & (z < _REDSHIFT.wild), z, np.nan)


def _numbers(table: GalaxyTable, key: str) -> Array:
    try:
        return table.numbers(key, gaps=True)
    except InputError as error:
        fix = table.wanted.how_to_ignore(key)
        raise InputError(f"{error}. If this is not the column, {fix}") from error


def _check(table: GalaxyTable, key: str, meaning: _Meaning, sizes: Array) -> None:
    """A column's name may mislead: z and m are often magnitudes."""
    sizes = sizes[:: len(sizes) // 10_000 + 1]
    is_wild = sizes >= _PLACEHOLDER
    # Most redshifts may be placeholders, if the same few values make them up.
    sizes = sizes[~is_wild] if len(np.unique(sizes[is_wild])) < 5 else sizes
    sizes = sizes[~np.isnan(sizes)]
    if len(sizes) and not meaning.low <= (typical := np.median(sizes)) <= meaning.high:
        raise InputError(
            f"{table.name}: the column {table.headings[key]} holds values around {typical:.3g}, "
            f"so it is not {meaning.name}; {table.wanted.how_to_ignore(key)}"
        )
