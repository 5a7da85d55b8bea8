"""One writer at a time in a folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import remove_partial_files


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make and hold a folder. The system frees the lock when its holder dies, however it dies."""
    import filelock

    is_new, lock = not folder.exists(), filelock.FileLock(folder / ".lock", timeout=0)
    if not is_new and not folder.is_dir():
        raise InputError(f"{folder} is a file; give -o a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire()
    except filelock.Timeout as error:
        raise InputError(
            f"another darkworlds is using {folder}; wait, or give another -o"
        ) from error
    try:
        remove_partial_files(folder)
        yield
    finally:
        is_unused = is_new and {path.name for path in folder.iterdir()} <= {".lock"}
        lock.release()
        if is_unused:
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()
