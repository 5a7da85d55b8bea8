"""The errors that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the fix."""


class ClusterLostError(RuntimeError):
    """The Dask scheduler went away during a run."""


def some(names: Iterable[str], most: int = 10) -> str:
    """List names for a message, cutting a long list short."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
