"""Run the tasks whose records are missing. Records are kept in a run folder, or in memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from darkworlds_cli.answer import Solution
from darkworlds_cli.batch.progress import Progress
from darkworlds_cli.batch.workers import Work
from darkworlds_cli.catalogues.settings import MapSettings
from darkworlds_cli.errors import Failure
from darkworlds_cli.formats.files import digest
from darkworlds_cli.runs.folder import Plan, RunFolder
from darkworlds_cli.runs.records import Encoded, encode
from darkworlds_cli.runs.resuming import identity
from darkworlds_cli.solving.solver import Solver


class Key(NamedTuple):
    """Whose record it is: a field's own, or that of one of its regions."""

    field: str
    region: str = ""


class Task(NamedTuple):
    work: Callable[[], Solution]
    inputs: tuple[Any, ...] = ()  # a region's: all that its result depends on but the settings


class OnDisk:
    """The commands' records. Only the fields that are not done are given to the runner."""

    def __init__(self, folder: RunFolder, solver: Solver) -> None:
        self._folder, self._maps = folder, solver.config.maps
        self._settings = digest(identity(solver))
        self.plan: Plan = {}
        self.done: dict[str, bytes] = {}  # each finished field's record, as JSON

    def fingerprint(self, *inputs: object) -> str:
        """It changes with anything that could change a result."""
        return digest(*inputs, self._settings)

    def holds(self, key: Key, task: Callable[[], Task]) -> bool:
        """Whether an earlier run did this very task."""
        saved = self._folder.regions_of(key.field).sound_record(key.region) if key.region else None
        return saved is not None and saved.record.fingerprint == self.fingerprint(*task().inputs)

    def recorded(self, key: Key, task: Task) -> Work:
        """What a worker is to do: the task, and then to turn its result into a record."""
        inputs = self.fingerprint(*task.inputs) if key.region else self.plan[key.field].fingerprint
        return partial(_encoded, task.work, inputs, self._maps)

    def save(self, key: Key, record: Encoded) -> None:
        if key.region:
            self._folder.regions_of(key.field).save(key.region, record)
        else:
            self._folder.save(key.field, record)
            self.done[key.field] = record.text

    def load(self, key: Key) -> Solution:
        return self._folder.region_solution(*key)


def _encoded(work: Callable[[], Solution], fingerprint: str, maps: MapSettings) -> Encoded:
    return encode(work(), fingerprint, maps)


class InMemory(dict[Key, Solution]):
    """The API's records, which are the solutions themselves."""

    save, load = dict.__setitem__, dict.__getitem__

    def holds(self, key: Key, task: Callable[[], Task]) -> bool:
        return False

    def recorded(self, key: Key, task: Task) -> Work:
        return task.work


Records = OnDisk | InMemory


def run_tasks(
    tasks: Mapping[Key, Callable[[], Task]],
    records: Records,
    send: Callable[[Mapping[Key, Callable[[], Work]]], Iterator[tuple[Key, Any]]],
    progress: Progress,
    label: str,
) -> dict[str, Failure]:
    """Returns each field's first failure, whichever worker was quickest.

    `send` is a `Pool.map`, which makes each task as it is sent.
    """

    def work(key: Key) -> Work:
        return records.recorded(key, tasks[key]())

    pending = {key: partial(work, key) for key in tasks if not records.holds(key, tasks[key])}
    if done := len(tasks) - len(pending):
        progress.say(f"{done:,} of {len(tasks):,} tiles or targets are already done")
    failures = {}
    for key, result in progress.track(send(pending), len(pending), label):
        if isinstance(result, Failure):
            place = f"{key.region}: " if key.region else ""
            failures[key] = replace(result, reason=place + result.reason)
        else:
            records.save(key, result)
    return {key.field: failures[key] for key in sorted(failures, reverse=True)}
