"""The positions to submit: all skies' answers, shifted together to minimise the expected score.

Plain answers err towards the middle of the field, which G punishes. G is the length of one sum
over all halos, so a single price on that sum lets each halo choose its own shift.
"""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition.labels import SUBMISSION_HALOS
from darkworlds_cli.competition.score import PIXELS_PER_POINT, axes, unit
from darkworlds_cli.lenses import Lenses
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


# What one sky brings to the joint decision: shifts to choose from, or just its positions.
Offer = Options | Array


def offer(answer: Answer, box: Box) -> Offer:
    """Only draws can say what a shift would cost.

    A place past the true count costs nothing, so if the count is unsure, every place is filled.
    """
    if answer.draws is None:
        return np.concatenate([answer.positions, answer.reserves])[:SUBMISSION_HALOS]
    if answer.count_probabilities:
        return _every_place(answer.draws, box)
    if not answer.halos:
        return answer.positions
    draws = answer.matched_lenses()
    return shift_options(answer.positions, draws.positions, draws.mass, box)


def shift_options(answer: Array, draws: Array, masses: Array, box: Box) -> Options:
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


def decide_jointly(skies: list[Options]) -> list[Array]:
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


def _every_place(draws: Lenses, box: Box) -> Offer:
    """In the order that makes the first n good for n halos, whichever n is true."""
    from darkworlds_cli.geometry.medians import matched_medians

    draws = draws.reshape(-1, draws.shape[-1])
    places = min(draws.shape[1], SUBMISSION_HALOS)
    drawn = min(int(np.isfinite(draws.x).sum(1).max()), places)
    left, bottom, width, height = box
    answer = np.full(places, complex(left + width / 2, bottom + height / 2))  # where no draw helps
    rows = np.arange(len(draws))[:, None]
    draws = draws[rows, np.argsort(-draws.strength, axis=1)[:, :places]]  # NaN sorts last
    if drawn:
        answer[:drawn], order = matched_medians(draws[:, :drawn].positions)
        draws.values[:, :drawn] = draws.values[rows, order]
    return shift_options(answer, draws.positions, draws.mass, box)


def decide(offers: list[Offer]) -> list[Array]:
    """Each sky's complex positions."""
    movable = [offer for offer in offers if isinstance(offer, Options)]
    decided = iter(decide_jointly(movable) if movable else [])
    return [next(decided) if isinstance(offer, Options) else offer for offer in offers]
