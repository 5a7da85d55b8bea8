"""Mark a function to be compiled by numba. Its annotations say for which types."""

import contextlib
import functools
import pickle
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock

from darkworlds_cli.compiled import cache
from darkworlds_cli.compiled.references import as_passed

Function = TypeVar("Function", bound=Callable[..., Any])

_FLAGS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
# No compiled function allocates, so numba need not count the uses of an array, which is slow. Nor
# may it: an array that is read through a `reference` is not counted, and would be freed too soon.
_FLAGS |= {"_nrt": False}
_INNER = _FLAGS | {"no_cfunc_wrapper": True, "forceinline": True}
_REORDERED = {"reassoc", "contract", "arcp", "nsz"}  # as a running sum needs, to vectorise


def kernel(function: Function, **flags: Any) -> Function:
    """A function that only compiled code calls, and compiles into itself."""
    return numba.njit(no_cpython_wrapper=True, **_INNER | flags)(function)


def summing_kernel(function: Function) -> Function:
    return kernel(function, fastmath=_REORDERED)


def portable(function: Function) -> Function:
    """A small function that stays plain Python for Python's calls, and is a kernel for the rest."""
    return extending.register_jitable(**_INNER)(function)


class Entry:
    """A function that only Python calls. Its machine code is kept on disk."""

    def __init__(self, function: Callable[..., Any], **flags: Any) -> None:
        self.function = function
        with _cached() as caching:
            options = _FLAGS | caching | {"no_cfunc_wrapper": True, "nogil": True} | flags
            self._compiled = numba.njit(**options)(function)

    def __call__(self, *arguments: Any) -> Any:
        return _mending(self.function, self._compiled, *arguments)

    def compile(self) -> None:
        _mending(self.function, self._compiled.compile, _parameter_types(self.function))


def entry(function: Function) -> Function:
    return cast(Function, Entry(function))


def summing_entry(function: Function) -> Function:
    return cast(Function, Entry(function, fastmath=_REORDERED))


class Callback:
    """A function that compiled code calls by its address, so that each is compiled by itself, and
    only if a job needs it. Its machine code is kept on disk.
    """

    def __init__(self, function: Callable[..., float], signature: Any) -> None:
        self.function, self._signature = function, signature

    @functools.cached_property
    def _compiled(self) -> Any:
        with _cached() as caching:
            decorate = numba.cfunc(self._signature, **_FLAGS | caching)
            return _mending(self.function, decorate, self.function)

    def compile(self) -> int:
        """Returns its address, which holds in this process only."""
        return self._compiled.address


def interface(*parameters: Any) -> tuple[Callable[..., Callback], Callable[..., float]]:
    """For callbacks that take these, with named tuples as references, and return a float.

    Returns their decorator, and the function call(address, *arguments) for compiled code.
    """
    kinds = tuple(as_passed(_numba_type(parameter)) for parameter in parameters)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        shape = ir.FunctionType(ir.DoubleType(), map(context.get_value_type, kinds))
        arguments = [builder.extract_value(values[1], index) for index in range(len(kinds))]
        return builder.call(builder.inttoptr(values[0], shape.as_pointer()), arguments)

    @extending.intrinsic
    def call(_context: Any, address: Any, *arguments: Any) -> Any:
        return types.float64(types.int64, types.StarArgTuple(kinds)), generate

    return functools.partial(Callback, signature=types.float64(*kinds)), call


def _parameter_types(function: Callable[..., Any]) -> tuple[Any, ...]:
    declared = function.__annotations__
    return tuple(_numba_type(declared[name]) for name in declared if name != "return")


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        _, dtype, dimensions = get_args(annotation)
        return numba.typeof(np.empty((0,) * dimensions, dtype))
    if get_origin(annotation) is tuple:
        return types.BaseTuple.from_types([*map(_numba_type, get_args(annotation))])
    if issubclass(annotation, tuple):
        fields = [*map(_numba_type, annotation.__annotations__.values())]
        return types.BaseTuple.from_types(fields, annotation)
    return numba.typeof(annotation())


@contextlib.contextmanager
def _cached() -> Iterator[dict[str, bool]]:
    """A function that is decorated meanwhile, with the option yielded, goes into our cache."""
    folder = cache.cache_folder()
    with global_compiler_lock:  # numba has one setting for all threads
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            yield {"cache": folder is not None}
        finally:
            numba.config.CACHE_DIR = previous


def _mending(function: Callable[..., Any], load: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return load(*arguments)
    except (EOFError, pickle.UnpicklingError):  # its file in the cache was cut short
        cache.forget(function.__qualname__)
        return load(*arguments)
