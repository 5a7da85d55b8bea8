"""The joint decision: shift all skies' answers together to minimise the expected score.

Plain answers err towards the middle of the field, which G punishes. G is the length of one sum
over all halos, so a single price on that sum lets each halo choose its own shift.
"""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.competition.score import PIXELS_PER_POINT, axes, unit
from darkworlds_cli.sky import Array

# Shifts on offer, in units of a halo's expected error: along its mean axis, and across it.
_ALONG = np.array([0, 0.04, 0.08, 0.14, 0.22, 0.32, 0.45, 0.65, 1, -0.06, -0.15, -0.3, -0.6])
_SHIFTS = np.concatenate([_ALONG, _ALONG[[0, 3, 5, 7]] + 0.15j, _ALONG[[0, 3, 5, 7]] - 0.15j])
_MAX_DRAWS = 600


class Options(NamedTuple):
    """Each [halo, shift]: a position, its expected distance, and its expected error direction."""

    positions: Array
    distances: Array
    directions: Array


def options(answer: Array, draws: Array, masses: Array, side: float) -> Options:
    """For one sky, from complex draws [draw, halo] already matched to the answer."""
    stride = -(-len(draws) // _MAX_DRAWS)
    draws, masses = draws[::stride], masses[::stride]
    references = (draws * masses).sum(1, keepdims=True) / masses.sum(1, keepdims=True)
    turns = np.ascontiguousarray(axes(draws, references).T.conj())
    scales = np.abs(draws - answer).mean(0) * unit(turns.mean(1).conj())
    positions = answer[:, None] + scales[:, None] * _SHIFTS
    positions = np.minimum(np.maximum(positions.view(float), 0), side).view(complex)
    # Real float32 arrays [halo, shift, draw], which are several times quicker than complex ones.
    dx, dy = (
        part(positions).astype(np.float32)[..., None]
        - part(draws).T.astype(np.float32, "C")[:, None]
        for part in (np.real, np.imag)
    )
    distances = np.sqrt(dx * dx + dy * dy) + 1e-6
    turns = turns[..., None].astype(np.complex64) / len(draws)
    directions = (dx / distances) @ turns + 1j * ((dy / distances) @ turns)
    return Options(positions, distances.mean(2), directions[..., 0])


def decide(skies: list[Options]) -> list[Array]:
    """Each sky's positions."""
    positions, distances, directions = map(np.concatenate, zip(*skies, strict=True))
    halos = np.arange(len(positions))
    # Chance alone leaves the sum about this long, so there is little to gain below it.
    scatter = np.sqrt(np.sum(1 - np.abs(directions[:, 0]) ** 2) + 1e-6)
    costs = distances / PIXELS_PER_POINT
    along, across = directions.real.copy(), directions.imag.copy()

    def choose(price: complex) -> Array:
        return np.argmin(costs + price.real * along + price.imag * across, axis=1)

    # At the optimum the price is the gradient of √(|sum|² + scatter²). Bisect each component.
    price = 0j
    for axis in (1, 1j, 1):
        price -= axis * (price / axis).real
        for halving in range(1, 15):
            total = complex(directions[halos, choose(price)].sum())
            gradient = total / np.hypot(abs(total), scatter)
            price += axis * 0.5**halving * float(np.sign(((gradient - price) / axis).real))
    ends = np.cumsum([len(sky.positions) for sky in skies])
    return np.split(positions[halos, choose(price)], ends[:-1])
