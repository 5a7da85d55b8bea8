"""The joint decision: shift all skies' answers together to minimise the expected score.

Plain answers err towards the middle of the field, which G punishes. G is the length of one sum
over all halos, so a single price on that sum lets each halo choose its own shift.
"""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.competition.score import PIXELS_PER_POINT, axes, unit
from darkworlds_cli.sky import Array, Box

# Shifts on offer, in units of a halo's expected error: along its mean axis, and across it.
_ALONG = np.array([0, 0.04, 0.08, 0.14, 0.22, 0.32, 0.45, 0.65, 1, -0.06, -0.15, -0.3, -0.6])
_SHIFTS = np.concatenate([_ALONG, _ALONG[[0, 3, 5, 7]] + 0.15j, _ALONG[[0, 3, 5, 7]] - 0.15j])
_MAX_DRAWS = 600


class Options(NamedTuple):
    """Each [halo, shift]: a position, its expected distance, and its expected error direction.

    A place that may not be scored counts in both only as far as it will be.
    """

    positions: Array
    distances: Array
    directions: Array
    presence: Array  # [halo]: the probability that its place is scored


def options(answer: Array, draws: Array, masses: Array, box: Box) -> Options:
    """For one sky, from complex draws [draw, halo] already matched to the answer.

    A draw with fewer halos ends in NaN. No shift leaves the box.
    """
    stride = math.ceil(len(draws) / _MAX_DRAWS)
    present = np.isfinite(draws[::stride])
    draws = np.where(present, draws[::stride], answer)
    masses = np.where(present, masses[::stride], 0)
    references = (draws * masses).sum(1, keepdims=True) / (masses.sum(1, keepdims=True) + 1e-30)
    weights = present.T / np.float32(len(draws))
    turns = axes(draws, references, present.sum(1, keepdims=True)).T.conj() * weights
    errors = np.abs(draws - answer).sum(0) / np.maximum(present.sum(0), 1)
    shifted = answer[:, None] + (errors * unit(turns.sum(1).conj()))[:, None] * _SHIFTS
    left, bottom, width, height = box
    x, y = shifted.real.clip(left, left + width), shifted.imag.clip(bottom, bottom + height)
    # Real float32 arrays [halo, shift, draw], which are several times quicker than complex ones.
    dx = x.astype(np.float32)[..., None] - draws.real.T.astype(np.float32, "C")[:, None]
    dy = y.astype(np.float32)[..., None] - draws.imag.T.astype(np.float32, "C")[:, None]
    distances = np.sqrt(dx * dx + dy * dy) + 1e-6
    turns = turns[..., None].astype(np.complex64)
    directions = (dx / distances) @ turns + 1j * ((dy / distances) @ turns)
    expected = distances @ weights[..., None].astype(np.float32)
    return Options(x + 1j * y, expected[..., 0], directions[..., 0], present.mean(0))


def decide(skies: list[Options]) -> list[Array]:
    """Each sky's positions."""
    positions, distances, directions, presence = map(np.concatenate, zip(*skies, strict=True))
    halos = np.arange(len(positions))
    # Chance alone leaves the sum about this long, so there is little to gain below it.
    scatter = np.sqrt(np.sum(presence - np.abs(directions[:, 0]) ** 2) + 1e-6)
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
