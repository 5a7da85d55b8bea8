"""Threads for one sky, when a batch has fewer skies than cores. No result depends on them."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

_POOL: ContextVar[tuple[int, Callable[..., Iterator[Any]]]] = ContextVar("pool", default=(1, map))


@contextlib.contextmanager
def using_threads(count: int) -> Iterator[None]:
    with ThreadPoolExecutor(count) as pool:
        token = _POOL.set((count, pool.map if count > 1 else map))
        try:
            yield
        finally:
            _POOL.reset(token)


def threads() -> int:
    """How many there are. Work that is already in one of them has just that one."""
    return _POOL.get()[0]


def in_threads(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return list(_POOL.get()[1](function, items))
