"""Spatial medians: the points with the least mean distance to many others."""

import math
from typing import Annotated

import numpy as np

from darkworlds_cli.compiled.arrays import IntegerMatrix, Matrix
from darkworlds_cli.compiled.wrappers import entry, kernel
from darkworlds_cli.geometry import matching
from darkworlds_cli.sky import Array

_STARTS, _SEARCH_DRAWS = 4, 128

_Points = Annotated[Array, "complex128", 1]
_PointRows = Annotated[Array, "complex128", 2]
_best_order = kernel(matching.best_order)


def matched_medians(draws: Array) -> tuple[Array, Array]:
    """The positions with the least mean matched distance to complex draws [draw, halo].

    A draw with fewer halos ends in NaN. As in the metric, its n halos are then matched to the first
    n positions. Also returns [draw, position]: which halo of each draw is matched to each position.
    """
    # Search among starts on a few draws, then polish the best on all of them.
    few = draws[:: math.ceil(len(draws) / _SEARCH_DRAWS)]
    whole = draws[np.isfinite(draws[:, -1])]
    starts = whole[:: math.ceil(len(whole) / _STARTS)] if draws.shape[1] > 1 else whole[:1]
    answer = _best_of(few, starts)
    if len(whole) < len(draws):  # then the positions' order matters too
        answer = _best_of(few, answer[matching.orders(len(answer))])
    return _improve(draws, answer, 30)[1:]


def _best_of(draws: Array, starts: Array) -> Array:
    return min((_improve(draws, start, 6) for start in starts), key=lambda found: found[0])[1]


def _improve(draws: Array, start: Array, rounds: int) -> tuple[float, Array, Array]:
    draws, count = np.ascontiguousarray(draws, complex), draws.shape[1]
    answer, matched = start.astype(complex), np.tile(np.arange(count), (len(draws), 1))
    weights = np.isfinite(draws).T.astype(float, order="C")
    scratch = np.empty((count, count)), np.zeros(weights.shape, complex), weights
    loss = _alternate(draws, matching.orders(count), rounds, scratch, answer, matched)
    return loss, answer, matched


@entry
def _alternate(
    draws: _PointRows,
    orders: IntegerMatrix,
    rounds: int,
    scratch: tuple[Matrix, _PointRows, Matrix],
    answer: _Points,
    matched: IntegerMatrix,
) -> float:
    """Match each draw to the answer, move each point towards its matches' median, and repeat."""
    distances, matches, weights = scratch
    loss = math.inf
    for round_ in range(rounds + 1):
        previous, loss = loss, 0.0
        for draw in range(len(draws)):
            count, permutations = 0, 1
            while count < len(answer) and weights[count, draw]:
                count += 1
                permutations *= count
            for point in range(count):
                for halo in range(count):
                    distances[point, halo] = _length(draws[draw, halo] - answer[point])
            order = _best_order(distances, orders[:permutations, :count])
            for point in range(count):
                halo = matched[draw, point] = orders[order, point]
                matches[point, draw] = draws[draw, halo]
                loss += distances[point, halo]
        if round_ == rounds or previous - loss < 2e-5 * loss:
            break
        for point in range(len(answer)):  # overshooting is quicker
            step = _weiszfeld_step(matches[point], weights[point], answer[point], 0.0)
            answer[point] += 1.5 * step
    return loss


def weighted_medians(places: Array, weights: Array, start: Array, softening: float) -> Array:
    """k-medians: from `start`, each centre moves to the median of the places nearest to it."""
    centres = start.copy()
    for _ in range(15):
        distances = np.abs(places - centres[:, None])
        _step_each(places, weights * (distances == distances.min(0)), centres, softening)
    return centres


@entry
def _step_each(places: _Points, weights: Matrix, centres: _Points, softening: float) -> None:
    for index in range(len(centres)):
        centres[index] += _weiszfeld_step(places, weights[index], centres[index], softening)


@kernel
def _weiszfeld_step(places: Array, weights: Array, centre: complex, softening: float) -> complex:
    """A step towards the median: the mean offset d, weighted by weight / (|d| + softening)."""
    pull, total = 0j, 0.0
    for index in range(len(places)):
        offset = places[index] - centre
        distance = _length(offset) + softening
        if distance > 0:  # a centre may start on a place, and must be able to leave
            weight = weights[index] / distance
            pull += weight * offset
            total += weight
    return pull * (1 / total) if total > 0 else 0j


@kernel
def _length(offset: complex) -> float:
    """Quicker than `abs`, which guards against overflow."""
    return math.sqrt(offset.real * offset.real + offset.imag * offset.imag)
