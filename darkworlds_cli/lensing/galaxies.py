"""A sky's galaxies as compiled code takes them: a float32 array [row, galaxy]."""

import math

import numpy as np

from darkworlds_cli.compiled.fastmath import LANES, f32
from darkworlds_cli.sky import Array, Sky

GALAXY_ROWS = 7
GALAXY_X, GALAXY_Y, E1, E2, WEIGHT, EFFICIENCY, BLUR = range(GALAXY_ROWS)


def pack(sky: Sky) -> Array:
    """The rows are padded to whole vectors with weightless galaxies."""
    galaxies = aligned_zeros(GALAXY_ROWS, math.ceil(len(sky) / LANES) * LANES)
    rows = sky.x, sky.y, sky.e.real, sky.e.imag, sky.weight, sky.depth.efficiency, sky.blur
    for row, values in zip(galaxies, rows, strict=True):
        row[: len(sky)] = values
    return galaxies


def aligned_zeros(*shape: int) -> Array:
    """float32 zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, f32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + size].reshape(shape)
