"""The errors that users are meant to see."""

from collections.abc import Iterable
from dataclasses import dataclass


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the fix."""


class RunError(RuntimeError):
    """Work that could not be finished, through no fault of the input."""


@dataclass(frozen=True)
class Failure:
    """Why one sky has no answer. It is a value, so that the other skies go on."""

    reason: str
    is_bad_input: bool = False
    traceback: str | None = None  # of a programming error


def some(names: Iterable[str], most: int = 10) -> str:
    """List names for a message, cutting a long list short."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
