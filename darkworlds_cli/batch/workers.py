"""Run a function over many items, here or on a Dask cluster, and outlive the workers' deaths."""

import contextlib
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

import joblib

from darkworlds_cli.batch.startup import load_libraries
from darkworlds_cli.errors import Failure, InputError

_MAX_CHUNK = 16
_TRIES_ALONE = 3


def default_jobs() -> int:
    """joblib knows about CPU affinity and container limits, but not about Slurm."""
    slurm = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return max(1, min([joblib.cpu_count(), *(int(value) for value in slurm if value.isdecimal())]))


@contextlib.contextmanager
def workers(jobs: int | None, scheduler: str | None, items: int) -> Iterator["Workers"]:
    """No more processes than `items`, and none at all if one would do."""
    if scheduler is None or not items:
        jobs = max(1, min(jobs or default_jobs(), items))
        if jobs == 1 and items:
            load_libraries()
        options = {"initializer": _start_worker, "initargs": (os.getpid(),)}
        with joblib.parallel_config("loky", inner_max_num_threads=1, **options):
            yield Workers(jobs, (BrokenExecutor,))
        return
    from darkworlds_cli.batch import dask_cluster

    with dask_cluster.connected(scheduler) as (deaths, check_alive):
        yield Workers(-1, deaths, check_alive)


@dataclass(frozen=True)
class Workers:
    jobs: int  # -1 for all of a cluster's
    deaths: tuple[type[BaseException], ...]
    check_alive: Callable[[], None] = lambda: None

    def map(
        self,
        function: Callable[[Any], Any],
        keys: Sequence[Any],
        argument: Callable[[Any], Any],
        heavy: bool = False,
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each key with function(argument(key)) or a Failure, in the order they finish.

        `argument` runs here, just before its item is sent, so that few are in memory at once.
        """
        waiting = dict.fromkeys(keys)
        chunk = 1 if heavy else max(1, min(_MAX_CHUNK, len(keys) // (15 * max(self.jobs, 2))))

        def attempt(batch: list[Any], sent: list[Any]) -> Iterator[tuple[Any, Any]]:
            def tasks() -> Iterator[Any]:
                for start in range(0, len(batch), chunk):
                    sent.extend(part := batch[start : start + chunk])
                    yield joblib.delayed(_call_each)(
                        function, [(k, _call(argument, k)) for k in part]
                    )

            with contextlib.suppress(*self.deaths):
                for key, result in self._run(tasks()):
                    del waiting[key]
                    yield key, result
            self.check_alive()

        while waiting:
            sent: list[Any] = []
            yield from attempt(list(waiting), sent)
            # Any item in flight may have killed its worker. Alone, only the culprit fails again.
            for key in sent:
                for _ in range(_TRIES_ALONE):
                    if key in waiting:
                        yield from attempt([key], [])
                if key in waiting:
                    del waiting[key]
                    yield key, Failure("its worker was killed each time; is there enough memory?")

    def _run(self, tasks: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        chunks = joblib.Parallel(
            self.jobs,
            return_as="generator_unordered",
            batch_size=1,
            pre_dispatch="3*n_jobs",
            max_nbytes=None,
        )(tasks)
        try:
            for results in chunks:
                yield from results
        finally:
            with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
                chunks.close()


def _call_each(function: Callable[[Any], Any], items: list[tuple[Any, Any]]) -> list[Any]:
    return [(key, _call(function, value)) for key, value in items]


def _call(function: Callable[[Any], Any], value: Any) -> Any:
    try:
        return value if isinstance(value, Failure) else function(value)
    except InputError as error:
        return Failure(str(error))
    except Exception as error:  # one sky must never end the batch
        return Failure(f"{type(error).__name__}: {error}")


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    load_libraries()
