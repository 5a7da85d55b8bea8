"""What a worker does with one sky. Bytes come in and go out, so it needs no disk."""

from typing import NamedTuple

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.fits import require_astropy
from darkworlds_cli.formats.skies import parse_sky
from darkworlds_cli.lensing.noise import calibrate_weights
from darkworlds_cli.pipeline import records
from darkworlds_cli.pipeline.methods import Solver
from darkworlds_cli.sky import Answer, Sky


class Task(NamedTuple):
    file: str
    data: bytes
    halos: int | None
    fingerprint: str
    solver: Solver
    summarise: bool


class Solved(NamedTuple):
    record: str
    file: bytes
    maps: dict[str, bytes]


def check(task: Task) -> tuple[str, ...]:
    """Find what is wrong with a sky before any is sampled. Returns notes on how it was read."""
    sky = parse_sky(task.file, task.data, task.solver.config.input)
    check_sky(task.file, sky, task.solver)
    return sky.notes


def check_sky(name: str, sky: Sky, solver: Solver) -> None:
    if sky.origin is None:
        if solver.config.cosmology.z_lens:
            raise InputError(f"{name} is in pixels, so it has no masses; leave out the redshifts")
        return
    if not solver.takes_catalogues:
        raise InputError(
            f"{name} is a real catalogue, and this model is the competition's; use -c cluster"
        )
    require_astropy()
    from darkworlds_cli.pipeline import catalogues

    catalogues.check_signs(name, calibrate_weights(sky), solver.config.input)


def solve_sky(sky: Sky, count: int | None, solver: Solver, summarise: bool) -> tuple[Sky, Answer]:
    """The sky as it was solved, with its noise fitted if need be, and its answer."""
    if sky.origin is None:
        return sky, solver.locate(sky, count, summarise)
    from darkworlds_cli.pipeline import catalogues

    sky = calibrate_weights(sky)
    answer = solver.locate(sky, count, summarise)
    catalogues.describe(sky, answer, solver.config.cosmology)
    return sky, answer


def solve(task: Task) -> Solved:
    sky = parse_sky(task.file, task.data, task.solver.config.input)
    sky, answer = solve_sky(sky, task.halos, task.solver, task.summarise)
    maps = {}
    if sky.origin is not None:
        from darkworlds_cli.pipeline import catalogues

        maps = catalogues.map_files(sky, answer)
    return Solved(*records.encode(sky, answer, task.fingerprint), maps)
