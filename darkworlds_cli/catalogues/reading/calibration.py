"""From measured shapes to estimates of the shear: g = (e / response − c) / (1 + ⟨m⟩).

Shapes are divided only by weighted means, since one galaxy's own response is mostly noise.
Metadetection lists each galaxy five times: as observed, and sheared by ±0.01 in e1 and in e2.
"""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import how_to_ignore, is_hsc_shape, loosely
from darkworlds_cli.formats.galaxy_tables import UNSHEARED, Reading
from darkworlds_cli.formats.tables import Table
from darkworlds_cli.sky import Array

_INTRINSIC_SCATTER = 0.37  # of each component of real galaxies' distortions
_STEPS = {"1p": 0.01, "1m": -0.01, "2p": 0.01j, "2m": -0.01j}
_PATCHES, _LARGEST_ERROR = 30, 0.1


class Response(NamedTuple):
    """How far the mean e1 and e2 move for a unit of shear, and where that figure is from."""

    r11: float
    r22: float
    source: str


def find_response(
    table: Table,
    reading: Reading,
    e: Array,
    weight: Array,
    columns: dict[str, Array],
    metadetected: float | None,
) -> Response | None:
    """The first that there is of --response, R11 and R22, metadetection's, and a distortion's."""
    if fixed := reading.fixed_response:
        return Response(fixed, fixed, "--response")
    if keys := [key for key in ("r11", "r22") if key in columns]:
        means = [float(np.average(columns[key], weights=weight)) for key in keys]
        names = " and ".join(dict.fromkeys(table.headings[key] for key in keys))
        if min(means) < 0.05:
            raise InputError(
                f"{table.name}: the mean of {names} is {min(means):.3g}, which is no shear "
                "response; cut the failed rows with --where, or give --response"
            )
        return Response(means[0], means[-1], f"the mean of {names}")
    if metadetected:
        return Response(metadetected, metadetected, "from the sheared copies")
    if not holds_distortions(table, reading):
        return None
    if "rms_e" in columns:
        variance = np.average(columns["rms_e"] ** 2, weights=weight)
    else:  # measurement noise adds to the observed scatter, but leaves the response alone
        variance = min(np.average(np.abs(e) ** 2, weights=weight) / 2, _INTRINSIC_SCATTER**2)
    twice = float(2 * (1 - variance))
    return Response(twice, twice, f"2R, for distortions of intrinsic scatter {variance**0.5:.2f}")


def applied_shears(table: Table) -> Array | None:
    """The complex shear that each row was given. None for any other kind of catalogue."""
    if "shear_type" not in table.columns:
        return None
    types = table.stored("shear_type").astype(str)
    shears = np.full(len(types), np.nan, complex)
    for name, shear in (dict.fromkeys(UNSHEARED, 0j) | _STEPS).items():
        shears[(types == name) | (types == name.upper())] = shear
    if not (shears == 0).any():
        raise InputError(
            f"{table.name}: the column {table.headings['shear_type']} holds "
            f"{some(np.unique(types), 5)}, but never noshear; {how_to_ignore('shear_type')}"
        )
    return shears


def measure_response(shears: Array, e: Array, weight: Array, dec: Array) -> float | None:
    """The mean of R11 and R22, where R11 = (⟨e1⟩₁ₚ − ⟨e1⟩₁ₘ) / 0.02. None if it is too noisy.

    A galaxy's copies share most of their noise, so the error comes from a jackknife over bands of
    Dec, which leaves them out together.
    """
    patch = np.searchsorted(np.quantile(dec, np.linspace(0, 1, _PATCHES + 1)[1:-1]), dec)
    response, without_each = 0.0, np.zeros(_PATCHES)
    for step in _STEPS.values():
        rows = shears == step
        weights = np.bincount(patch[rows], weight[rows], _PATCHES)
        sums = np.bincount(patch[rows], weight[rows] * (e[rows] / step).real, _PATCHES)
        if np.count_nonzero(weights) < 2:
            return None
        response += sums.sum() / weights.sum() / len(_STEPS)
        without_each += (sums.sum() - sums) / (weights.sum() - weights) / len(_STEPS)
    error = without_each.std() * np.sqrt(_PATCHES - 1)
    return float(response) if error < _LARGEST_ERROR * response else None


def holds_distortions(table: Table, reading: Reading) -> bool:
    """HSC's do. Its columns may have been renamed, but only it comes with an rms_e."""
    heading = table.headings.get("e1")
    if heading is None:
        return False  # axes give a shear
    is_hsc = is_hsc_shape(heading) or (loosely(heading) == "e1" and "rms_e" in table.columns)
    return is_hsc or reading.shape == "distortion"


def calibrate(
    e: Array, weight: Array, columns: dict[str, Array], response: Response | None
) -> tuple[Array, list[str]]:
    """The shears, and each step that was taken in words."""
    steps = []
    if response:
        e = e.real / response.r11 + 1j * (e.imag / response.r22)
        values = " and ".join(dict.fromkeys(f"{value:.3f}" for value in response[:2]))
        steps.append(f"divided by a response of {values} ({response.source})")
    for key, direction in (("c1", 1), ("c2", 1j)):
        if key in columns:
            e = e - direction * columns[key]
            steps.append(f"subtracted {key} (mean {np.average(columns[key], weights=weight):.2g})")
    if "m" in columns:
        factor = 1 + np.average(columns["m"], weights=weight)
        e = e / factor
        steps.append(f"divided by 1 + m = {factor:.3f}")
    return e, steps
