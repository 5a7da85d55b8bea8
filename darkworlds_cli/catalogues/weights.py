"""A catalogue's weights, turned into inverse variances."""

import numpy as np

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.sky import Array

_WILD_DEVIATIONS, _WILD_SHAPE = 4.0, 1.2  # a shape that is past both is a failed measurement


def calibrate_weights(sky: Catalogue) -> Catalogue:
    """Weights may only rank the galaxies, so measure the shapes' variance at each weight.

    Wild shapes are then weighed down, so that none can make a halo by itself.
    """
    squares = sky.e.real**2 + sky.e.imag**2
    weight = sky.weight / _variances(sky.weight, sky.weight * squares)
    wild = np.maximum(_WILD_DEVIATIONS**2 / weight, _WILD_SHAPE**2)
    return sky.with_weights(weight * wild / np.maximum(squares, wild))


def _variances(weight: Array, squares: Array) -> Array | float:
    """At each weight, interpolated between groups of like weight."""
    if np.ptp(weight) == 0:
        return _variance(squares)
    log_weight = np.log(weight)
    shares = np.linspace(0, 1, np.clip(len(weight) // 300, 1, 16) + 1)[1:-1]
    group = np.searchsorted(np.quantile(log_weight, shares), log_weight)
    groups = [group == index for index in np.flatnonzero(np.bincount(group))]
    middles = [log_weight[members].mean() for members in groups]
    return np.exp(np.interp(log_weight, middles, np.log([_variance(squares[m]) for m in groups])))


def _variance(squares: Array) -> float:
    """Per component, with wild values pulled in."""
    return float(np.minimum(squares, 20 * np.median(squares)).mean() / 2) + 1e-12
