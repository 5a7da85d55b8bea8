"""Workers on a user's Dask cluster.

This uses Dask's own client. joblib's Dask back end never hears of a task that failed, so a sky
that kills every worker that it meets would hang the run.
"""

import contextlib
import itertools
import logging
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from darkworlds_cli.batch.workers import Pool, Work
from darkworlds_cli.errors import InputError, RunError

_CALLS_PER_THREAD = 3  # in flight


@dataclass
class DaskPool(Pool):
    client: Any
    address: str
    tries_alone = 1  # the scheduler has tried several workers before it gives up

    def size_for(self, items: int) -> int:
        """Its owner chooses that. It is at least 1, since calls wait until a worker joins."""
        with self._connection():
            return max(1, sum(self.client.nthreads().values()))

    def run(self, calls: Iterable[Work]) -> Generator[Any, None, None]:
        import distributed

        waiting, flying = iter(calls), set[Any]()
        while True:
            room = max(_CALLS_PER_THREAD * self.size_for(0) - len(flying), 0)
            with self._connection():
                for call in itertools.islice(waiting, room):
                    flying.add(self.client.submit(call, pure=False))
                if not flying:
                    return
                try:
                    done, flying = distributed.wait(flying, return_when="FIRST_COMPLETED")
                    results = [future.result() for future in done]
                except (distributed.KilledWorker, CancelledError):
                    self.client.cancel(list(flying))
                    break
            yield from results

    @contextlib.contextmanager
    def _connection(self) -> Iterator[None]:
        """Whatever Dask raises once the scheduler has gone, say just that."""
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError):
                raise
            raise self._lost() from error
        if self.client.status != "running":
            raise self._lost()

    def _lost(self) -> RunError:
        return RunError(
            f"lost the Dask scheduler at {self.address}. Finished skies are kept: "
            "run the same command again when it is back"
        )


@contextlib.contextmanager
def dask_pool(address: str) -> Iterator[DaskPool]:
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask; in the checkout, run pip install ".[dask]"'
        ) from error
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}; check the address") from error
    # These log tracebacks of the very faults that we report in one line.
    for name in ("distributed", "distributed.client", "asyncio", "tornado"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with client:
        yield DaskPool(client, address)
