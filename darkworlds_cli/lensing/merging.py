"""Merge galaxies into cells, each of which then stands for one precise galaxy."""

import dataclasses

import numpy as np

from darkworlds_cli.sky import Array, Sky


def merged(sky: Sky, labels: Array) -> tuple[Sky, Array]:
    """A galaxy for each label, in order, and those labels. Foreground galaxies add nothing.

    A galaxy of weight w and efficiency β tells of the shear with the weight wβ². A cell keeps the
    sums of wβ², wβe and wβ³, which are all that the reduced shear needs to second order. It lies
    at its galaxies' centroid, and its `blur` is their mean squared distance from there.
    """
    efficiency = sky.depth.efficiency
    weight = sky.weight * efficiency**2
    totals = np.bincount(labels, weight)
    kept = np.flatnonzero(totals > 0)

    def mean(weighted: Array) -> Array:
        return np.bincount(labels, weighted)[kept] / totals[kept]

    x, y, cell_efficiency = (mean(weight * value) for value in (sky.x, sky.y, efficiency))
    blur = np.maximum(mean(weight * (sky.x**2 + sky.y**2 + sky.blur)) - x**2 - y**2, 0)
    response = sky.weight * efficiency
    shear = mean(response * sky.e.real) + 1j * mean(response * sky.e.imag)
    cells = Sky(
        sky.id,
        x,
        y,
        cell_efficiency * shear,
        totals[kept] / cell_efficiency**2,
        sky.footprint,
        depth=dataclasses.replace(sky.depth, efficiency=cell_efficiency),
        blur=blur,
    )
    return cells, kept
