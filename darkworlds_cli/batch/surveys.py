"""A survey in a batch. Each region is a task, and is saved as it ends, so a survey resumes too."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from darkworlds_cli.batch import tasks
from darkworlds_cli.batch.progress import Progress
from darkworlds_cli.batch.workers import Workers
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.catalogues.regions import Region, is_whole
from darkworlds_cli.competition.labels import sky_id
from darkworlds_cli.errors import Failure, InputError
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.runs import records
from darkworlds_cli.runs.folder import RunFolder
from darkworlds_cli.runs.identity import Fingerprints
from darkworlds_cli.settings.config import Config
from darkworlds_cli.solving.solver import Known, Solver
from darkworlds_cli.solving.spool import Piece
from darkworlds_cli.solving.survey import Survey
from darkworlds_cli.solving.survey_solver import SurveySolver

Pieces = Iterable[tuple[int, Piece | Failure | None]]  # each file's number, and what it gave


def read_mosaic(
    parts: Sequence[Source], config: Config, pool: Workers, progress: Progress
) -> Pieces:
    def job(index: int) -> tuple[str, bytes, Config]:
        return parts[index].name, parts[index].read(), config

    pieces = pool.map(tasks.read_part, range(len(parts)), job, heavy=True)
    return progress.track(pieces, len(parts), "Reading")


class SurveyRun:
    @classmethod
    def of(
        cls,
        source: Source,
        known: Known,
        pieces: Pieces,
        solver: Solver,
        spool: IO[bytes],
        summarise: bool,
    ) -> "SurveyRun | Failure":
        """Gather the survey's galaxies in the spool, and check it."""
        survey, failures = Survey(sky_id(source.name), source.name, spool, solver.config.survey), {}
        for number, piece in pieces:
            if isinstance(piece, Failure):
                failures[number] = piece
            elif piece:
                survey.add(number, Path((source.parts or [source])[number].name).name, piece)
        try:
            return failures[min(failures)] if failures else cls(survey, solver, known, summarise)
        except InputError as error:
            return Failure(str(error), is_bad_input=True)

    def __init__(self, survey: Survey, solver: Solver, known: Known, summarise: bool) -> None:
        self._survey, self._fingerprints = survey, Fingerprints(solver)
        self._solver = SurveySolver(solver, survey.id, survey.name, known, survey.is_mosaic)
        self._regions = self._solver.regions(survey)
        self._solver.check(survey)
        self._summarise = summarise and len(self._regions) == 1
        self.notes = survey.notes(self._regions, solver.config.cosmology)

    def solve(
        self, folder: RunFolder, fingerprint: str, pool: Workers, progress: Progress
    ) -> tasks.Solved | Failure:
        """`folder` is the one for its regions."""
        if is_whole(self._regions[0]):
            task = self._task(self._regions[0])._replace(fingerprint=fingerprint, notes=self.notes)
            ((_, result),) = pool.map(tasks.solve_region, [0], lambda _: task, heavy=True)
            return result
        by_name = {region.name: region for region in self._regions}
        folder.keep_only(by_name)
        pending = [name for name, region in by_name.items() if not self._is_done(folder, region)]
        if done := len(by_name) - len(pending):
            progress.say(f"{self._survey.id}: {done:,} of {len(by_name):,} parts already done")
        results = pool.map(
            tasks.solve_region, pending, lambda n: self._task(by_name[n]), heavy=True
        )
        failures = {}
        for name, result in progress.track(results, len(pending), self._survey.id):
            if isinstance(result, Failure):
                failures[name] = dataclasses.replace(result, reason=f"{name}: {result.reason}")
            else:
                folder.save(name, result.file, result.maps)
        return failures[min(failures)] if failures else self._join(folder, fingerprint)

    def _task(self, region: Region) -> tasks.RegionTask:
        data = self._survey.spool.fetch(region)
        fingerprint = self._fingerprints.of(data, region)
        return tasks.RegionTask(self._solver, region, data, fingerprint, self._summarise)

    def _is_done(self, folder: RunFolder, region: Region) -> bool:
        if not (saved := records.read(folder.record_path(region.name), verify=True)):
            return False
        record = records.parse(saved[0])
        is_current = record.fingerprint == self._task(region).fingerprint
        return is_current and folder.has_maps(region.name, record)

    def _join(self, folder: RunFolder, fingerprint: str) -> tasks.Solved:
        def maps_of(region: Region) -> Maps | None:
            data = folder.read_map(region.name, ".fits")
            return Maps.from_fits(data) if data else None

        results = []
        for region in self._regions:
            found = records.read(folder.record_path(region.name), *records.DRAW_ARRAYS)
            assert found is not None
            saved = records.Saved(records.parse(found[0]), found[1])
            results.append((saved.record.galaxies, saved.answer()))
        sky, answer, maps = self._survey.join(self._regions, results, maps_of, self.notes)
        return tasks.Solved(*records.encode(sky, answer, fingerprint, maps), maps)
