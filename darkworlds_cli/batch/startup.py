"""Make a process of our own quick to start and to stop. Never for a notebook's process."""

import atexit
import gc


def spare_the_collector() -> None:
    """Loading numba, SciPy and pandas makes a million objects that live to the end. By default
    the garbage collector walks them again and again, and once more at exit.
    """
    gc.set_threshold(100_000, 100)
    atexit.register(gc.freeze)
