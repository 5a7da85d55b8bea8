"""A map of the posterior odds that a halo lies at each pixel.

A few matched filters are run, each with the galaxies weighted for one lens redshift. A halo of any
mass and redshift would give the filter that suits it best the signal to noise μ. If that filter
shows ν, the halo's likelihood ratio is N(ν; μ, 1 + s²μ²) / N(ν; 0, 1), where s is the scatter among
halos of one mass. The odds are the sum of those ratios, weighted by the mass function.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.depth import depth_of, felt_efficiencies, has_each_redshift
from darkworlds_cli.catalogues.surveys import mass_function
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.masses import nfw_scales
from darkworlds_cli.lensing.matched_filter import MatchedFilter
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array, Depth, LensPlane

# Each lens redshift that galaxies are weighted for, and its filters' scale radii in arcseconds.
_WEIGHTED_FILTERS = {0.15: (60.0, 170.0), 0.35: (30.0, 80.0), 0.62: (32.0,)}
_PLAIN_FILTERS = {None: (22.0, 55.0, 140.0)}  # where galaxies have no redshifts of their own
_REDSHIFT_EDGES = np.array(
    [0.02, 0.08, 0.14, 0.2, 0.27, 0.34, 0.42, 0.5, 0.6, 0.72, 0.86, 1.05, 1.4]
)
MASS_STEP = 0.17  # in ln M200
_LIGHTER_STEPS = 5  # halos below the threshold can explain a peak too
_HEAVIEST = 5e15  # solar masses / h70
_SCATTER = 0.15  # s: from concentration, shape and redshift errors
_HIGHEST_SNR = 35.0  # above which the odds would overflow


class Filtered(NamedTuple):
    """One filter's maps. `snr` loses each halo that is found."""

    depth: Depth
    grid: ShearGrid
    matched: MatchedFilter
    snr: Array


class Patch(NamedTuple):
    """What some pixels say of a heavy halo among them. Its rivals are none, or a light one."""

    weights: Array  # its prior times its likelihood ratio: [pixel, redshift, mass]
    probability: float
    snr: Array  # the highest of any filter, at each pixel


@dataclasses.dataclass(frozen=True)
class Hypotheses:
    """The kinds of halo that might lie at a pixel. Arrays are [redshift, mass]."""

    edges: Array  # of the redshifts
    mass: Array
    is_heavy: Array  # at least the survey's threshold
    prior: Array  # how many such halos there are on a pixel
    filter: Array  # the index of the one that suits it best
    amplitude: Array  # μ, over that filter's sensitivity
    radius: Array  # its scale radius
    efficiencies: Array  # [filter, redshift]: the β that each filter's weighted galaxies feel

    @property
    def z(self) -> Array:
        return (self.edges[1:] + self.edges[:-1]) / 2


def likelihood_ratio(snr: Array, expected: Array) -> Array:
    snr, variance = np.minimum(snr, _HIGHEST_SNR), 1 + (_SCATTER * expected) ** 2
    return np.exp((snr**2 - (snr - expected) ** 2 / variance) / 2) / np.sqrt(variance)


