"""The one way through, for the commands and the API: read, plan, check, solve and join."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

from darkworlds_cli.answer import Solution
from darkworlds_cli.batch.compiling import compiling
from darkworlds_cli.batch.local_pool import LocalPool
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.runner import Key, Records, Task, run_tasks
from darkworlds_cli.batch.workers import Pool, Work, attempt
from darkworlds_cli.catalogues.catalogue import Galaxies
from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.catalogues.regions import WHOLE, Region, Tile, Tiling
from darkworlds_cli.errors import Failure
from darkworlds_cli.formats.galaxy_tables import TooFewError
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.lensing.conventions import CentreSums, judge
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Sky
from darkworlds_cli.solving import join
from darkworlds_cli.solving.checks import Checked, check, unconfirmed
from darkworlds_cli.solving.plan import Field, plan
from darkworlds_cli.solving.reading import parse_file
from darkworlds_cli.solving.solve import solve
from darkworlds_cli.solving.solver import Solver
from darkworlds_cli.solving.spool import Piece, Rows, SkySpool, Spool

_HEAVY_GALAXIES = 5000  # a field with more goes to a worker by itself, and not in a chunk
_TARGETS_FOR_A_WORKER = 16  # fewer are weighed sooner than another process starts


@dataclass(frozen=True)
class Pipeline:
    pool: Pool
    stream: IO[bytes]  # an empty file, for the spools
    progress: Progress = SILENT
    compiled: Sequence[str] = ()  # the modules to compile while the files are read

    def plan(
        self, sources: Mapping[str, Source], known: Mapping[str, Known], solver: Solver, heavy: bool
    ) -> dict[str, Field | Failure]:
        """Read each field's files, once, and choose its regions. Its first bad file fails it."""
        work = {
            (key, number): partial(_reading, file, solver.config, bool(source.parts))
            for key, source in sources.items()
            for number, file in enumerate(source.parts or [source])
        }
        spools: dict[str, Spool | SkySpool] = {key: Spool(self.stream) for key in sources}
        failures = {}
        self.pool.size_for(len(work))
        with compiling(self.compiled if work else (), self.pool, self.progress) as rest:
            results = self.pool.map(work, heavy)
            for (key, number), found in self.progress.track(results, len(work), "Reading"):
                if isinstance(found, Failure):
                    failures[key, number] = found
                elif isinstance(found, Sky):
                    spools[key] = SkySpool(self.stream, found)
                elif found and isinstance(spool := spools[key], Spool):
                    spool.add(number, found)
            if len(failures) < len(work):  # or else nobody need wait
                list(rest)
        first, planned = {key: failures[key, n] for key, n in sorted(failures, reverse=True)}, {}
        for key, source in sources.items():
            field = Field(key, source.name, solver, known[key], spools[key])
            planned[key] = first.get(key) or attempt(partial(plan, field, bool(source.parts)))
        return planned

    def check(self, fields: dict[str, Field]) -> dict[str, Checked | Failure]:
        """Each by itself, and then all their targets as one stack. Adds the fields' warnings."""
        work = {key: partial(_checking, field, len(fields)) for key, field in fields.items()}
        results = self.pool.map(work, _are_heavy(fields))
        found = dict(self.progress.track(results, len(work), "Checking"))
        sound = {key: found[key] for key in fields if isinstance(found[key], Checked)}
        is_confirmed = any(each.confirms_axes for each in sound.values())
        if len(stacked := [key for key in sound if sound[key].stack.centres]) > 1:
            stack = sum((sound[key].stack for key in stacked), CentreSums())
            reading = fields[stacked[0]].solver.config.input
            verdict = attempt(partial(judge, "the targets' stack", stack.polls(), reading))
            if isinstance(verdict, Failure):
                return found | dict.fromkeys(stacked, verdict)
            is_confirmed |= stack.confirms
        for key in (key for key, each in sound.items() if not each.confirms_axes):
            warnings = attempt(partial(unconfirmed, fields[key], is_confirmed))
            if isinstance(warnings, Failure):
                found[key] = warnings
            else:
                fields[key] = dataclasses.replace(fields[key], warnings=warnings)
        return found

    def solve(
        self, fields: Mapping[str, Field], records: Records, summarise: bool = False
    ) -> dict[str, Failure]:
        """Give each field a record. Returns why some have none."""
        # The most halos come first, so that no worker ends on slow skies.
        order = sorted(fields, key=lambda key: -(fields[key].known.halos or 0))
        regions = {
            Key(key, region.name): partial(_solving, fields[key], region, summarise)
            for key in order
            for region in fields[key].regions
        }
        least = _TARGETS_FOR_A_WORKER if any(f.known.targets for f in fields.values()) else 1
        send = partial(self.pool.map, heavy=_are_heavy(fields), least=least)
        failures = run_tasks(regions, records, send, self.progress, "Solving")
        parted = [key for key in fields if Key(key) not in regions and key not in failures]
        for pool, is_heavy in ((self.pool, False), (LocalPool(1), True)):
            joins = {
                Key(key): partial(_joining, key, fields[key], records)
                for key in parted
                if join.is_heavy(fields[key]) == is_heavy
            }
            send = partial(pool.map, heavy=True)
            failures |= run_tasks(joins, records, send, self.progress, "Joining")
        return failures


def _are_heavy(fields: Mapping[str, Field]) -> bool:
    return any(field.spool.galaxies > _HEAVY_GALAXIES for field in fields.values())


def _reading(file: Source, config: Config, in_mosaic: bool) -> Work:
    return partial(_read, file.name, file.read(), config, in_mosaic)


def _read(name: str, data: bytes, config: Config, in_mosaic: bool) -> Sky | Piece | None:
    """None for a mosaic's file that has no galaxy to use."""
    try:
        found = parse_file(name, data, config, in_mosaic)
    except TooFewError:
        if in_mosaic:
            return None
        raise
    return (
        Piece.of(name, found, Tiling(config.survey.tile)) if isinstance(found, Galaxies) else found
    )


def _checking(field: Field, fields: int) -> Work:
    return partial(check, field.solver, [*map(field.cut, field.checked)], field.known, fields)


def _solving(field: Field, region: Region, summarise: bool) -> Task:
    """Only a field's one fit has a summary, so asking for it changes no other region's record."""
    cutout = field.cut(region)
    summarise &= len(field.known.targets) <= 1 and not isinstance(region, Tile)
    work = partial(solve, field.solver, cutout, field.known.halos, summarise)
    work = partial(_warned, work, field.warnings if region == WHOLE else ())
    galaxies = cutout.content.data if isinstance(cutout.content, Rows) else None
    return Task(work, (galaxies, region, cutout.origin, summarise))


def _joining(key: str, field: Field, records: Records) -> Task:
    solutions = (records.load(Key(key, region.name)) for region in field.regions)
    return Task(partial(_warned, join.joining(field, solutions), field.warnings))


def _warned(work: Callable[[], Solution], warnings: tuple[str, ...]) -> Solution:
    sky, answer, regions = work()
    return Solution(sky, dataclasses.replace(answer, warnings=warnings + answer.warnings), regions)
