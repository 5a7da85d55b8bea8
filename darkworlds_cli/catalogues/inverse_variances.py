"""A catalogue's weights, turned into inverse variances."""

import dataclasses
import functools

import numpy as np
from scipy import ndimage

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.sky import Array

_WILD_DEVIATIONS, _WILD_SHAPE = 4.0, 1.2  # a shape that is past both is a failed measurement
_PATCH_SPACINGS, _PATCHES_AROUND = 6, 7
# For thin rows and wide bands: a window's side in spacings, its least count over the usual one,
# and its least mean shape over the noise.
_ROWS = ((3, 1.9, 1.1), (9, 1.3, 0.6))
_ROW_SHARE, _PASSES = 0.1, 5


def with_inverse_variances(sky: Catalogue) -> Catalogue:
    """Weights may only rank the galaxies, so measure the shapes' variance at each weight.

    Wild shapes are then weighed down, so that none can make a halo by itself, and so are clumps
    and rows. The mean shape is taken away.
    """
    is_clean = np.ones(len(sky), bool)
    for _ in range(_PASSES):  # many false detections hide others, by moving the mean and the noise
        e = sky.e - np.average(sky.e, weights=sky.weight * is_clean)
        squares = e.real**2 + e.imag**2
        weight = sky.weight / _variances(sky.weight, sky.weight * squares, is_clean)
        wild = np.maximum(_WILD_DEVIATIONS**2 / weight, _WILD_SHAPE**2)
        weight *= wild / np.maximum(squares, wild)
        genuine = _genuine_share(sky, e * np.sqrt(weight))
        # Stop once few more are found, or if too few would be left to measure.
        if np.mean(is_clean & (genuine < 1)) < 0.01 or np.mean(genuine == 1) < 0.3:
            break
        is_clean = genuine == 1
    return dataclasses.replace(sky, e=e, weight=weight * genuine**2, genuine=genuine)


def _genuine_share(sky: Catalogue, shapes: Array) -> Array:
    """The share of the galaxies around each one that may be background galaxies.

    Those lie evenly. A clump holds far more: false detections, or else members of a cluster. A row,
    as along a mosaic's edge or a star's spike, need hold only some more, since its `shapes`, in
    units of their noise, are also alike. Lensing aligns galaxies too, but does not crowd them.
    """
    pixel, (counts, *sums) = binned(sky, shapes.real, shapes.imag)
    density, share = _usual_counts(counts), np.ones_like(counts)
    for side, crowding, alignment in _ROWS:
        count, e1, e2 = (window_sums(image, side) for image in (counts, *sums))
        usual = side**2 * density
        is_row = (count > crowding * usual) & (e1**2 + e2**2 > (alignment * count) ** 2)
        is_clump = count > 1.4 * usual + _WILD_DEVIATIONS * np.sqrt(usual)
        share[is_clump] = np.minimum(share[is_clump], usual[is_clump] / count[is_clump])
        share[window_sums(is_row, side) & (share > _ROW_SHARE)] = _ROW_SHARE
    return share.ravel()[pixel]


def _usual_counts(counts: Array) -> Array:
    """Of each pixel: the median over the patches around it, or over the field if that is more."""
    side, (rows, columns) = _PATCH_SPACINGS, counts.shape
    patches = block_sums(counts, side)
    typical = max(np.median(patches[patches > 0]), side**2)  # edges cut many patches short
    usual = np.maximum(ndimage.median_filter(patches, _PATCHES_AROUND), typical) / side**2
    return usual.repeat(side, 1).repeat(side, 0)[:rows, :columns]


def binned(sky: Catalogue, *values: Array) -> tuple[Array, list[Array]]:
    """Each galaxy's pixel, one spacing wide. Then images of the count and each value's sum."""
    side, (left, bottom, width, height) = sky.spacing, sky.footprint.box
    rows, columns = int(height / side) + 1, int(width / side) + 1
    pixel = ((sky.y - bottom) / side).astype(int) * columns + ((sky.x - left) / side).astype(int)
    sums = (np.bincount(pixel, each, rows * columns) for each in (None, *values))
    return pixel, [each.astype(np.float32).reshape(rows, columns) for each in sums]


def window_sums(image: Array, side: int) -> Array:
    """Over the square of this odd side about each pixel. Of booleans, whether any is true."""
    padded, (rows, columns) = np.pad(image, side // 2), image.shape
    strips = functools.reduce(np.add, (padded[i : i + rows] for i in range(side)))
    return functools.reduce(np.add, (strips[:, i : i + columns] for i in range(side)))


def block_sums(image: Array, side: int) -> Array:
    """Over squares of this side, which do not overlap."""
    rows, columns = (np.arange(0, length, side) for length in image.shape)
    return np.add.reduceat(np.add.reduceat(image, columns, 1), rows)


def _variances(weight: Array, squares: Array, is_clean: Array) -> Array | float:
    """At each weight, interpolated between groups of clean galaxies of like weight."""
    if np.ptp(weight) == 0:
        return _variance(squares[is_clean])
    log_weight, squares = np.log(weight[is_clean]), squares[is_clean]
    shares = np.linspace(0, 1, np.clip(len(squares) // 300, 1, 16) + 1)[1:-1]
    group = np.searchsorted(np.quantile(log_weight, shares), log_weight)
    groups = [group == index for index in np.flatnonzero(np.bincount(group))]
    middles = [log_weight[members].mean() for members in groups]
    variances = [_variance(squares[members]) for members in groups]
    return np.exp(np.interp(np.log(weight), middles, np.log(variances)))


def _variance(squares: Array) -> float:
    """Per component, with wild values pulled in."""
    return float(np.minimum(squares, 20 * np.median(squares)).mean() / 2) + 1e-12
