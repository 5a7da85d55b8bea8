"""Mark a function to be compiled by numba."""

import functools
import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from darkworlds_cli.compiled.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# numba optimises a function again inside each caller, and which copy runs depends on what a process
# compiled or loaded first. Arithmetic may therefore not be reordered, or the bytes would vary.
_FLAGS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
# No compiled function allocates, so numba need not count references, which is slow.
_FLAGS |= {"_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls. Inlining spares copying its arguments."""
    import numba

    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_FLAGS)(function)


def portable(function: Function) -> Function:
    """A small function that stays plain Python for Python's calls, and is a kernel for the rest."""
    from numba.extending import register_jitable

    return register_jitable(forceinline=True, **_FLAGS)(function)


def entry(function: Function, **flags: Any) -> Function:
    """Compile a function that only Python calls, and keep the result on disk."""
    import numba

    folder = cache_folder()
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(cache=folder is not None, nogil=True, **_FLAGS | flags)(function)
    finally:
        numba.config.CACHE_DIR = previous

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except (EOFError, pickle.UnpicklingError):  # its file in the cache was cut short
            compiled.recompile()
            return compiled(*arguments)

    return cast(Function, call)


def summing_entry(function: Function) -> Function:
    """An `entry` whose sums may be reordered, to vectorise."""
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
