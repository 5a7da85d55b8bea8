"""Worker processes on this machine, through joblib."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from typing import Any

import joblib

from darkworlds_cli.batch.startup import spare_the_collector
from darkworlds_cli.batch.workers import Pool, Work


def default_jobs() -> int:
    """joblib knows about CPU affinity and container limits, but not about Slurm."""
    slurm = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return max(1, min([joblib.cpu_count(), *(int(value) for value in slurm if value.isdecimal())]))


class LocalPool(Pool):
    """No more processes than items, and none at all while one would do."""

    def __init__(self, jobs: int | None) -> None:
        self.cores, self._size = jobs or default_jobs(), 1

    def size_for(self, items: int) -> int:
        self._size = max(self._size, min(self.cores, items))
        return self._size

    def run(self, calls: Iterable[Work]) -> Generator[Any, None, None]:
        """Workers begin at once, so this process can do something else meanwhile."""
        if self._size == 1:
            return (call() for call in calls)
        next(results := self._in_workers(calls), None)
        return results

    def _in_workers(self, calls: Iterable[Work]) -> Generator[Any, None, None]:
        """Yields None when they have begun, and then their results."""
        start = {"initializer": _start_worker, "initargs": (os.getpid(),)}
        with joblib.parallel_config("loky", inner_max_num_threads=1, max_nbytes=None, **start):
            parallel = joblib.Parallel(self._size, return_as="generator_unordered", batch_size=1)
        with contextlib.suppress(BrokenExecutor), contextlib.ExitStack() as stack:
            with _signals_held():
                results = parallel(joblib.delayed(call)() for call in calls)
                stack.callback(_cancel, results)
            yield None
            for result in results:  # noqa: UP028
                yield result


def _cancel(results: Generator[Any, None, None]) -> None:
    with warnings.catch_warnings(action="ignore"):  # that tasks were cancelled
        results.close()


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM while workers are started.

    A worker that is interrupted while it loads, or whose parent is, prints a traceback. So the
    workers inherit a blocked SIGINT, and this process answers either signal afterwards.
    """
    if threading.current_thread() is not threading.main_thread() or os.name != "posix":
        yield
        return
    # The first lock starts a helper process, and that unblocks signals, so have it done with.
    multiprocessing.get_context("spawn").Lock()
    held: list[int] = []
    stops = [stop for stop in (signal.SIGINT, signal.SIGTERM) if callable(signal.getsignal(stop))]
    handlers = {stop: signal.signal(stop, lambda number, _: held.append(number)) for stop in stops}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        if held:
            signal.raise_signal(held[0])


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    spare_the_collector()
