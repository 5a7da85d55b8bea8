"""The errors that users are meant to see."""

import contextlib
import errno
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place and the fix."""


class SettingError(InputError):
    """A sky that looks wrong for a setting which all skies share. `setting` says how."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


class LaterFormatError(InputError):
    """A file that a later or an extended darkworlds wrote. It is not damage to repair."""


class RunError(RuntimeError):
    """Work that could not be finished, through no fault of the input."""


@dataclass(frozen=True)
class Failure:
    """Why one sky has no answer. It is a value, so that the other skies go on."""

    reason: str
    is_bad_input: bool = False
    setting: str = ""  # of a SettingError
    traceback: str | None = None  # of a programming error


def explained(error: OSError) -> str:
    fix = "check the path and its permissions"
    if error.errno in OUT_OF_ROOM:
        fix = "free some space and run it again"
    return f"cannot use {error.filename or 'the output'}: {error.strerror or error}; {fix}"


@contextlib.contextmanager
def changing_files() -> Iterator[None]:
    """An InputError promises that nothing changed. Inside this block, none can be raised."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RunError(explained(error)) from error
    except InputError as error:
        raise RunError(str(error)) from error


def counted(number: int, one: str, many: str = "") -> str:
    """Such as 1 tile, or 1,200 tiles."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def some(names: Iterable[str], most: int = 10) -> str:
    """List names for a message, cutting a long list short."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
