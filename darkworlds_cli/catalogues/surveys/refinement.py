"""Fit the surest candidates with the sampler, each together with its close neighbours.

The sampler works at one lens redshift, under a prior on mass that is roughly the right one. Each of
its lenses is then read as a halo at every redshift, and weighted by the mass function. The
redshifts themselves keep the odds that the map gave them.
"""

import dataclasses

import numpy as np

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.settings import SurveySettings
from darkworlds_cli.catalogues.surveys import mass_function
from darkworlds_cli.catalogues.surveys.candidates import Candidate, resampled
from darkworlds_cli.catalogues.surveys.odds import Odds
from darkworlds_cli.geometry.matching import match
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.distributions import PowerLaw
from darkworlds_cli.lensing.masses import masses
from darkworlds_cli.lensing.profiles import load_profile
from darkworlds_cli.methods.interface import Method
from darkworlds_cli.sky import Array, Footprint, Neighbourhood

_NEIGHBOUR, _LIKELY, _MOST_TOGETHER = 300.0, 0.5, 3  # arcseconds, and a probability
_FITTED = 600.0  # arcseconds: the galaxies this near are fitted
# The sampler's prior on ln M200: its slope, its low end as a share of the survey's threshold, and
# its high end in 1e14 solar masses / h70.
_SLOPE, _LIGHTEST, _HEAVIEST = -2.0, 0.4, 60.0
_MOST_DRAWS = 600


def log_importance(
    cosmology: Cosmology, z: Array, m200: Array, c200: Array, sampled_at: int
) -> Array:
    """ln w up to a constant, for lenses that are read as halos at each z: [redshift, draw].

    w = n(M, z) p(c | M, z) / (M₀^slope p(c₀ | M₀, z₀)), where n is the mass function, p is the
    density of ln c200, and ₀ marks the redshift that was sampled at. The likelihood cancels, since
    the lens is the same. The Jacobian from (ln M₀, ln c₀) to (ln M, ln c) is taken as constant.
    """
    scatter = np.log(c200 / mass_function.usual_concentration(cosmology, m200, z))
    log_concentration = -((scatter / mass_function.CONCENTRATION.sd) ** 2) / 2
    log_target = np.log(mass_function.number_density(cosmology, m200, z) + 1e-300)
    log_target += log_concentration
    log_proposal = (_SLOPE * np.log(m200) + log_concentration)[sampled_at]
    return log_target - log_proposal


@dataclasses.dataclass(frozen=True)
class Refinement:
    sky: Catalogue
    odds: Odds
    settings: SurveySettings
    method: Method
    rng: np.random.Generator

    def refined(self, candidates: list[Candidate], is_wanted: Array) -> list[Candidate]:
        """A candidate whose chain does not converge keeps the grid's posterior."""
        found, places = list(candidates), np.array([each.position for each in candidates])
        chances = np.array([each.probability for each in candidates])
        for index in np.flatnonzero(is_wanted & (chances > self.settings.sampled_probability)):
            if found[index].is_sampled:
                continue
            distances = np.abs(places - places[index])
            nearest = np.argsort(distances, kind="stable")
            others = [i for i in nearest[1:] if chances[i] > _LIKELY and distances[i] < _NEIGHBOUR]
            group = [index, *others][:_MOST_TOGETHER]
            for member, fit in zip(group, self._fit([candidates[i] for i in group]), strict=True):
                found[member] = found[member] if found[member].is_sampled else fit
        return found

    def _fit(self, group: list[Candidate]) -> list[Candidate]:
        first, redshift = group[0], int(np.median(group[0].redshifts))
        plane = self.odds.planes(first.filter, redshift)
        depth = dataclasses.replace(self.odds.filters[first.filter].depth, plane=plane)
        places = np.array([each.position for each in group])
        squares = (self.sky.x - first.position.real) ** 2 + (self.sky.y - first.position.imag) ** 2
        reach = _FITTED + np.abs(places - first.position).max()
        near = dataclasses.replace(self.sky, depth=depth).select(np.flatnonzero(squares < reach**2))
        near = dataclasses.replace(
            near,
            footprint=Footprint.around(near.x, near.y),
            neighbourhood=Neighbourhood(tuple(places), 60 * self.settings.radius),
        )
        lightest = _LIGHTEST * self.settings.mass * self.odds.cosmology.h70 / 1e14
        prior = mass_function.physical_prior(PowerLaw(lightest, _HEAVIEST, _SLOPE))
        answer = self.method.with_prior(prior).locate(near, {len(group): 1.0}, self.rng)
        order = match(places, answer.positions)
        is_near = np.abs(answer.positions[order] - places) < 60 * self.settings.radius
        if not answer.converged or not is_near.all():
            return group
        draws = answer.matched_lenses()
        draws = draws[:: len(draws) // _MOST_DRAWS + 1]
        return [
            self._weighted(candidate, draws[:, halo], first.filter, redshift)
            for candidate, halo in zip(group, order, strict=True)
        ]

    def _weighted(
        self, candidate: Candidate, lenses: Lenses, filter: int, sampled_at: int
    ) -> Candidate:
        """Arrays are [redshift, draw]."""
        z, planes = self.odds.hypotheses.z[:, None], self.odds.planes(filter, np.s_[:, None])
        found = masses(lenses, load_profile("nfw"), planes)
        m200, c200 = found["m200"], found["c200"]
        weights = np.exp(log_importance(self.odds.cosmology, z, m200, c200, sampled_at))
        weights *= m200 >= self.settings.mass
        shares = np.bincount(candidate.redshifts, minlength=len(z))
        weights *= (shares / (weights.sum(1) + 1e-300))[:, None]
        if not weights.any():
            return candidate
        redshifts, draws = chosen = np.unravel_index(resampled(weights, self.rng), weights.shape)
        return dataclasses.replace(
            candidate,
            positions=lenses.positions[draws].astype(complex),
            redshifts=redshifts,
            m200=m200[chosen],
            c200=c200[chosen],
            is_sampled=True,
        )
