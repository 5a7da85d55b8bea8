"""Search one tile: its candidates as halos, and its maps."""

import dataclasses

import numpy as np

from darkworlds_cli.answer import Answer, Halo
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.clusters.measurements import b_mode_warnings, intervals, place
from darkworlds_cli.catalogues.depth import has_redshifts
from darkworlds_cli.catalogues.inverse_variances import with_inverse_variances
from darkworlds_cli.catalogues.maps import Maps, maps_of
from darkworlds_cli.catalogues.regions import Tile
from darkworlds_cli.catalogues.surveys.candidates import Candidate, find_candidates
from darkworlds_cli.catalogues.surveys.odds import Odds
from darkworlds_cli.catalogues.surveys.refinement import Refinement
from darkworlds_cli.geometry import projection
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.maps import LookElsewhere
from darkworlds_cli.lensing.masses import masses, nfw_scales
from darkworlds_cli.lensing.matched_filter import MatchedFilter
from darkworlds_cli.lensing.profiles import load_profile
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array
from darkworlds_cli.solving.solver import Solver, random_for

_APRON = 1 / 60  # degrees: a halo this near a seam may be listed by both tiles, and is never lost


def search(solver: Solver, sky: Catalogue, tile: Tile) -> tuple[Answer, Maps | None]:
    config, rng = solver.config, random_for(solver.config.seed, tile.name)
    sky = with_inverse_variances(sky)
    odds = Odds(sky, config.cosmology, config.survey.mass)
    if not odds.filters:
        return Answer(()), None
    middle = odds.filters[len(odds.filters) // 2]
    grid, matched = middle.grid, middle.matched
    if config.maps.resolution:
        grid = ShearGrid.of(dataclasses.replace(sky, depth=middle.depth), config.maps.resolution)
        matched = MatchedFilter(grid, matched.radius)
    maps = maps_of(grid, matched, sky.origin, config.maps.smoothing_for(sky.spacing, grid.pixel))
    warnings = b_mode_warnings(middle.grid, middle.matched)

    def holds(places: Array, margin: float = 2 * _APRON) -> Array:
        return tile.holds(*projection.deproject(places.real, places.imag, sky.origin), margin)

    candidates = list(find_candidates(odds, holds, config.survey, rng))
    is_listed = holds(np.array([each.position for each in candidates], complex), _APRON)
    if (method := solver.method_for(sky)).takes_priors:
        refinement = Refinement(sky, odds, config.survey, method, rng)
        candidates = refinement.refined(candidates, is_listed)
    # A significance allows for the search of a square degree, whatever the survey's size.
    searched = LookElsewhere(middle.matched.search.patches * 3600**2 / sky.footprint.area)
    halos = (_halo(candidates[index], sky, odds, searched) for index in np.flatnonzero(is_listed))
    return Answer(tuple(halos), warnings=tuple(warnings)), maps


def _halo(found: Candidate, sky: Catalogue, odds: Odds, searched: LookElsewhere) -> Halo:
    planes, lenses = odds.planes(found.filter, found.redshifts), Lenses.zeros(len(found.m200))
    lenses.strength[:], lenses.radius[:] = nfw_scales(found.m200, found.c200, planes)
    row = place(sky, found.position) | {"probability": found.probability, "snr": found.snr}
    row["significance"] = searched.significance(found.snr)
    if has_redshifts(sky, odds.cosmology):
        row |= intervals(masses(lenses, load_profile("nfw"), planes))
        edges = odds.hypotheses.edges
        shares = np.bincount(found.redshifts, minlength=len(edges) - 1).cumsum() / len(lenses)
        quantiles = np.interp([0.5, 0.16, 0.84], [0, *shares], edges).tolist()
        row |= zip(("z", "z_low", "z_high"), quantiles, strict=True)
    r68, r95 = np.quantile(np.abs(found.positions - found.position), [0.68, 0.95]).tolist()
    x, y, strength = found.position.real, found.position.imag, float(np.median(lenses.strength))
    return Halo(x, y, strength, r68, r95, row | {"sampled": found.is_sampled})
