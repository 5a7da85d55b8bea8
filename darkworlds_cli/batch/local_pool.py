"""Worker processes on this machine, through joblib."""

import contextlib
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

import joblib

from darkworlds_cli.batch.startup import spare_the_collector


def default_jobs() -> int:
    """joblib knows about CPU affinity and container limits, but not about Slurm."""
    slurm = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return max(1, min([joblib.cpu_count(), *(int(value) for value in slurm if value.isdecimal())]))


@dataclass
class LocalPool:
    """A `workers.Pool`. With a size of 1, calls run in this process."""

    size: int
    tries_alone: int = 3

    def run(self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        parallel = joblib.Parallel(
            self.size,
            return_as="generator_unordered",
            batch_size=1,
            pre_dispatch="3*n_jobs",
            max_nbytes=None,
        )
        with contextlib.suppress(BrokenExecutor):
            results = parallel(joblib.delayed(function)(*call) for call in calls)
            try:
                for result in results:  # noqa: UP028
                    yield result
            finally:
                with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
                    results.close()


@contextlib.contextmanager
def local_pool(jobs: int | None, items: int) -> Iterator[LocalPool]:
    options = {"initializer": _start_worker, "initargs": (os.getpid(),)}
    with joblib.parallel_config("loky", inner_max_num_threads=1, **options):
        yield LocalPool(max(1, min(jobs or default_jobs(), items)))


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    spare_the_collector()
