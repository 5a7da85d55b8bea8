"""The convergence and shear that halos cast on galaxies.

A *field* is three float32 rows: κ, γ1, γ2.
"""

import math
from collections.abc import Callable

import numpy as np

from darkworlds_cli.compiled import entry, kernel, routine
from darkworlds_cli.lensing import profiles
from darkworlds_cli.lensing.fastmath import f32
from darkworlds_cli.lensing.lenses import PROFILE, RADIUS, STRENGTH, A, B, X, Y
from darkworlds_cli.sky import Array, Sky

LANES = 16


def aligned_zeros(*shape: int) -> Array:
    """float32 zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, f32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + size].reshape(shape)


def pack(sky: Sky) -> Array:
    """Rows of x, y, e1, e2 and weight, padded to whole vectors with weightless galaxies."""
    galaxies = aligned_zeros(5, -(-len(sky) // LANES) * LANES)
    galaxies[:, : len(sky)] = sky.x, sky.y, sky.e.real, sky.e.imag, sky.weight
    return galaxies


def _caster(profile: Callable[[float], tuple[float, float]]) -> Callable[..., None]:
    """A loop for one profile, so that it holds no branch and vectorises."""

    @routine
    def cast_profile(galaxies: Array, lens: Array, field: Array) -> None:
        # An elliptical potential: r² = dᵀQd, with Q = [[1 − a, −b], [−b, 1 + a]] and v = Qd.
        x, y, a, b = f32(lens[X]), f32(lens[Y]), f32(lens[A]), f32(lens[B])
        shrink, amplitude = f32(1 / lens[RADIUS]), f32(lens[STRENGTH] / lens[RADIUS])
        for i in range(galaxies.shape[1]):
            dx, dy = (galaxies[0, i] - x) * shrink, (galaxies[1, i] - y) * shrink
            vx, vy = (f32(1) - a) * dx - b * dy, (f32(1) + a) * dy - b * dx
            mean, shear = profile(abs(dx * vx + dy * vy))
            mean, shear = amplitude * mean, amplitude * shear
            field[0, i] = mean - shear * (vx * vx + vy * vy)
            field[1, i] = -a * mean - shear * (vx * vx - vy * vy)
            field[2, i] = -b * mean - shear * f32(2) * vx * vy

    return cast_profile


_cast_isothermal = _caster(profiles.isothermal)
_cast_nfw = _caster(profiles.nfw)
_cast_flat_core = _caster(profiles.flat_core)


@entry
def cast(galaxies: Array, lens: Array, field: Array) -> None:
    """Overwrite `field` with one lens's."""
    if lens[PROFILE] == profiles.ISOTHERMAL:
        _cast_isothermal(galaxies, lens, field)
    elif lens[PROFILE] == profiles.NFW:
        _cast_nfw(galaxies, lens, field)
    else:
        _cast_flat_core(galaxies, lens, field)


@kernel
def add(field: Array, total: Array) -> None:
    for row in range(3):
        for i in range(field.shape[1]):
            total[row, i] += field[row, i]


@kernel
def clear(total: Array) -> None:
    for row in range(3):
        for i in range(total.shape[1]):
            total[row, i] = 0


def convergence_and_shear(sky: Sky, lenses: Array) -> tuple[Array, Array]:
    """κ and complex γ of all the lenses together, at each galaxy."""
    galaxies = pack(sky)
    field = aligned_zeros(3, galaxies.shape[1])
    total = np.zeros(field.shape)
    for lens in np.array(lenses, float):
        cast(galaxies, lens, field)
        total += field
    kappa, gamma1, gamma2 = total[:, : len(sky)]
    return kappa, gamma1 + 1j * gamma2


def mean_shapes(sky: Sky, lenses: Array) -> Array:
    """The shapes that round galaxies would have: g = γ / (1 − κ), or 1/ḡ where |g| > 1."""
    kappa, gamma = convergence_and_shear(sky, lenses)
    if not kappa.any():
        return gamma
    return gamma * (1 - kappa) / np.maximum((1 - kappa) ** 2, np.abs(gamma) ** 2)