class Odds:
    def __init__(self, sky: Catalogue, cosmology: Cosmology, least_mass: float) -> None:
        self.cosmology = cosmology
        self.pixel, self.filters = float(np.clip(1.5 * sky.spacing, 12, 20)), list[Filtered]()
        cosmology = replace(cosmology, cosmic_shear=mass_function.DIFFUSE * cosmology.cosmic_shear)
        banks = _WEIGHTED_FILTERS if has_each_redshift(sky, cosmology) else _PLAIN_FILTERS
        for z, radii in banks.items():
            if depth := depth_of(sky, cosmology, z):
                grid = ShearGrid.of(dataclasses.replace(sky, depth=depth), self.pixel)
                for matched in (MatchedFilter(grid, radius) for radius in radii):
                    self.filters.append(Filtered(depth, grid, matched, matched.snr(grid).real))
        if self.filters:
            self.hypotheses = self._hypotheses(sky, cosmology, least_mass)

    def _hypotheses(self, sky: Catalogue, cosmology: Cosmology, least_mass: float) -> Hypotheses:
        edges = _REDSHIFT_EDGES
        if z_lens := cosmology.z_lens:
            edges = z_lens * np.array([0.9, 1.1])
        span = math.log(_HEAVIEST / cosmology.h70 / least_mass)
        steps = np.arange(-_LIGHTER_STEPS, span / MASS_STEP) + 0.5
        near, far, mass = np.broadcast_arrays(
            edges[:-1, None], edges[1:, None], least_mass * np.exp(MASS_STEP * steps)
        )
        z = (near + far) / 2
        strength, radius = nfw_scales(
            mass, mass_function.usual_concentration(cosmology, mass, z), cosmology.plane(z, 1.0)
        )
        efficiencies = felt_efficiencies(sky, cosmology, [f.depth for f in self.filters], z[:, 0])
        amplitudes = np.array([f.matched.overlap(radius) for f in self.filters])
        amplitudes *= strength * efficiencies[..., None]
        usual = np.array([f.matched.usual_sensitivity for f in self.filters])
        best = (amplitudes * usual[:, None, None]).argmax(0)
        prior = mass_function.abundance(cosmology, near, far, mass) * MASS_STEP * self.pixel**2
        amplitude = np.take_along_axis(amplitudes, best[None], 0)[0]
        return Hypotheses(
            edges, mass, mass > least_mass, prior, best, amplitude, radius, efficiencies
        )

    def planes(self, filter: int, redshifts: Any) -> LensPlane:
        """Of the hypotheses' redshifts with these indices, for one filter's weighted galaxies."""
        efficiencies = self.hypotheses.efficiencies[filter][redshifts]
        return self.cosmology.plane(self.hypotheses.z[redshifts], np.maximum(efficiencies, 1e-6))

    def map(self) -> Array:
        """The heavy halos' odds, looked up in a table for each filter."""
        snrs, depths = np.arange(-2, _HIGHEST_SNR, 0.05), np.linspace(0, 2, 21)
        odds, known = np.zeros(self.filters[0].snr.shape), self.hypotheses
        for index, (_, _, matched, snr) in enumerate(self.filters):
            chosen = known.is_heavy & (known.filter == index)
            # Halos of like amplitude are taken together, to keep the table quick to make.
            amplitudes, kind = np.unique(
                np.log(known.amplitude[chosen] + 1e-9).round(1), return_inverse=True
            )
            expected = matched.usual_sensitivity * depths[:, None] * np.exp(amplitudes)
            reached = snrs[snrs < snr.max() + 2]
            table = likelihood_ratio(reached[:, None, None], expected) @ np.bincount(
                kind, known.prior[chosen], len(amplitudes)
            )
            depth = matched.sensitivity / matched.usual_sensitivity
            odds += table[_nearest(reached, snr), _nearest(depths, depth)]
        return odds * self.filters[0].grid.covered

    def at(self, rows: Array, columns: Array) -> Patch:
        known = self.hypotheses
        snrs = np.array([each.snr[rows, columns] for each in self.filters], float).T
        sensitivity = np.array([each.matched.sensitivity[rows, columns] for each in self.filters]).T
        snr, expected = snrs[:, known.filter], sensitivity[:, known.filter] * known.amplitude
        ratios = likelihood_ratio(snr, expected)
        # Cosmic shear already holds what light halos add to the map's mean and variance. Those are
        # the ratio's terms up to μ², and only the rest is an explanation of its own.
        gaussian = 1 + expected * snr + expected**2 * (snr**2 - 1) / 2
        rivals = max(float(((ratios - gaussian).sum(0) * known.prior)[~known.is_heavy].sum()), 0)
        weights = known.prior * known.is_heavy * ratios
        heavy = float(weights.sum())
        return Patch(weights, heavy / (1 + heavy + rivals), snrs.max(1))

    def remove(self, row: int, column: int, radius: float) -> None:
        """Take from every map what a halo of this scale radius at this pixel adds around it."""
        reach = int(min(8 * radius + 200, 900) / self.pixel)
        window = tuple(slice(max(at - reach, 0), at + reach + 1) for at in (row, column))
        rows, columns = (
            np.arange(n)[part] for n, part in zip(self.filters[0].snr.shape, window, strict=True)
        )
        pixels = np.hypot(rows[:, None] - row, columns - column)
        steps = np.arange(1.5 * reach + 2)
        for _, _, matched, snr in self.filters:
            beam = matched.beam(radius, steps * self.pixel)
            snr[window] -= max(snr[row, column], 0) * np.interp(pixels, steps, beam)


def _nearest(steps: Array, values: Array) -> Array:
    """Each value's index in an evenly spaced table."""
    places = (values - steps[0]) * float(1 / (steps[1] - steps[0])) + 0.5
    return np.clip(places.astype(np.int32), 0, len(steps) - 1)
