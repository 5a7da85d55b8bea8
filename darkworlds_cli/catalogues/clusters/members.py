"""A cluster's own galaxies, which are not lensed, and so dilute its shear.

Each cluster multiplies the density of the fit's weight wβ² by its boost, B = 1 + A·u(R). The mean
shape there is g / B, so Be measures g, with the weight w / B². Lengths here are in Mpc / h70.
"""

import dataclasses
import itertools

import numpy as np
from scipy import special

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.inverse_variances import binned, block_sums, window_sums
from darkworlds_cli.lensing.matched_filter import filter_bank, find_peaks
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array

_CELL, _REACH, _APERTURE = 0.15, 3.5, 1.0  # of the counts, of their fit, and of the reported share
_SMOOTH, _PATCHY = (0.1, 1.5), (0.6, 0.6)  # how much the background varies, and over what length
_WORST_MISFIT = 1.5  # χ² for each cell: above this the background is not smooth
_CLEAR_PEAK, _MOST_PEAKS = 3.5, 5  # a search's, by signal to noise
_LEAST_GENUINE = 0.4  # clumps and rows with a lower genuine share are left out of the counts
_CONTROLS = 100  # places at which the fit's noise is measured
_LEAST_LOG_ODDS = 1.0  # that there are members: below this there is no boost
# The members' centres that are tried, about a place. It has half of the prior to itself.
_OFFSETS = _CELL * (np.arange(-6, 7) + 1j * np.arange(-6, 7)[:, None]).ravel()
_PRIOR = np.exp(-(abs(_OFFSETS / 0.3) ** 2) / 2) / 50 + (_OFFSETS == 0) / 2

Fit = tuple[complex, float, float]  # the members' centre, A and its error


def undiluted(sky: Catalogue) -> tuple[Catalogue, Array]:
    """A sky with a lens plane, corrected for members, and the error of each galaxy's ln B.

    They are sought near a target's centre and its neighbours', or else near a search's clear peaks.
    """
    assert sky.depth.plane is not None
    places = [centre.position for centre in sky.centres] or _clear_peaks(sky)
    arcsec = sky.depth.plane.arcsec * sky.depth.plane.h70
    boost, variance = np.ones(len(sky)), np.zeros(len(sky))
    found = _fit_each(np.array(places) * arcsec, *_cells(sky, sky.weight, arcsec))
    # Redshifts leave members little weight. Where all the galaxies show some, that little counts.
    if np.ndim(sky.depth.efficiency) and any(amplitude for _, amplitude, _ in found):
        cells = _cells(sky, sky.shear_weight, arcsec)
        found = _fit_each(np.array(places) * arcsec, *cells, least_log_odds=-np.inf)
    for centre, amplitude, error in found:
        profile = _profile((sky.x + 1j * sky.y) * arcsec - centre)
        boost *= 1 + amplitude * profile
        variance += (error * profile / (1 + amplitude * profile)) ** 2
    genuine = np.minimum(sky.genuine * boost, 1)  # a clump that members explain is not false
    weight = sky.weight * (genuine / sky.genuine / boost) ** 2
    sky = dataclasses.replace(sky, e=sky.e * boost, weight=weight, genuine=genuine, boost=boost)
    return sky, np.sqrt(variance)


def with_shares(sky: Catalogue, errors: Array, answer: Answer, rng: np.random.Generator) -> Answer:
    """Each halo gains the members' share f = 1 − ⟨1/B⟩ of the weight near it, and its error.

    A strength goes as 1 / (1 − f), so the `errors` of ln B also scatter its draws, in place.
    The radius follows as its root, which keeps the concentration.
    """
    assert sky.depth.plane is not None
    rows, weight = [], sky.shear_weight * sky.boost**2 + 1e-30
    for index, halo in enumerate(answer.halos):
        radii = abs(sky.x + 1j * sky.y - halo.position) * sky.depth.plane.arcsec
        near = weight * (radii < radii.min() + _APERTURE / sky.depth.plane.h70)
        share, error = np.average([1 - 1 / sky.boost, errors / sky.boost], 1, near).tolist()
        if answer.draws is not None:
            sizes = rng.lognormal(0, error / (1 - share) / 2, answer.draws.log_posterior.shape)
            answer.draws.radius[..., index] *= sizes
            answer.draws.strength[..., index] *= sizes**2
        rows.append(halo.measurements | {"member_share": share, "member_share_error": error})
    return answer.with_measurements(rows)


def _profile(offsets: Array) -> Array:
    """u(R): near a projected NFW profile of scale 0.5 Mpc, and softened to about a cell's size."""
    return 3 / (1 + np.sqrt(offsets.real**2 + offsets.imag**2 + 0.05**2) / 0.35) ** 2


def _clear_peaks(sky: Catalogue) -> list[complex]:
    grid = ShearGrid.of(sky)
    peaks = itertools.islice(find_peaks(grid, filter_bank(grid)), _MOST_PEAKS)
    return [peak.position for peak in itertools.takewhile(lambda p: p.snr > _CLEAR_PEAK, peaks)]


