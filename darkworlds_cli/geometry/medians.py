"""Spatial medians: the points with the least mean distance to many others."""

import math

import numpy as np

from darkworlds_cli.compiled import entry, kernel
from darkworlds_cli.geometry import matching
from darkworlds_cli.sky import Array

_STARTS, _SEARCH_DRAWS = 4, 128

_best_order = kernel(matching.best_order)


def matched_medians(draws: Array) -> tuple[Array, Array]:
    """The positions with the least mean matched distance to complex draws [draw, halo].

    Also returns [draw, position]: which halo of each draw is matched to each position.
    """
    count = draws.shape[1]
    # Search among starts on a few draws, then polish the best on all of them.
    few = np.ascontiguousarray(draws[:: -(-len(draws) // _SEARCH_DRAWS)])
    starts = few[:: -(-len(few) // _STARTS)] if count > 1 else few[:1]
    answer = min((_improve(few, start, 6) for start in starts), key=lambda found: found[0])[1]
    return _improve(np.ascontiguousarray(draws), answer, 30)[1:]


def _improve(draws: Array, start: Array, rounds: int) -> tuple[float, Array, Array]:
    count = draws.shape[1]
    answer, matched = start.copy(), np.empty(draws.shape, np.int64)
    work = np.empty((count, count)), np.empty(count, complex), np.empty(count)
    loss = _alternate(draws, matching.orders(count), rounds, work, answer, matched)
    return loss, answer, matched


@entry
def _alternate(
    draws: Array, orders: Array, rounds: int, work: tuple[Array, ...], answer: Array, matched: Array
) -> float:
    """Alternate matching with Weiszfeld's step towards each point's spatial median."""
    distances, pulls, weights = work
    count, loss = len(answer), math.inf
    for round_ in range(rounds + 1):
        previous, loss = loss, 0.0
        for point in range(count):
            pulls[point], weights[point] = 0, 0
        for draw in range(len(draws)):
            for point in range(count):
                for halo in range(count):
                    gap = draws[draw, halo] - answer[point]
                    distances[point, halo] = math.sqrt(gap.real * gap.real + gap.imag * gap.imag)
            order = _best_order(distances, orders)
            for point in range(count):
                halo = matched[draw, point] = orders[order, point]
                loss += distances[point, halo]
                if distances[point, halo] > 0:  # a start sits on a draw, and must be able to leave
                    weight = 1 / distances[point, halo]
                    pulls[point] += weight * (draws[draw, halo] - answer[point])
                    weights[point] += weight
        if round_ == rounds or previous - loss < 2e-5 * loss:
            break
        for point in range(count):
            if weights[point] > 0:
                answer[point] += pulls[point] * (1.5 / weights[point])  # overshooting is quicker
    return loss
