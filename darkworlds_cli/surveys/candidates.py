"""From the map of odds to candidates, each with its probability and its posterior on the grid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from darkworlds_cli.sky import Array
from darkworlds_cli.surveys import mass_function
from darkworlds_cli.surveys.odds import MASS_STEP, Odds
from darkworlds_cli.surveys.settings import SurveySettings

DRAWS = 400
_SMOOTHING = 30.0  # arcseconds, about as far as a candidate lies from its halo
_STRONG = 5.0  # odds
_REMOVED = 0.5  # a candidate this probable is taken out of the maps, so that its wings make no more


@dataclass(frozen=True)
class Candidate:
    """Its draws are conditional on a heavy halo being there. Each array has a value for each."""

    position: complex
    probability: float
    snr: float
    filter: int  # the index of the one that suits it best
    positions: Array
    redshifts: Array  # indices into the hypotheses'
    m200: Array
    c200: Array
    is_sampled: bool = False


def find_candidates(
    odds: Odds,
    is_wanted: Callable[[Array], Array],
    settings: SurveySettings,
    rng: np.random.Generator,
) -> Iterator[Candidate]:
    """From the highest odds down. Doubtful ones are looked for only where they are wanted."""
    (xs, ys), reach = odds.filters[0].grid.axes, 60 * settings.radius
    covered, pixels = odds.filters[0].grid.covered, reach / odds.pixel
    smooth = ndimage.gaussian_filter(odds.map(), _SMOOTHING / odds.pixel, truncate=3)
    # About the odds of a circle around each pixel, if the pixel is a peak.
    circles = smooth * np.pi * pixels**2
    is_peak = smooth == ndimage.maximum_filter(smooth, 2 * int(pixels / 2) + 1)
    rows, columns = np.nonzero(is_peak & (circles > 1.3 * settings.least_probability) & covered)
    is_tried = is_wanted(xs[columns] + 1j * ys[rows]) | (circles[rows, columns] > _STRONG)
    rows, columns = rows[is_tried], columns[is_tried]
    offsets = np.argwhere(_disc(pixels)) - int(pixels)
    taken: list[complex] = []
    for index in np.argsort(-smooth[rows, columns], kind="stable"):
        row, column = rows[index], columns[index]
        if any(abs(complex(xs[column], ys[row]) - place) < reach for place in taken):
            continue
        near = offsets + np.array([row, column])
        near = near[((near >= 0) & (near < covered.shape)).all(1)]
        near_rows, near_columns = near[covered[tuple(near.T)]].T
        weights, snr = odds.at(near_rows, near_columns)
        probability = _probability(odds, weights)
        if probability < settings.least_probability:
            continue
        places = xs[near_columns] + 1j * ys[near_rows]
        candidate = _drawn(odds, weights, places, probability, float(snr.max()), rng)
        taken.append(candidate.position)
        yield candidate
        if probability > _REMOVED:
            heavy = (weights * odds.hypotheses.is_heavy).sum(0)
            radius = np.exp(np.average(np.log(odds.hypotheses.radius), weights=heavy / heavy.max()))
            odds.remove(near_rows[snr.argmax()], near_columns[snr.argmax()], float(radius))


def _disc(radius: float) -> Array:
    steps = np.arange(-int(radius), int(radius) + 1)
    return np.hypot(steps, steps[:, None]) <= radius


def _probability(odds: Odds, weights: Array) -> float:
    """A heavy halo competes with no halo, and with the lighter ones that would explain the peak.

    A light halo that the shapes say nothing about could be there as well, so it is no rival.
    """
    known = odds.hypotheses
    heavy = weights[:, known.is_heavy].sum()
    rivals = np.maximum(weights - known.prior, 0)[:, ~known.is_heavy].sum()
    return float(heavy / (1 + heavy + rivals))


def _drawn(
    odds: Odds,
    weights: Array,
    places: Array,
    probability: float,
    snr: float,
    rng: np.random.Generator,
) -> Candidate:
    known = odds.hypotheses
    pixel, redshift, mass = np.unravel_index(
        resampled(weights * known.is_heavy, rng), weights.shape
    )
    across, up, heavier = rng.random((3, DRAWS)) - 0.5
    positions = places[pixel] + odds.pixel * (across + 1j * up)
    m200 = known.mass[redshift, mass] * np.exp(MASS_STEP * heavier)
    scatter = np.exp(mass_function.CONCENTRATION.sd * rng.standard_normal(DRAWS))
    c200 = mass_function.usual_concentration(m200, known.z[redshift]) * scatter
    best = int(np.bincount(known.filter[redshift, mass]).argmax())
    return Candidate(middle_of(positions), probability, snr, best, positions, redshift, m200, c200)


def resampled(weights: Array, rng: np.random.Generator) -> Array:
    """DRAWS flat indices, in proportion to the weights and with as little noise as that allows."""
    totals = weights.cumsum()
    return np.searchsorted(totals, totals[-1] * (np.arange(DRAWS) + rng.random()) / DRAWS)


def middle_of(positions: Array) -> complex:
    return complex(np.median(positions.real), np.median(positions.imag))
