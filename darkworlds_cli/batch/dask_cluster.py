"""joblib's Dask back end, connected to a user's scheduler."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError

import joblib

from darkworlds_cli.errors import ClusterLostError, InputError


@contextlib.contextmanager
def connected(address: str) -> Iterator[tuple[tuple[type[BaseException], ...], Callable[[], None]]]:
    """Gives the errors that mean a task was lost, and a check that the scheduler is still there."""
    try:
        import distributed
        from joblib._dask import DaskDistributedBackend
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask; in the checkout, run pip install ".[dask]"'
        ) from error

    class Backend(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            """Told of one worker, joblib would do the work here; told of none, it would give up."""
            return max(2, sum(self.client.ncores().values()))

    def check_alive() -> None:
        if client.status != "running":
            raise ClusterLostError(
                f"lost the Dask scheduler at {address}. Finished skies are kept: "
                "run the same command again when it is back"
            )

    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}; check the address") from error
    for name in (
        "distributed",
        "distributed.client",
        "asyncio",
        "tornado",
    ):  # they log tracebacks of what we report
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with client, joblib.parallel_config(Backend(client=client)):
        yield (distributed.KilledWorker, CancelledError), check_alive
