"""Run a function over many items, here or on a Dask cluster, and outlive the workers' deaths."""

import contextlib
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from darkworlds_cli.batch.local_pool import default_jobs, local_pool
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.errors import Failure, InputError, RunError, SettingError

_MAX_CHUNK = 16


class Pool(Protocol):
    """Somewhere to run calls: this machine's processes, or a cluster."""

    tries_alone: int  # how often to send an item by itself before blaming it for the deaths

    @property
    def size(self) -> int:
        """How many calls run at once."""

    def widen(self, items: int) -> None:
        """Be ready for more items than it was made for, as when a survey becomes its tiles."""

    def run(self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """Yield function(*call) as each finishes. If workers die, stop early with no error."""


@contextlib.contextmanager
def workers(jobs: int | None, scheduler: str | None, items: int) -> Iterator["Workers"]:
    """No more processes than `items`, and none at all if one would do."""
    if scheduler is None or not items:
        with local_pool(jobs, items) as pool:
            yield Workers(pool, jobs or default_jobs())
        return
    from darkworlds_cli.batch.dask_pool import dask_pool

    with dask_pool(scheduler) as cluster:
        yield Workers(cluster)


@dataclass(frozen=True)
class Workers:
    pool: Pool
    cores: int = 1  # that this machine's workers may use between them

    def threads_for(self, items: int) -> int:
        """With fewer items than cores, each may use several."""
        return max(1, self.cores // max(items, 1))

    def map(
        self,
        function: Callable[[Any], Any],
        keys: Sequence[Any],
        argument: Callable[[Any], Any],
        heavy: bool = False,
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each key with function(argument(key)) or a Failure, in the order they finish.

        `argument` runs here, just before its item is sent, so that few are in memory at once.
        Light items travel in chunks, and `heavy` ones singly.
        """
        waiting = dict.fromkeys(keys)
        self.pool.widen(len(keys))
        chunk = 1 if heavy else max(1, min(_MAX_CHUNK, len(keys) // (15 * max(self.pool.size, 2))))

        def attempt(batch: list[Any], sent: list[Any]) -> Iterator[tuple[Any, Any]]:
            def calls() -> Iterator[tuple[Any, ...]]:
                for start in range(0, len(batch), chunk):
                    sent.extend(part := batch[start : start + chunk])
                    yield function, [(key, _call(argument, key)) for key in part]

            for results in self.pool.run(_call_each, calls()):
                for key, result in results:
                    del waiting[key]
                    yield key, result

        while waiting:
            sent: list[Any] = []
            yield from attempt(list(waiting), sent)
            # Any item in flight may have killed its worker. Alone, only the culprit fails again.
            for key in sent:
                for _ in range(self.pool.tries_alone):
                    if key in waiting:
                        yield from attempt([key], [])
                if key in waiting:
                    del waiting[key]
                    yield key, Failure("its worker was killed each time; is there enough memory?")

    def each(
        self,
        function: Callable[[Any], Any],
        jobs: list[Any],
        label: str = "Training",
        progress: Progress = SILENT,
    ) -> list[Any]:
        """Every job's result, in order. Unlike in `map`, one failure ends them all."""
        results = self.map(function, range(len(jobs)), jobs.__getitem__)
        found = dict(progress.track(results, len(jobs), label))
        if failure := next((r for r in found.values() if isinstance(r, Failure)), None):
            raise _error(label, failure)
        return [found[index] for index in range(len(jobs))]


def _error(label: str, failure: Failure) -> Exception:
    message = f"{label}: {failure.reason}"
    if failure.traceback:  # there is no run folder to keep it in
        with tempfile.NamedTemporaryFile(
            "w", prefix="darkworlds-", suffix=".txt", delete=False
        ) as file:
            file.write(failure.traceback)
        message += f". This is a fault in darkworlds; the traceback is in {file.name}"
    return InputError(message) if failure.is_bad_input else RunError(message)


def _call_each(function: Callable[[Any], Any], items: list[tuple[Any, Any]]) -> list[Any]:
    return [(key, _call(function, value)) for key, value in items]


def _call(function: Callable[[Any], Any], value: Any) -> Any:
    try:
        return value if isinstance(value, Failure) else function(value)
    except SettingError as error:
        return Failure(str(error), is_bad_input=True, setting=error.setting)
    except InputError as error:
        return Failure(str(error), is_bad_input=True)
    except Exception as error:  # one sky must never end the batch
        return Failure(f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
