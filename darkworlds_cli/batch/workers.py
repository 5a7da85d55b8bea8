"""Run a function over many items, here or on a Dask cluster, and outlive the workers' deaths."""

import abc
import itertools
import tempfile
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.compiled.threads import using_threads
from darkworlds_cli.errors import Failure, InputError, RunError, SettingError

_MAX_CHUNK = 16

Work = Callable[[], Any]


class Pool(abc.ABC):
    """Somewhere to do work: this machine's processes, or a cluster."""

    cores = 1  # that its workers may share out as threads
    tries_alone = 3  # how often to send an item by itself before blaming it for the deaths

    @abc.abstractmethod
    def size_for(self, items: int) -> int:
        """Be ready for this many items, and say how many calls will run at once."""

    @abc.abstractmethod
    def run(self, calls: Iterable[Work]) -> Generator[Any, None, None]:
        """Yield each call's result as it finishes. If workers die, stop early with no error."""

    def map(
        self, items: Mapping[Any, Callable[[], Work]], heavy: bool = False, least: int = 1
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each item's key with the result of its work or a Failure, as they finish.

        An item makes its work here, just before that is sent, so that few are in memory at once.
        Light work travels in chunks, and `heavy` work singly. No process is started for fewer than
        `least` items. With fewer processes at work than cores, each may use several.
        """
        waiting, size = dict(items), self.size_for(len(items) // least)
        chunk = 1 if heavy else max(1, min(_MAX_CHUNK, len(items) // (15 * max(size, 2))))
        threads = max(1, self.cores // max(1, min(size, len(items))))

        def send(batch: list[Any], sent: list[Any]) -> Iterator[tuple[Any, Any]]:
            def calls() -> Iterator[Work]:
                for start in range(0, len(batch), chunk):
                    sent.extend(part := batch[start : start + chunk])
                    yield partial(_do_each, [(key, attempt(items[key])) for key in part], threads)

            for key, result in itertools.chain.from_iterable(self.run(calls())):
                del waiting[key]
                yield key, result

        while waiting:
            sent: list[Any] = []
            yield from send(list(waiting), sent)
            # Any item in flight may have killed its worker. Alone, only the culprit fails again.
            for key in sent:
                for _ in range(self.tries_alone):
                    if key in waiting:
                        yield from send([key], [])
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
        items = {index: partial(partial, function, job) for index, job in enumerate(jobs)}
        found = dict(progress.track(self.map(items), len(jobs), label))
        raise_any(found, f"{label}: ")
        return [found[index] for index in range(len(jobs))]


def raise_any(results: Mapping[Any, Any], context: str = "") -> None:
    """For work in which one failure ends it all."""
    if not (failure := next((r for r in results.values() if isinstance(r, Failure)), None)):
        return
    message = context + failure.reason
    if failure.traceback:  # there is no run folder to keep it in
        with tempfile.NamedTemporaryFile(
            "w", prefix="darkworlds-", suffix=".txt", delete=False
        ) as file:
            file.write(failure.traceback)
        message += f". This is a fault in the code; the traceback is in {file.name}"
    raise InputError(message) if failure.is_bad_input else RunError(message)


def _do_each(items: list[tuple[Any, Work | Failure]], threads: int) -> list[Any]:
    with using_threads(threads):
        return [(key, attempt(work)) for key, work in items]


def attempt(work: Work | Failure) -> Any:
    """Its result, or else why there is none."""
    try:
        return work if isinstance(work, Failure) else work()
    except SettingError as error:
        return Failure(str(error), is_bad_input=True, setting=error.setting)
    except InputError as error:
        return Failure(str(error), is_bad_input=True)
    except Exception as error:  # one sky must never end the batch
        return Failure(f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
