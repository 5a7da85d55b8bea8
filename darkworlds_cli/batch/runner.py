"""Run the tasks whose records are missing. Resuming, progress and Dask are all in this loop."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from darkworlds_cli.answer import Solution
from darkworlds_cli.batch.progress import Progress
from darkworlds_cli.batch.workers import Work
from darkworlds_cli.errors import Failure


class Key(NamedTuple):
    """Whose record it is: a field's own, or that of one of its regions."""

    field: str
    region: str = ""


class Task(NamedTuple):
    work: Callable[[], Solution]
    inputs: tuple[Any, ...] = ()  # a region's: all that its result depends on but the settings


class Records(Protocol):
    """Where results are kept: a run folder, or memory."""

    def holds(self, key: Key, task: Callable[[], Task]) -> bool:
        """Whether an earlier run did this very task."""

    def recorded(self, key: Key, task: Task) -> Work:
        """What a worker is to do: the task, and then to turn its result into a record."""

    def save(self, key: Key, record: Any) -> None: ...

    def load(self, key: Key) -> Solution: ...


class InMemory(dict[Key, Solution]):
    """The API's `Records`."""

    save, load = dict.__setitem__, dict.__getitem__

    def holds(self, key: Key, task: Callable[[], Task]) -> bool:
        return False

    def recorded(self, key: Key, task: Task) -> Work:
        return task.work


def run_tasks(
    tasks: Mapping[Key, Callable[[], Task]],
    records: Records,
    send: Callable[[Mapping[Key, Callable[[], Work]]], Iterator[tuple[Key, Any]]],
    progress: Progress,
    label: str,
) -> Iterator[tuple[Key, Failure]]:
    """Yield those that fail. `send` is a `Workers.map`, which makes each task as it is sent."""
    pending = [key for key, task in tasks.items() if not records.holds(key, task)]
    if done := len(tasks) - len(pending):
        progress.say(f"{done:,} of {len(tasks):,} parts already done")
    work = {key: functools.partial(_recorded, records, key, tasks[key]) for key in pending}
    for key, result in progress.track(send(work), len(pending), label):
        if isinstance(result, Failure):
            yield key, result
        else:
            records.save(key, result)


def _recorded(records: Records, key: Key, task: Callable[[], Task]) -> Work:
    return records.recorded(key, task())
