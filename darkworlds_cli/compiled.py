"""How this package uses numba: its flags, and where compiled code is kept."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# numba optimises a function again inside each caller, and which copy runs depends on what a process
# compiled or loaded first. Arithmetic may therefore not be reordered, or the bytes would vary.
_FLAGS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
# No compiled function allocates, so numba need not count references, which is slow.
_FLAGS |= {"_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    import numba

    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_FLAGS)(function)


def routine(function: Function) -> Function:
    """Like `kernel`, for a function too large to be worth inlining."""
    import numba

    return numba.njit(no_cpython_wrapper=True, **_FLAGS)(function)


def portable(function: Function) -> Function:
    """A small function that stays plain Python for Python's calls, and is a kernel for the rest."""
    from numba.extending import register_jitable

    return register_jitable(forceinline=True, **_FLAGS)(function)


def entry(function: Function, **flags: Any) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    import numba

    folder = cache_folder()
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(cache=folder is not None, nogil=True, **_FLAGS | flags)(function)
    finally:
        numba.config.CACHE_DIR = previous


def summing_entry(function: Function) -> Function:
    """An `entry` whose sums may be reordered, to vectorise. Compiled code must not call it."""
    return entry(function, fastmath={"reassoc", "contract", "arcp", "nsz"})


def switch(name: str, cases: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """A kernel f(index, *arguments) that calls cases[index](*arguments).

    Compiled code cannot index a list of functions, so this builds the chain of `if`s for it.
    """
    last, case = len(cases) - 1, cases[-1]
    earlier = switch(name, cases[:-1]) if last else None

    def first_case(index: int, *arguments: Any) -> Any:
        return case(*arguments)

    def later_case(index: int, *arguments: Any) -> Any:
        return case(*arguments) if index == last else earlier(index, *arguments)  # type: ignore[misc]

    return kernel(named(f"{name}_{last}", later_case if last else first_case))


def named(name: str, closure: Function) -> Function:
    """numba links compiled functions by name, so closures of one `def` each need their own."""
    closure.__qualname__ = name
    return closure


@functools.cache
def cache_folder() -> Path | None:
    """A private, writable folder for this very source, or None if the machine has none."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    roots: list[Callable[[], str]] = [
        lambda: os.environ.get("NUMBA_CACHE_DIR", ""),
        lambda: home,
        tempfile.gettempdir,
    ]
    for root in roots:
        try:
            folder = Path(root(), f"darkworlds-{user}-{_source_digest()}")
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
    package = Path(__file__).parent
    installed = PathFinder.find_spec("numba")
    digest = hashlib.sha256(f"{package} {installed and installed.origin}".encode())
    for path in sorted(package.rglob("*.py")):
        digest.update(path.read_bytes() + str(path.stat().st_mtime).encode())
    return digest.hexdigest()[:12]
