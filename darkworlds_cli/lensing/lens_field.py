"""The convergence κ and shear γ that halos cast on galaxies.

Compiled code holds the galaxies, and a lens field, as float32 arrays [row, galaxy], with the rows
named below.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled.fastmath import LANES, f32
from darkworlds_cli.compiled.wrappers import entry, kernel, named, switch
from darkworlds_cli.lenses import PROFILE, RADIUS, STRENGTH, A, B, Lenses, X, Y
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.sky import Array, Sky

GALAXY_ROWS = 7
GALAXY_X, GALAXY_Y, E1, E2, WEIGHT, EFFICIENCY, BLUR = range(GALAXY_ROWS)

_LENS_ROWS = 3
KAPPA, GAMMA1, GAMMA2 = range(_LENS_ROWS)
SPARE, FIELD_ROWS = _LENS_ROWS, _LENS_ROWS + 1  # one more row is scratch space


def pack(sky: Sky) -> Array:
    """A sky's galaxies for compiled code, padded to whole vectors with weightless ones."""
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


class LensField(NamedTuple):
    """κ and the complex γ = γ1 + i·γ2 at each galaxy."""

    kappa: Array
    gamma: Array

    @classmethod
    def of(cls, sky: Sky, lenses: Lenses) -> "LensField":
        """Of all the lenses together."""
        galaxies = pack(sky)
        field = aligned_zeros(FIELD_ROWS, galaxies.shape[1])
        total = np.zeros(field.shape)
        for lens in np.array(lenses.values, float):
            _cast_from_python(galaxies, lens, field)
            total += field
        kappa, gamma1, gamma2 = total[:_LENS_ROWS, : len(sky)]
        return cls(kappa, gamma1 + 1j * gamma2)

    def mean_shapes(self) -> Array:
        """The shapes that round galaxies would have: g = γ / (1 − κ), or 1/ḡ where |g| > 1."""
        kappa, gamma = self
        if not kappa.any():
            return gamma
        return gamma * (1 - kappa) / np.maximum((1 - kappa) ** 2, np.abs(gamma) ** 2)


def mean_shapes(sky: Sky, lenses: Lenses) -> Array:
    """What the lenses would make of round galaxies, at the distances of the sky's."""
    (kappa, gamma), depth = LensField.of(sky, lenses), sky.depth
    efficiencies = [depth.efficiency * scale for scale in {1 - depth.spread, 1 + depth.spread}]
    shapes = [LensField(each * kappa, each * gamma).mean_shapes() for each in efficiencies]
    return np.mean(shapes, axis=0)


def without_lenses(sky: Sky, lenses: Lenses) -> Sky:
    return sky.with_shapes(sky.e - mean_shapes(sky, lenses)) if len(lenses) else sky


def _caster(name: str) -> Callable[..., None]:
    """A loop for one profile, so that it holds no branch and vectorises.

    The potential is elliptical. At an offset d, in units of the radius, u² = dᵀQd with
    Q = [[1 − a, −b], [−b, 1 + a]]. With v = Qd as a complex number,
    κ = κ̄ − |v|² γₜ / u² and γ = −(a + ib) κ̄ − v² γₜ / u².

    Adding half of a merged galaxy's blur to d² gives about the mean field over its members.
    """
    found = load_profile(name)
    variable, profile, has_convergence = found.variable, found.kernel, found.has_convergence

    def cast_profile(galaxies: Array, lens: Array, field: Array) -> None:
        x, y, a, b = f32(lens[X]), f32(lens[Y]), f32(lens[A]), f32(lens[B])
        shrink, amplitude = f32(1 / lens[RADIUS]), f32(lens[STRENGTH] / lens[RADIUS])
        softening = f32(0.5) * shrink * shrink
        # Short loops keep the processor's pipeline full. Meanwhile the rows hold u² and v.
        for i in range(galaxies.shape[1]):
            dx, dy = (galaxies[GALAXY_X, i] - x) * shrink, (galaxies[GALAXY_Y, i] - y) * shrink
            vx, vy = (f32(1) - a) * dx - b * dy, (f32(1) + a) * dy - b * dx
            field[KAPPA, i] = abs(dx * vx + dy * vy) + softening * galaxies[BLUR, i]
            field[GAMMA1, i], field[GAMMA2, i] = vx, vy
        for i in range(galaxies.shape[1]):
            field[SPARE, i] = variable(field[KAPPA, i])
        for i in range(galaxies.shape[1]):
            mean, shear = profile(field[KAPPA, i], field[SPARE, i])
            mean, shear = amplitude * mean, amplitude * shear
            vx, vy = field[GAMMA1, i], field[GAMMA2, i]
            field[KAPPA, i] = mean - shear * (vx * vx + vy * vy) if has_convergence else f32(0)
            field[GAMMA1, i] = -a * mean - shear * (vx * vx - vy * vy)
            field[GAMMA2, i] = -b * mean - shear * f32(2) * vx * vy

    return kernel(named(f"cast_{name}", cast_profile))


_cast_profile = switch("cast", [_caster(name) for name in PROFILES])


@kernel
def cast(galaxies: Array, lens: Array, field: Array) -> None:
    """Overwrite `field` with one lens's."""
    _cast_profile(int(lens[PROFILE]), galaxies, lens, field)


@entry
def _cast_from_python(galaxies: Array, lens: Array, field: Array) -> None:
    cast(galaxies, lens, field)


@kernel
def add(field: Array, total: Array, is_first: bool) -> None:
    """The first field overwrites the total, which is quicker than clearing it."""
    for row in range(_LENS_ROWS):
        for i in range(field.shape[1]):
            total[row, i] = field[row, i] if is_first else total[row, i] + field[row, i]


@kernel
def clear(total: Array) -> None:
    for row in range(_LENS_ROWS):
        for i in range(total.shape[1]):
            total[row, i] = 0
