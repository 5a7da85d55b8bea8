"""Pair predictions with halos as the competition does: by the least total distance."""

import functools
import itertools

import numpy as np

from darkworlds_cli.sky import Array


@functools.cache
def orders(count: int) -> Array:
    """Every permutation, a row each. The first n! rows move only the first n."""
    rows = np.array(list(itertools.permutations(range(count))), np.int64)
    return np.ascontiguousarray(count - 1 - rows[:, ::-1])


def best_order(distances: Array, candidates: Array) -> int:
    """The row of `candidates` that gives prediction i its halo, from distances[i, halo].

    Plain loops, so that `score` can run it as it is and `medians.py` can compile it.
    """
    best, least = 0, np.inf
    for row in range(len(candidates)):
        total = 0.0
        for prediction in range(candidates.shape[1]):
            total += distances[prediction, candidates[row, prediction]]
        if total < least:
            best, least = row, total
    return best


def match(predictions: Array, halos: Array) -> Array:
    """For each complex prediction, the index of its halo."""
    candidates = orders(len(halos))
    return candidates[best_order(np.abs(predictions[:, None] - halos), candidates)]
