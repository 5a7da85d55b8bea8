"""Where compiled code is kept, and whether it is all there. Nothing here loads numba."""

import functools
import hashlib
import os
import tempfile
from importlib.machinery import PathFinder
from pathlib import Path


@functools.cache
def cache_folder() -> Path | None:
    """A private, writable folder for this very source, or None if the machine has none."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for root in (os.environ.get("NUMBA_CACHE_DIR", ""), home, None):
        try:
            parent = tempfile.gettempdir() if root is None else root
            folder = Path(parent, f"darkworlds-{user}-{_source_digest()}")
            if folder.is_absolute():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                # The cache holds pickles, so another user's folder must never be trusted.
                if folder.lstat().st_uid == user and os.access(folder, os.W_OK):
                    return folder
        except OSError:
            continue
    return None


def _source_digest() -> str:
    """numba notices changes only in a function's own file, but compiles in other files' functions
    and constants too. So key the folder on every file.
    """
    package = Path(__file__).parents[1]
    numba = PathFinder.find_spec("numba")
    installed = [Path(numba.origin)] if numba and numba.origin else []
    digest = hashlib.sha256(f"{package} {installed}".encode())
    for path in [*sorted(package.rglob("*.py")), *installed]:
        digest.update(path.read_bytes() + str(path.stat().st_mtime).encode())
    return digest.hexdigest()[:12]


def lacks(module: str) -> bool:
    """Whether there is a cache, and a module's functions are not yet in it for this processor."""
    return (marker := _marker(module)) is not None and not marker.exists()


def mark_ready(module: str) -> None:
    if marker := _marker(module):
        marker.touch()


def forget(function: str) -> None:
    """Remove the machine code of the functions that have this name."""
    for path in folder.rglob(f"*.{function}-*.nb?") if (folder := cache_folder()) else ():
        path.unlink(missing_ok=True)


@functools.cache
def _marker(module: str) -> Path | None:
    """numba keeps code for each kind of processor, and two kinds may share one home folder."""
    from llvmlite import binding

    chosen = [
        os.environ.get(f"NUMBA_{name}") for name in ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX")
    ]
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), chosen
    key, folder = hashlib.sha256(str(processor).encode()).hexdigest()[:12], cache_folder()
    return folder and folder / f"{module}-{key}.ready"
