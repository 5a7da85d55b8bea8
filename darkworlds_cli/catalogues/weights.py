"""A catalogue's weights, turned into inverse variances."""

import dataclasses

import numpy as np

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.sky import Array


def calibrate_weights(sky: Catalogue) -> Catalogue:
    """Weights may only rank the galaxies, so measure the shapes' variance at each weight."""
    if np.ptp(sky.weight) == 0:
        return dataclasses.replace(sky, weight=np.full(len(sky), 1 / _variance(sky.e)))
    log_weight = np.log(sky.weight)
    edges = np.quantile(log_weight, np.linspace(0, 1, np.clip(len(sky) // 300, 1, 16) + 1)[1:-1])
    group = np.searchsorted(edges, log_weight)
    groups = [group == index for index in np.unique(group)]
    scaled = sky.e * np.sqrt(sky.weight)
    log_excess = np.interp(
        log_weight,
        [log_weight[members].mean() for members in groups],
        [np.log(_variance(scaled[members])) for members in groups],
    )
    return dataclasses.replace(sky, weight=sky.weight / np.exp(log_excess))


def _variance(e: Array) -> float:
    """Per component, with wild values pulled in."""
    squares = np.abs(e) ** 2
    return float(np.minimum(squares, 20 * np.median(squares)).mean() / 2) + 1e-12
