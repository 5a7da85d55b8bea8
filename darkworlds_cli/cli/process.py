"""Set up the command's own process: its streams, its threads, and how it stops."""

import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

import click

from darkworlds_cli.batch.startup import spare_the_collector

_RESUMABLE = ("run", "infer", "subtract")
_SECONDS_TO_STOP = 10


@contextlib.contextmanager
def as_a_command() -> Iterator[None]:
    # Skies are the unit of parallel work. Threads within one would only compete with them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spare_the_collector()
    _open_streams()
    # joblib replaces a worker whose memory has grown, as with a large catalogue. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    # After a signal, joblib's helper process frees what the workers held, and need not say so.
    quiet = "ignore:resource_tracker"
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, [os.environ.get("PYTHONWARNINGS"), quiet]))
    statuses: list[int] = []

    def stop(number: int, _frame: object) -> None:
        statuses.append(128 + number)
        if len(statuses) > 1:
            os._exit(statuses[0])
        _announce_stop(statuses[0])
        raise SystemExit(statuses[0])

    signal.signal(signal.SIGTERM, stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a background job
        signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        if statuses:  # whatever a library has turned the exception into
            raise SystemExit(statuses[0])


def _open_streams() -> None:
    """A closed standard stream's number would go to the next file opened, so fill it."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def _announce_stop(status: int) -> None:
    """Say one line, and nothing after it: libraries print tracebacks when they are interrupted."""
    message, context = "Stopped.", click.get_current_context(silent=True)
    if context and context.info_name in _RESUMABLE:
        message += " Finished skies are kept: run the same command again to go on."
    with contextlib.suppress(OSError):
        os.write(2, f"\n{message}\n".encode() if os.isatty(2) else f"{message}\n".encode())
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    os.dup2(sys.stderr.fileno(), 2)
    # An exception that is raised inside a callback from C is lost.
    timer = threading.Timer(_SECONDS_TO_STOP, os._exit, [status])
    timer.daemon = True
    timer.start()
