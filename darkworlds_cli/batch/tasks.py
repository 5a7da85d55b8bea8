"""What a worker does with one sky. Bytes come in and go out, so it needs no disk."""

from typing import NamedTuple

from darkworlds_cli.kinds import kind_of, parse_sky
from darkworlds_cli.runs import records
from darkworlds_cli.solver import Known, Solver
from darkworlds_cli.threads import using_threads


class Task(NamedTuple):
    file: str
    data: bytes
    known: Known
    fingerprint: str
    solver: Solver
    summarise: bool
    threads: int = 1


class Solved(NamedTuple):
    record: str  # as JSON
    file: bytes
    maps: dict[str, bytes]


def check(task: Task) -> tuple[str, ...]:
    """Find what is wrong with a sky before any is sampled. Returns notes on how it was read."""
    sky = parse_sky(task.file, task.data, task.solver.config)
    task.solver.check(task.file, sky, task.known)
    return sky.notes


def solve(task: Task) -> Solved:
    config = task.solver.config
    sky = parse_sky(task.file, task.data, config)
    with using_threads(task.threads):
        sky, answer = task.solver.solve(sky, task.known, task.summarise)
    maps = kind_of(sky, config).map_files(sky, answer)
    return Solved(*records.encode(sky, answer, task.fingerprint, maps), maps)
