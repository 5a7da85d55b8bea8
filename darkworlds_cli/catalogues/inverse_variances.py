"""A catalogue's weights, turned into inverse variances."""

import numpy as np
from scipy import ndimage

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.sky import Array

_WILD_DEVIATIONS, _WILD_SHAPE = 4.0, 1.2  # a shape that is past both is a failed measurement
_PATCH_SPACINGS, _PATCHES_AROUND = 6, 7


def with_inverse_variances(sky: Catalogue) -> Catalogue:
    """Weights may only rank the galaxies, so measure the shapes' variance at each weight.

    Wild shapes are then weighed down, so that none can make a halo by itself, and so are clumps.
    The mean shape is taken away.
    """
    sky = sky.with_shapes(sky.e - np.average(sky.e, weights=sky.weight))
    squares = sky.e.real**2 + sky.e.imag**2
    weight = sky.weight / _variances(sky.weight, sky.weight * squares)
    wild = np.maximum(_WILD_DEVIATIONS**2 / weight, _WILD_SHAPE**2)
    return sky.with_weights(weight * wild / np.maximum(squares, wild) * _genuine_share(sky) ** 2)


def _genuine_share(sky: Catalogue) -> Array:
    """The share of the galaxies around each one that may be background galaxies.

    Those lie evenly. Where a patch holds far more than the patches around it, the rest are spurious
    detections, as on a mosaic's edge or by a bright star, or else members of a cluster.
    """
    side, (left, bottom, width, height) = _PATCH_SPACINGS * sky.spacing, sky.footprint.box
    rows, columns = int(height / side) + 1, int(width / side) + 1
    patch = ((sky.y - bottom) / side).astype(int) * columns + ((sky.x - left) / side).astype(int)
    counts = np.bincount(patch, minlength=rows * columns).reshape(rows, columns)
    typical = np.median(counts[counts > 0])
    usual = np.maximum(ndimage.median_filter(counts, _PATCHES_AROUND), typical)
    is_clump = counts > usual + _WILD_DEVIATIONS * np.sqrt(usual) + 0.2 * usual
    return np.where(is_clump, usual / np.maximum(counts, 1), 1).ravel()[patch]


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
