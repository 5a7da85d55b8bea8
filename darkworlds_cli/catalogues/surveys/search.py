"""Search one tile: its candidates as halos, and its maps."""

import dataclasses

import numpy as np

from darkworlds_cli.answer import Answer, Halo
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.measurements import b_mode_warnings, intervals
from darkworlds_cli.catalogues.depth import has_redshifts
from darkworlds_cli.catalogues.maps import Maps, maps_of
from darkworlds_cli.catalogues.regions import Tile
from darkworlds_cli.catalogues.settings import MapSettings, SurveySettings
from darkworlds_cli.catalogues.surveys.candidates import Candidate, find_candidates
from darkworlds_cli.catalogues.surveys.odds import Odds
from darkworlds_cli.catalogues.surveys.refinement import Refinement, Sampler
from darkworlds_cli.geometry import projection
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.maps import LookElsewhere
from darkworlds_cli.lensing.masses import masses, nfw_scales
from darkworlds_cli.lensing.matched_filter import MatchedFilter
from darkworlds_cli.lensing.profiles import load_profile
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array

_APRON = 1 / 60  # degrees: a halo this near a seam may be listed by both tiles, and is never lost


@dataclasses.dataclass(frozen=True)
class TileSearch:
    cosmology: Cosmology
    settings: SurveySettings
    maps: MapSettings
    sample: Sampler | None  # None keeps every posterior on the grid

    def __call__(
        self, sky: Catalogue, tile: Tile, rng: np.random.Generator
    ) -> tuple[Answer, Maps | None]:
        """`sky` has inverse variances for weights."""
        odds = Odds(sky, self.cosmology, self.settings.mass)
        if not odds.filters:
            return Answer(()), None
        middle = odds.filters[len(odds.filters) // 2]
        grid, matched = middle.grid, middle.matched
        if self.maps.resolution:
            grid = ShearGrid.of(dataclasses.replace(sky, depth=middle.depth), self.maps.resolution)
            matched = MatchedFilter(grid, matched.radius)
        maps = maps_of(grid, matched, sky.origin, self.maps.smoothing_for(sky.spacing, grid.pixel))
        warnings = b_mode_warnings(middle.grid, middle.matched)

        def holds(places: Array, margin: float) -> Array:
            return tile.holds(*projection.deproject(places.real, places.imag, sky.origin), margin)

        candidates = list(
            find_candidates(odds, lambda places: holds(places, 2 * _APRON), self.settings, rng)
        )
        is_listed = holds(np.array([each.position for each in candidates], complex), _APRON)
        if self.sample:
            refinement = Refinement(sky, odds, self.cosmology, self.settings, self.sample, rng)
            candidates = refinement.refined(candidates, is_listed)
        # A significance allows for the search of a square degree, whatever the survey's size.
        search = LookElsewhere(middle.matched.search.patches * 3600**2 / sky.footprint.area)
        halos = [
            self._halo(candidate, sky, odds, search)
            for candidate, listed in zip(candidates, is_listed, strict=True)
            if listed
        ]
        return Answer(tuple(halos), warnings=tuple(warnings)), maps

    def _halo(self, found: Candidate, sky: Catalogue, odds: Odds, search: LookElsewhere) -> Halo:
        known = odds.hypotheses
        efficiencies = np.maximum(known.efficiencies[found.filter, found.redshifts], 1e-6)
        planes = self.cosmology.plane(known.z[found.redshifts], efficiencies)
        lenses = Lenses.zeros(len(found.m200))
        lenses.strength[:], lenses.radius[:] = nfw_scales(found.m200, found.c200, planes)
        x, y = found.position.real, found.position.imag
        ra, dec = map(float, projection.deproject(x, y, sky.origin))
        row = {"ra": ra, "dec": dec, "probability": found.probability, "snr": found.snr}
        row["significance"] = search.significance(found.snr)
        if has_redshifts(sky, self.cosmology):
            row |= intervals(masses(lenses, load_profile("nfw"), planes))
            shares = np.bincount(found.redshifts, minlength=len(known.z)).cumsum() / len(lenses)
            quantiles = np.interp([0.5, 0.16, 0.84], [0, *shares], known.edges).tolist()
            row |= zip(("z", "z_low", "z_high"), quantiles, strict=True)
        r68, r95 = np.quantile(np.abs(found.positions - found.position), [0.68, 0.95]).tolist()
        strength = float(np.median(lenses.strength))
        return Halo(x, y, strength, r68, r95, row | {"sampled": found.is_sampled})
