"""Metadetection lists each galaxy five times: as observed, and sheared by ±0.01 in e1 and in e2."""

import numpy as np

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.columns import how_to_ignore
from darkworlds_cli.formats.galaxy_tables import UNSHEARED, GalaxyTable
from darkworlds_cli.sky import Array

_STEPS = {"1p": 0.01, "1m": -0.01, "2p": 0.01j, "2m": -0.01j}
_PATCHES, _LARGEST_ERROR = 30, 0.1


def applied_shears(table: GalaxyTable) -> Array | None:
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
