"""Convergence diagnostics, as Vehtari et al. (2021) define them and ArviZ computes them.

Draws are shaped [step, walker, quantity]. Each walker's chain is split in half, and its values are
replaced by the normal scores of their ranks, so that heavy tails do no harm.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from darkworlds_cli.compiled.arrays import Cube, IntegerMatrix, Matrix, Vector
from darkworlds_cli.compiled.wrappers import entry, kernel
from darkworlds_cli.sky import Array, Row

MAX_RHAT, MIN_ESS = 1.05, 100  # what "converged" means, whatever the settings
_DECIMALS = 7  # the sums' last bits can differ between two compilations, and results must not


class Convergence(NamedTuple):
    """Each has a value for each quantity."""

    rhat: Array  # the larger of that of the ranks and that of the ranks of |x − median|
    bulk_ess: Array  # the effective sample size of the ranks
    tail_ess: Array  # the smaller of those of the 5% and the 95% quantile

    @property
    def ess(self) -> Array:
        return np.minimum(self.bulk_ess, self.tail_ess)


def convergence(draws: Array, ensembles: int) -> Convergence:
    """Walkers of one ensemble may interact, so R-hat pools them into one chain."""
    halves = _split(draws)
    flat = halves.reshape(len(halves), -1)
    order = flat.argsort(1)
    ordered = np.take_along_axis(flat, order, 1)
    folded = np.abs(flat - _quantiles(ordered, (0.5,))[0])
    if len(draws) % 2:  # the halves lack the middle step
        ordered = np.sort(draws.reshape(-1, len(flat)).T)
    low, high = _quantiles(ordered, (0.05, 0.95))
    series = np.empty((4, *flat.shape))
    scores = _normal_scores(flat.shape[1])
    _rank_normalise(flat, order, scores, series[0])
    _rank_normalise(folded, folded.argsort(1), scores, series[1])
    series[2], series[3] = flat <= low, flat <= high
    rhats, sizes = np.empty((2, len(flat))), np.empty((4, len(flat)))
    _each_rhat(series[:2].reshape(rhats.size, 2 * ensembles, -1), rhats.ravel())
    _each_size(series.reshape(sizes.size, *halves.shape[1:]), sizes.ravel())
    rhats, sizes = rhats.round(_DECIMALS), sizes.round(_DECIMALS)
    return Convergence(rhats.max(0), sizes[0], sizes[2:].min(0))


def effective_size(draws: Array) -> Array:
    """Of the values themselves, which is what gives the Monte Carlo error of their mean."""
    sizes = np.empty(draws.shape[2])
    _each_size(_split(draws), sizes)
    return sizes.round(_DECIMALS)


def _split(draws: Array) -> Array:
    """[quantity, chain, step], with all the walkers' first halves before their second halves."""
    half = len(draws) // 2
    return np.concatenate([draws[:half], draws[-half:]], axis=1).T.astype(float, order="C")


def _quantiles(ordered: Array, shares: tuple[float, ...]) -> Array:
    """Of sorted rows, as [share, row, 1]. NumPy's own takes longer than all the rest."""
    places = np.array(shares) * (ordered.shape[1] - 1)
    below = places.astype(int)
    lower, upper = ordered[:, below], ordered[:, below + 1]
    return (lower + (places - below) * (upper - lower)).T[..., None]


@functools.lru_cache(maxsize=64)
def _normal_scores(size: int) -> Array:
    """For the ranks 1, 1.5, 2, …, since tied values share the mean of their ranks."""
    return special.ndtri((1 + np.arange(2 * size - 1) / 2 - 3 / 8) / (size + 1 / 4))


@entry
def _rank_normalise(values: Matrix, order: IntegerMatrix, scores: Vector, out: Matrix) -> None:
    for row in range(len(values)):
        first, ranking = 0, order[row]
        for last in range(len(ranking)):
            is_end = last + 1 == len(ranking)
            if is_end or values[row, ranking[last + 1]] != values[row, ranking[first]]:
                for tied in range(first, last + 1):
                    out[row, ranking[tied]] = scores[first + last]
                first = last + 1


@entry
def _each_rhat(series: Cube, out: Vector) -> None:
    """R-hat² = (n − 1) / n + B / W, for chains of n draws whose means have the variance B, and
    whose own variances have the mean W. A constant has 1.
    """
    for row in range(len(series)):
        steps = series.shape[2]
        within, between = _variances(series[row])
        is_constant = within + between < 1e-20
        out[row] = 1 if is_constant else math.sqrt((steps - 1) / steps + between / (within + 1e-20))


@entry
def _each_size(series: Cube, out: Vector) -> None:
    """This centres each chain in place."""
    for row in range(len(series)):
        out[row] = series[row].size / _autocorrelation_time(series[row])


@kernel
def _autocorrelation_time(chains: Array) -> float:
    """Geyer's rule: sum pairs of lags while they stay positive, and never let them grow."""
    steps, scale = chains.shape[1], abs(chains[0, 0])
    within, between = _variances(chains)
    total = within * (steps - 1) / steps + between
    if total <= 1e-24 * (1 + scale * scale):
        return 1.0
    for chain in chains:
        mean = _mean(chain)
        for step in range(steps):
            chain[step] -= mean
    time, ceiling, lag = -1.0, math.inf, 0
    even, odd = 1.0, 1 - (within - _autocovariance(chains, 1)) / total
    while lag < steps - 4 and even + odd > 0:
        ceiling = min(ceiling, even + odd)
        time, lag = time + 2 * ceiling, lag + 2
        even = 1 - (within - _autocovariance(chains, lag)) / total
        odd = 1 - (within - _autocovariance(chains, lag + 1)) / total
    last = even if even > 0 or even + odd >= 0 else 0.0
    return max(time + last, 1 / math.log10(chains.size))


@kernel
def _variances(chains: Array) -> tuple[float, float]:
    """The mean of the chains' variances, and the variance of their means."""
    count, steps = chains.shape
    overall, within, between = _mean(chains.reshape(-1)), 0.0, 0.0
    for chain in chains:
        mean = _mean(chain)
        between += (mean - overall) ** 2
        for value in chain:
            within += (value - mean) ** 2
    return within / (count * (steps - 1)), between / (count - 1)


@kernel
def _mean(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@kernel
def _autocovariance(centred: Array, lag: int) -> float:
    total = 0.0
    for chain in centred:
        for step in range(len(chain) - lag):
            total += chain[step] * chain[step + lag]
    return total / centred.size


def summarise(names: list[str], draws: Array) -> list[Row]:
    """The usual posterior table, a row for each quantity."""
    flat = draws.reshape(-1, len(names))
    sizes, spreads = effective_size(draws), flat.std(0, ddof=1)
    low, median, high = np.quantile(flat, [0.025, 0.5, 0.975], axis=0)
    columns = {
        "mean": flat.mean(0),
        "sd": spreads,
        "mcse": spreads / np.sqrt(sizes),
        "median": median,
        "2.5%": low,
        "97.5%": high,
        "efficiency": sizes / len(flat),
    }
    return [
        {"parameter": name} | {key: float(values[index]) for key, values in columns.items()}
        for index, name in enumerate(names)
    ]
