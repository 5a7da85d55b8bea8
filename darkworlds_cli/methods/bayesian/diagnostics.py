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
from darkworlds_cli.compiled.fastmath import dot
from darkworlds_cli.compiled.wrappers import entry, kernel
from darkworlds_cli.sky import Array, Row

MAX_RHAT, MIN_ESS = 1.05, 100  # what "converged" means, whatever the settings
_DECIMALS = 7  # the sums' last bits can differ between two processors, and results should not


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
    rhats = _rhats(series[:2].reshape(2, len(flat), 2 * ensembles, -1))
    sizes = _sizes(series[[0, 2, 3]].reshape(-1, *halves.shape[1:])).reshape(3, -1)
    return Convergence(rhats.max(0), sizes[0], sizes[1:].min(0))


def effective_size(draws: Array) -> Array:
    """Of the values themselves, which is what gives the Monte Carlo error of their mean."""
    return _sizes(_split(draws))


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


def _moments(chains: Array) -> tuple[Array, Array, Array]:
    """Of [..., chain, step]: the centred chains, their mean variance W, and their means' B."""
    count, steps = chains.shape[-2:]
    means = chains.sum(-1, keepdims=True) / steps
    centred, gaps = chains - means, means - means.sum(-2, keepdims=True) / count
    within, between = (np.einsum("...cs,...cs->...", each, each) for each in (centred, gaps))
    return centred, within / (count * (steps - 1)), between / (count - 1)


def _rhats(chains: Array) -> Array:
    """R-hat² = (n − 1) / n + B / W, for chains of n draws. A constant has 1."""
    _, within, between = _moments(chains)
    squares = 1 - 1 / chains.shape[-1] + between / (within + 1e-20)
    return np.sqrt(np.where(within + between < 1e-20, 1, squares)).round(_DECIMALS)


def _sizes(chains: Array) -> Array:
    """The effective sample size of each row of [row, chain, step]. A constant has them all."""
    centred, within, between = _moments(chains)
    total, times = within * (1 - 1 / chains.shape[2]) + between, np.ones(len(chains))
    total[total <= 1e-24 * (1 + chains[:, 0, 0] ** 2)] = 0
    _autocorrelation_times(centred, within, total, times)
    return (chains[0].size / np.maximum(times, 1 / math.log10(chains[0].size))).round(_DECIMALS)


@entry
def _autocorrelation_times(centred: Cube, within: Vector, total: Vector, times: Vector) -> None:
    """Geyer's rule: sum pairs of lags while they stay positive, and never let them grow."""
    for row in range(len(centred)):
        time, ceiling, lag, chains = -1.0, math.inf, 0, centred[row]
        even, odd = 1.0, 1 - (within[row] - _autocovariance(chains, 1)) / total[row]
        while total[row] and lag < chains.shape[1] - 4 and even + odd > 0:
            ceiling = even + odd if even + odd < ceiling else ceiling
            time, lag = time + 2 * ceiling, lag + 2
            even = 1 - (within[row] - _autocovariance(chains, lag)) / total[row]
            odd = 1 - (within[row] - _autocovariance(chains, lag + 1)) / total[row]
        if total[row]:
            times[row] = time + (even if even > 0 or even + odd >= 0 else 0.0)


@kernel
def _autocovariance(centred: Array, lag: int) -> float:
    total = 0.0
    for chain in range(len(centred)):
        total += dot(centred[chain, lag:], centred[chain])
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
