"""Make a process of our own quick to start and to stop. Never for a notebook's process."""

import atexit
import gc
import importlib
import sys


def load_libraries() -> None:
    """Import numba and emcee without SciPy, which both load if it is there and neither needs here.

    That saves over a second. SciPy still imports as usual afterwards.
    """
    if "emcee" in sys.modules or "scipy" in sys.modules:
        return
    sys.modules["scipy"] = None  # type: ignore[assignment]
    gc.disable()
    try:
        for name in ("emcee", "numba.np.arraymath"):
            importlib.import_module(name)
    finally:
        del sys.modules["scipy"]
        # The collector would otherwise walk these libraries' objects again and again.
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()
    atexit.register(gc.freeze)
