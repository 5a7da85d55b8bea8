"""Where compiled code is kept, and whether it is all there. Nothing here loads numba."""

import contextlib
import functools
import hashlib
import json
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


def is_ready(method: str) -> bool:
    """Whether a method was compiled for this processor, and no file was cut or removed since."""
    if (marker := _marker(method)) is None:
        return False
    try:
        sizes = json.loads(marker.read_bytes())
        return all((marker.parent / name).stat().st_size >= size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def mark_ready(method: str) -> None:
    if (marker := _marker(method)) is None:
        return
    with contextlib.suppress(OSError):
        files = marker.parent.rglob("*.nb?")
        sizes = {str(path.relative_to(marker.parent)): path.stat().st_size for path in files}
        marker.write_text(json.dumps(sizes))


def _marker(method: str) -> Path | None:
    """numba keeps code for each kind of processor, and two kinds may share one home folder."""
    from llvmlite import binding

    chosen = [
        os.environ.get(f"NUMBA_{name}") for name in ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX")
    ]
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), chosen
    key, folder = hashlib.sha256(str(processor).encode()).hexdigest()[:12], cache_folder()
    return folder and folder / f"{method}-{key}.ready"