def _cells(sky: Catalogue, weight: Array, arcsec: float) -> tuple[Array, Array, Array]:
    """Each cell's place, its density of weight, and how many equal galaxies it would usually hold.

    Only its open part counts, which is away from clumps and gaps. A gap is 3 by 3 empty pixels.
    """
    weight = weight / sky.genuine**2
    _, (counts, weights, false) = binned(sky, weight, sky.genuine < _LEAST_GENUINE)
    is_gap = window_sums(np.pad(counts, 2), 3) == 0  # the padding makes the edge a gap too
    is_open = ~(window_sums(is_gap, 7)[2:-2, 2:-2] | window_sums(false > 0, 3))
    ys, xs = (sky.spacing * (np.arange(length) + 0.5) for length in counts.shape)
    pixels = sky.footprint.left + xs + 1j * (sky.footprint.bottom + ys[:, None])
    side = max(round(_CELL / arcsec / sky.spacing), 1)
    area, *sums = (block_sums(is_open * image, side) for image in (1, pixels, weights))
    cells, density = (each[area > 0] / area[area > 0] for each in sums)
    return cells * arcsec, density, area[area > 0] * weight.mean() ** 2 / np.mean(weight**2)


def _fit_each(
    places: Array,
    cells: Array,
    density: Array,
    galaxies: Array,
    least_log_odds: float = _LEAST_LOG_ODDS,
) -> list[Fit]:
    """In turn, with the others' boosts divided out, and each centre nearest to its own place."""
    fits, boosts = {}, np.ones((len(places), len(cells)))
    for index, place in [*enumerate(places)] * (3 if len(places) > 1 else 1):
        own, near = density * boosts[index] / boosts.prod(0), abs(cells - place) < _REACH
        is_nearest = abs(place + _OFFSETS - places[:, None]).min(0) > abs(_OFFSETS) - 1e-6
        if own[near].any():
            counted = cells[near] - place, own[near], galaxies[near]
            offset, amplitude, error = _fit(*counted, _PRIOR * is_nearest, least_log_odds)
            fits[index] = place + offset, amplitude, error
            boosts[index] = 1 + amplitude * _profile(cells - place - offset)
    return list(fits.values())


def _fit(
    cells: Array,
    density: Array,
    galaxies: Array,
    prior: Array,
    least_log_odds: float,
    is_smooth: bool = True,
) -> Fit:
    """By generalised least squares, for the relative density d = au + background.

    The background is a constant and wide Gaussian bumps, which follow an uneven depth. With shot
    noise they give d the covariance C. For the prior a ~ N(0, 1), a = σ² uᵀC⁻¹d, where
    1 / σ² = 1 + uᵀC⁻¹u. A centre's odds of having members are its prior times 2σ exp(a² / 2σ²).
    """
    density, root = density / np.average(density, weights=galaxies), np.sqrt(galaxies)
    scatter, scale = _SMOOTH if is_smooth else _PATCHY
    nodes = np.unique(np.round(cells / scale))[:, None]
    bumps = scatter * np.exp(-(abs(cells / scale - nodes) ** 2))
    modes = np.vstack([np.ones(len(cells)), bumps]) * root
    # By Woodbury's identity these make C⁻¹ = 1 − modesᵀ·modes, in units of the shot noise.
    modes = np.linalg.inv(np.linalg.cholesky(np.eye(len(modes)) + modes @ modes.T)) @ modes

    def amplitudes(centres: Array, d: Array) -> tuple[Array, Array]:
        u, d = _profile(cells - centres[..., None]) * root, (d - 1) * root
        variance = 1 / (1 + np.vecdot(u, u) - np.sum((u @ modes.T) ** 2, -1))
        return u @ (d - modes @ d @ modes) * variance, np.sqrt(variance)

    tried, errors = amplitudes(_OFFSETS, density)
    log_prior, gains = np.log(2 * errors * prior + 1e-300), (tried.clip(0) / errors) ** 2 / 2
    centre = special.softmax(log_prior + gains) @ _OFFSETS
    (a, sigma), u = amplitudes(centre, density), _profile(cells - centre)
    # Galaxies also cluster by chance. The same fit at other places shows how far that widens σ.
    controls = np.divide(*amplitudes(cells[:: len(cells) // _CONTROLS + 1], density - a * u))
    widening = max(np.mean(controls**2), 1) ** 0.5
    a = max(a, 0) * (special.logsumexp(log_prior + gains / widening**2) > least_log_odds)
    left = (density - a * u - 1) * root
    if a and is_smooth and left @ left - np.sum((modes @ left) ** 2) > _WORST_MISFIT * len(cells):
        return _fit(cells, density, galaxies, prior, least_log_odds, is_smooth=False)
    # A = a / background. The more members, the more shot noise, and the less sure the background.
    total, members = (np.average(each, weights=galaxies * u) for each in (density, a * u))
    background = max(total - members, 0.2)
    return centre, a / background, widening * sigma * total**1.5 / background**2
