"""What a solver does with a survey: choose its regions, check it, and solve one region."""

import io
from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import (
    MIN_GALAXIES,
    Catalogue,
    Galaxies,
    SurveyField,
    project_galaxies,
)
from darkworlds_cli.catalogues.clusters.joining import joined
from darkworlds_cli.catalogues.kind import TOO_FEW, Catalogues
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.catalogues.reading.repeats import repeated
from darkworlds_cli.catalogues.regions import Circle, Region, Tile, Tiling, is_whole
from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.population import Physical
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Footprint, Sky
from darkworlds_cli.solving.kinds import catalogues
from darkworlds_cli.solving.solver import Known, Solver, random_for
from darkworlds_cli.solving.spool import Piece, galaxies_in
from darkworlds_cli.solving.survey import WIDEST_POINTED, Survey, circles, width_of

_WIDEST_WHOLE = 4.0  # degrees: in a wider field, even a single target is cut out


def is_survey(galaxies: Galaxies | Catalogue, config: Config, known: Known) -> bool:
    """Whether one file is to be solved in regions."""
    if isinstance(known, int) or config.survey.mode != "auto":
        return config.survey.mode == "survey" and not isinstance(known, int)
    if known:
        return width_of(galaxies) > (WIDEST_POINTED if len(known) > 1 else _WIDEST_WHOLE)
    return config.cosmology.z_lens is None and width_of(galaxies) > WIDEST_POINTED


@dataclass(frozen=True)
class SurveySolver:
    solver: Solver
    id: str
    name: str  # of its file or folder, for messages
    known: Known
    is_mosaic: bool

    @property
    def _kind(self) -> Catalogues:
        return catalogues(self.solver.config)

    def regions(self, survey: Survey) -> list[Region]:
        config = self.solver.config
        if survey.galaxies < MIN_GALAXIES:
            raise InputError(f"{self.name} has under {MIN_GALAXIES} galaxies; check the cuts")
        if isinstance(self.known, int) or config.survey.mode == "pointed":
            return [survey.whole()]
        if self.known:
            return [*circles(self.known, config.targets, config.cosmology)]
        return [*survey.tiles()]

    def check(self, survey: Survey) -> None:
        """Raise InputError, without sampling, if solving it would be a mistake."""
        from darkworlds_cli.lensing.conventions import check_convention

        config, targets = self.solver.config, self.known if isinstance(self.known, tuple) else ()
        self._kind.adapt(self.name, self.solver.method)
        self._kind.check_redshifts(self.name, survey.has_redshifts, targets)
        self._kind.check_map_size(self.name, 3600 * 1.5 * config.survey.tile)
        for region in circles(targets, config.targets, config.cosmology):
            if not region.targets[0].is_listed and not survey.spool.fetch(region):
                raise InputError(f"{self.name} has no galaxies about that centre; check it")
        region = survey.fullest_part()
        if config.input.check_signs and (
            sky := self._projected(region, self._galaxies(region, survey.spool.fetch(region)))
        ):
            check_convention(self.name, self._kind.prepare(sky), config.input)

    def solve(
        self, region: Region, data: bytes, summarise: bool = False
    ) -> tuple[Sky, Answer, Maps | None]:
        """From what the spool fetched for it. A survey's parts keep no galaxies."""
        galaxies = self._galaxies(region, data)
        sky = self._projected(region, galaxies)
        if sky and is_whole(region):
            self.solver.check(self.name, sky, self.known)
            solved, answer = self.solver.solve(sky, self.known, summarise)
            return solved, answer, self._kind.maps(solved, answer)
        answer, maps, used = Answer(()), None, 0
        if isinstance(region, Circle):
            answer = joined(region.targets, [TOO_FEW], self.solver.config.cosmology.z_lens)
            if sky:
                answer, used = self.solver.solve(sky, region.targets, summarise)[1], len(sky)
        elif sky:
            answer, maps = self._search(sky, region)
            tiling = Tiling(self.solver.config.survey.tile)
            own = tiling.indices(np.array([region.ra]), np.array([region.dec]))
            used = int(np.count_nonzero(tiling.indices(galaxies.ra, galaxies.dec) == own))
        origin = sky.origin if sky else (region.ra, region.dec)
        footprint = sky.footprint if sky else Footprint.square(1)
        return SurveyField.of(region.name, footprint, (), origin, used, None), answer, maps

    def _galaxies(self, region: Region, data: bytes) -> Galaxies:
        """Without those that two of a mosaic's files both hold."""
        galaxies = galaxies_in(region, data)
        if not self.is_mosaic or len(galaxies.ra) < MIN_GALAXIES:
            return galaxies
        return galaxies.select(~repeated(galaxies.ra, galaxies.dec, galaxies.e))

    def _projected(self, region: Region, galaxies: Galaxies) -> Catalogue | None:
        """None if the galaxies are too few to show anything."""
        if len(galaxies.ra) < MIN_GALAXIES:
            return None
        return project_galaxies(self.id, f"{self.name}, near {region.name}", galaxies)

    def _search(self, sky: Catalogue, tile: Tile) -> tuple[Answer, Maps | None]:
        from darkworlds_cli.catalogues.surveys.search import TileSearch

        config, method = self.solver.config, self._kind.adapt(self.name, self.solver.method)
        rng = random_for(config.seed, tile.name)

        def sample(part: Sky, count: int, prior: Physical) -> Answer:
            return method.with_prior(prior).locate(part, {count: 1.0}, rng)

        sampler = sample if method.takes_priors else None
        search = TileSearch(config.cosmology, config.survey, config.maps, sampler)
        return search(self._kind.calibrate(sky), tile, rng)


def solve_in_memory(
    solver: Solver, sky_id: str, galaxies: Galaxies, known: Known
) -> tuple[SurveyField, Answer]:
    """A whole survey, one region after another, with no files."""
    config = solver.config
    survey = Survey(sky_id, sky_id, io.BytesIO(), config.survey)
    survey.add(0, sky_id, Piece.of(galaxies, Tiling(config.survey.tile)))
    parts = SurveySolver(solver, sky_id, sky_id, known, is_mosaic=False)
    regions = parts.regions(survey)
    parts.check(survey)
    solved = {region: parts.solve(region, survey.spool.fetch(region)) for region in regions}
    results = [(len(sky), answer) for sky, answer, _ in solved.values()]
    notes = survey.notes(regions, config.cosmology)
    return survey.join(regions, results, lambda region: solved[region][2], notes)[:2]
