"""One writer at a time in a folder."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import check_writable, remove_if_empty

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.EINVAL)
_HOLDER = ".lock-holder"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make and hold a folder. If nothing is written in it, no trace is left."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give -o a folder")
    check_writable(folder)
    with contextlib.ExitStack() as undo:
        undo.callback(remove_if_empty, *(p for p in (folder, *folder.parents) if not p.exists()))
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _lock(folder, undo)
        except filelock.Timeout as error:
            busy = f"another darkworlds is using {folder}; wait, or give another -o"
            if error.lock_file.endswith(_HOLDER):
                busy += f". If none is running on any machine, remove {folder / _HOLDER}"
            raise InputError(busy) from error
        yield


def _lock(folder: Path, undo: contextlib.ExitStack) -> None:
    """The system frees an flock when its holder dies, however it dies.

    Some network file systems have none. There the lock is a file's existence, which outlives a
    holder that was killed on another machine.
    """
    path = folder / ".lock"
    is_new = not os.path.lexists(path)
    try:
        undo.enter_context(filelock.FileLock(path, timeout=0, fallback_to_soft=False))
    except OSError as error:  # a Timeout is one too, and passes on
        if error.errno not in _NO_FLOCK:
            raise
        if is_new:
            path.unlink(missing_ok=True)
        undo.enter_context(filelock.SoftFileLock(folder / _HOLDER, timeout=0))
    else:
        if is_new:
            undo.callback(path.unlink, missing_ok=True)
