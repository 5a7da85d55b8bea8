"""What a worker does with a sky or a part of one. Bytes come in and go out: it needs no disk."""

import dataclasses
from typing import NamedTuple

from darkworlds_cli.catalogues.catalogue import Galaxies
from darkworlds_cli.catalogues.maps import map_files
from darkworlds_cli.catalogues.regions import Region, Tiling
from darkworlds_cli.compiled.threads import using_threads
from darkworlds_cli.runs import records
from darkworlds_cli.settings.config import Config
from darkworlds_cli.solving.kinds import as_sky, kind_of, parse_file, parse_part, parse_sky
from darkworlds_cli.solving.solver import Known, Solver
from darkworlds_cli.solving.spool import Piece
from darkworlds_cli.solving.survey_solver import SurveySolver, is_survey


class Task(NamedTuple):
    file: str
    data: bytes
    known: Known
    fingerprint: str
    solver: Solver
    summarise: bool
    threads: int = 1


class RegionTask(NamedTuple):
    solver: SurveySolver
    region: Region
    data: bytes
    fingerprint: str
    summarise: bool
    notes: tuple[str, ...] = ()  # for a region that is the whole field


class Solved(NamedTuple):
    record: str  # as JSON
    file: bytes
    maps: dict[str, bytes]


def check(task: Task) -> tuple[str, ...] | Piece:
    """Find what is wrong with a sky before any is sampled. Returns notes on how it was read.

    A survey is checked once it is in tiles, so for that it returns the galaxies.
    """
    config = task.solver.config
    content = parse_file(task.file, task.data, config)
    if isinstance(content, Galaxies) and is_survey(content, config, task.known):
        return Piece.of(content, Tiling(config.survey.tile))
    sky = as_sky(task.file, content)
    task.solver.check(task.file, sky, task.known)
    return sky.notes


def read_part(job: tuple[str, bytes, Config]) -> Piece | None:
    """One file of a mosaic. None if it has no galaxy to use."""
    galaxies = parse_part(*job)
    return Piece.of(galaxies, Tiling(job[2].survey.tile)) if galaxies else None


def solve(task: Task) -> Solved:
    config = task.solver.config
    sky = parse_sky(task.file, task.data, config)
    with using_threads(task.threads):
        sky, answer = task.solver.solve(sky, task.known, task.summarise)
    files = map_files(kind_of(sky, config).maps(sky, answer), answer)
    return Solved(*records.encode(sky, answer, task.fingerprint, files), files)


def solve_region(task: RegionTask) -> Solved:
    sky, answer, maps = task.solver.solve(task.region, task.data, task.summarise)
    sky, files = dataclasses.replace(sky, notes=task.notes), map_files(maps, answer)
    return Solved(*records.encode(sky, answer, task.fingerprint, files), files)
