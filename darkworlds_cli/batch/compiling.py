"""Fill the compile cache before a job's work, or every worker would compile for itself."""

import contextlib
import importlib
from collections.abc import Iterable, Iterator
from functools import partial

from darkworlds_cli.batch.local_pool import LocalPool
from darkworlds_cli.batch.progress import Progress
from darkworlds_cli.batch.workers import Pool, attempt
from darkworlds_cli.compiled import cache


def compile_now(modules: Iterable[str], pool: Pool, progress: Progress) -> None:
    with compiling(modules, pool, progress) as finishing:
        list(finishing)


@contextlib.contextmanager
def compiling(modules: Iterable[str], pool: Pool, progress: Progress) -> Iterator[Iterator[None]]:
    """Start on those that the cache lacks, side by side. Exhaust what is yielded to wait for them.

    A Dask cluster's workers have caches of their own, and compile as they go. If a module fails,
    whatever needs it fails in its turn, and says why.
    """
    workers: Pool = LocalPool(1)
    missing = [*filter(cache.lacks, dict.fromkeys(modules))] if isinstance(pool, LocalPool) else []
    if missing:
        progress.say("Compiling for this machine, which is done once and takes about 10 s")
        # A pool that has no workers is left so, and does its own work in this process meanwhile.
        workers = pool if pool.size_for(0) > 1 else LocalPool(pool.cores)
        workers.size_for(len(missing))
    calls = [partial(attempt, partial(_compile, module)) for module in missing]
    with contextlib.closing(workers.run(calls)) as results:
        yield results


def _compile(module: str) -> None:
    from darkworlds_cli.compiled.wrappers import Callback, Entry

    for value in vars(importlib.import_module(module)).values():
        if isinstance(value, Callback | Entry):
            value.compile()
    cache.mark_ready(module)
