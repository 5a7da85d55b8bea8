"""Solve one region. Its galaxies come with it, so a worker needs no disk."""

import contextlib
import dataclasses
from typing import NamedTuple

import numpy as np

from darkworlds_cli.answer import Answer, Solution
from darkworlds_cli.catalogues.catalogue import MIN_GALAXIES, Catalogue, Galaxies, Outline, on_plane
from darkworlds_cli.catalogues.clusters import targets
from darkworlds_cli.catalogues.maps import Maps, with_small_map
from darkworlds_cli.catalogues.regions import Region, Tile, Tiling
from darkworlds_cli.formats.galaxy_tables import TooFewError
from darkworlds_cli.geometry.projection import Origin
from darkworlds_cli.sky import Footprint, Sky
from darkworlds_cli.solving.solver import Solver
from darkworlds_cli.solving.spool import Rows


class Cutout(NamedTuple):
    """A region of the field `id`, whose file or folder is `name`."""

    id: str
    name: str
    region: Region
    content: Sky | Rows
    origin: Origin | None  # of the plane to put it on; None is its galaxies' middle
    notes: tuple[str, ...]
    may_be_hours: bool  # though its RA was taken as degrees

    def sky(self) -> Sky:
        """Raises TooFewError if the galaxies cannot show anything."""
        return self.content if isinstance(self.content, Sky) else self.catalogue(self.galaxies())

    def galaxies(self) -> Galaxies:
        assert isinstance(self.content, Rows)
        return dataclasses.replace(self.content.galaxies(self.region), notes=self.notes)

    def catalogue(self, galaxies: Galaxies, least: int = targets.FEWEST_FITTED) -> Catalogue:
        if len(galaxies.ra) < least:
            raise TooFewError(f"{self.name} has too few galaxies about that place; check it")
        return on_plane(self.id, self.name, galaxies, self.origin)


def solve(solver: Solver, cutout: Cutout, halos: int | None, summarise: bool) -> Solution:
    """A whole field keeps its galaxies, and a part of one only their outline."""
    if isinstance(region := cutout.region, Tile):
        return _search(solver, cutout, region)
    if region.targets:
        return _weigh(solver, cutout, summarise)
    sky = solver.prepare(cutout.sky())
    return Solution(sky, solver.solve(sky, halos, summarise))


def about_target(solver: Solver, cutout: Cutout) -> Catalogue | targets.Unfitted:
    from darkworlds_cli.catalogues.inverse_variances import with_inverse_variances

    config = solver.config
    with contextlib.suppress(TooFewError):
        sky = with_inverse_variances(cutout.catalogue(cutout.galaxies()))
        return targets.cut_out(sky, cutout.region.targets, config.targets, config.cosmology)
    return targets.TOO_FEW


def _weigh(solver: Solver, cutout: Cutout, summarise: bool) -> Solution:
    from darkworlds_cli.catalogues.samples.likelihood import with_likelihood

    sky, z_lens = about_target(solver, cutout), solver.config.cosmology.z_lens
    target = cutout.region.targets[0]
    if isinstance(sky, targets.Unfitted):
        return Solution(_outline(cutout), targets.target_answer(target, z_lens, sky))
    answer = solver.solve(sky, len(sky.centres), summarise)
    if solver.config.targets.prior != "mass-function":
        answer = with_likelihood(sky, answer, solver.model.physical)
    outline = with_small_map(_outline(cutout, sky, len(sky)), sky)
    return Solution(outline, targets.target_answer(target, z_lens, answer))


def _search(solver: Solver, cutout: Cutout, tile: Tile) -> Solution:
    from darkworlds_cli.solving.search import search

    try:
        sky = cutout.catalogue(galaxies := cutout.galaxies(), MIN_GALAXIES)
    except TooFewError:
        return Solution(_outline(cutout), Answer(()))
    answer, maps = search(solver, sky, tile)
    tiling = Tiling(solver.config.survey.tile)
    index = tiling.indices(np.array([tile.ra]), np.array([tile.dec]))
    own = int(np.count_nonzero(tiling.indices(galaxies.ra, galaxies.dec) == index))
    return Solution(_outline(cutout, sky, own, maps), answer)


def _outline(
    cutout: Cutout, sky: Catalogue | None = None, galaxies: int = 0, maps: Maps | None = None
) -> Outline:
    region = cutout.region
    footprint = sky.footprint if sky else Footprint.square(1)
    origin = sky.origin if sky else (region.ra, region.dec)
    return Outline.of(region.name, footprint, origin=origin, galaxies=galaxies, maps=maps)
