"""The noise of measured shapes, fitted to a catalogue. Lensing adds next to nothing to it."""

import dataclasses

import numpy as np

from darkworlds_cli.sky import Array, Sky


def calibrate_weights(sky: Sky) -> Sky:
    """Turn a catalogue's weights, which may only rank its galaxies, into inverse variances."""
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


def fit_student(sky: Sky, most_tails: float) -> tuple[float, float]:
    """The scale and degrees of freedom of the Student's t that best fits e·√weight."""
    squares = sky.weight * np.abs(sky.e) ** 2
    fits = []
    for tails in np.geomspace(2.5, most_tails, 8):
        variance = np.median(squares) + 1e-12
        for _ in range(12):  # expectation-maximisation
            variance = np.mean(squares * (tails + 2) / (tails + squares / variance)) / 2 + 1e-12
        misfit = np.log(variance) + (tails / 2 + 1) * np.log1p(squares / (tails * variance)).mean()
        fits.append((misfit, float(np.sqrt(variance)), float(tails)))
    return min(fits)[1:]
