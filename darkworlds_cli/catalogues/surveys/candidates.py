"""From the map of odds to candidates, each with its probability and its posterior on the grid."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from darkworlds_cli.catalogues.settings import SurveySettings
from darkworlds_cli.catalogues.surveys import mass_function
from darkworlds_cli.catalogues.surveys.odds import MASS_STEP, Odds, Patch
from darkworlds_cli.sky import Array

DRAWS = 400
_SMOOTHING = 30.0  # arcseconds, about as far as a candidate lies from its halo
_STRONG = 5.0  # the odds of a peak whose wings matter, even if it is not wanted
_REMOVED = 0.5  # a candidate this probable is taken out of the maps, so that its wings make no more


@dataclass(frozen=True)
class Candidate:
    """Its draws are conditional on a heavy halo being there. Each array has a value for each."""

    probability: float
    snr: float
    filter: int  # the index of the one that suits it best
    positions: Array
    redshifts: Array  # indices into the hypotheses'
    m200: Array
    c200: Array
    is_sampled: bool = False

    @functools.cached_property
    def position(self) -> complex:
        return complex(np.median(self.positions.real), np.median(self.positions.imag))


def find_candidates(
    odds: Odds,
    is_wanted: Callable[[Array], Array],
    settings: SurveySettings,
    rng: np.random.Generator,
) -> Iterator[Candidate]:
    """From the highest odds down. Doubtful ones are looked for only where they are wanted."""
    (xs, ys), reach = odds.filters[0].grid.axes, 60 * settings.radius
    covered, pixels = odds.filters[0].grid.covered, reach / odds.pixel
    smooth = ndimage.gaussian_filter(on_map := odds.map(), _SMOOTHING / odds.pixel, truncate=3)
    rows, columns = np.nonzero(
        covered & (smooth == ndimage.maximum_filter(smooth, int(pixels) | 1))
    )
    is_strong = smooth[rows, columns] * np.pi * pixels**2 > _STRONG
    is_tried = is_wanted(xs[columns] + 1j * ys[rows]) | is_strong
    rows, columns = rows[is_tried], columns[is_tried]
    steps = np.arange(-int(pixels), int(pixels) + 1)
    disc = np.argwhere(np.hypot(steps, steps[:, None]) <= pixels) - int(pixels)
    taken = np.zeros(0, complex)
    for index in np.argsort(-smooth[rows, columns], kind="stable"):
        row, column = rows[index], columns[index]
        if (np.abs(taken - complex(xs[column], ys[row])) < reach).any():
            continue
        near = disc + np.array([row, column])
        near = near[((near >= 0) & (near < covered.shape)).all(1)]
        near_rows, near_columns = near[covered[tuple(near.T)]].T
        if on_map[near_rows, near_columns].sum() < settings.least_probability:
            continue
        patch = odds.at(near_rows, near_columns)
        if patch.probability < settings.least_probability:
            continue
        candidate = _drawn(odds, patch, xs[near_columns] + 1j * ys[near_rows], rng)
        taken = np.append(taken, candidate.position)
        yield candidate
        if patch.probability > _REMOVED:
            kinds, peak = patch.weights.sum(0), patch.snr.argmax()
            radius = np.exp(np.average(np.log(odds.hypotheses.radius), weights=kinds / kinds.max()))
            odds.remove(near_rows[peak], near_columns[peak], float(radius))


def _drawn(odds: Odds, patch: Patch, places: Array, rng: np.random.Generator) -> Candidate:
    known = odds.hypotheses
    pixel, redshift, mass = np.unravel_index(resampled(patch.weights, rng), patch.weights.shape)
    across, up, heavier = rng.random((3, DRAWS)) - 0.5
    positions = places[pixel] + odds.pixel * (across + 1j * up)
    m200 = known.mass[redshift, mass] * np.exp(MASS_STEP * heavier)
    c200 = mass_function.random_concentration(odds.cosmology, m200, known.z[redshift], rng)
    best = int(np.bincount(known.filter[redshift, mass]).argmax())
    snr = float(patch.snr.max())
    return Candidate(patch.probability, snr, best, positions, redshift, m200, c200)


def resampled(weights: Array, rng: np.random.Generator) -> Array:
    """DRAWS flat indices, in proportion to the weights and with as little noise as that allows."""
    totals = weights.cumsum()
    return np.searchsorted(totals, totals[-1] * (np.arange(DRAWS) + rng.random()) / DRAWS)
