"""Progress on standard error: a bar at a terminal, and a few timestamped lines in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
_SECONDS_BETWEEN_LINES = 120


@dataclass(frozen=True)
class Progress:
    quiet: bool = False

    def say(self, message: str) -> None:
        if not self.quiet:
            self.warn(message)

    def warn(self, message: str) -> None:
        """Shown even when quiet."""
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.write(message, sys.stderr)
        else:
            print(time.strftime("%Y-%m-%d %H:%M:%S"), message, file=sys.stderr, flush=True)

    def track(self, items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
        if not self.quiet and sys.stderr.isatty():
            from tqdm import tqdm

            yield from tqdm(items, label, total, leave=False, unit="")
            return
        last = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                self.say(f"{label}: {done:,} of {total:,}")
                last = time.monotonic()


SILENT = Progress(quiet=True)
