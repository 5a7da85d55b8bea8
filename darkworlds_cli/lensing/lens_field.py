"""The convergence κ and shear γ that halos cast on galaxies.

Compiled code holds the galaxies, and a lens field, as float32 arrays [row, galaxy], with the rows
named below.
"""

import functools
import math
from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np

from darkworlds_cli.compiled.arrays import Integers, Rows, Vector
from darkworlds_cli.compiled.fastmath import LANES, clip, f32, interpolate, log
from darkworlds_cli.compiled.references import reference
from darkworlds_cli.compiled.wrappers import Callback, entry, interface, kernel, portable
from darkworlds_cli.lenses import PROFILE, RADIUS, STRENGTH, A, B, Lenses, X, Y
from darkworlds_cli.lensing.profiles import U, load_profile
from darkworlds_cli.sky import Array, Sky

GALAXY_ROWS = 7
GALAXY_X, GALAXY_Y, E1, E2, WEIGHT, EFFICIENCY, BLUR = range(GALAXY_ROWS)

_LENS_ROWS = 3
KAPPA, GAMMA1, GAMMA2 = range(_LENS_ROWS)
SPARE, FIELD_ROWS = _LENS_ROWS, _LENS_ROWS + 1  # one more row is scratch space

# A profile's table has κ̄ and γₜ times 1 + u², at each u of U. It also has, for each
# strength / radius A of U, the u at which κ̄ is 1, over A.
MEAN, SHEAR, _CRITICAL = range(3)
_LOG_LEAST, _PER_LOG = 2 * math.log(U[0]), 0.5 / math.log(U[1] / U[0])  # both of u²
_LAST_PLACE = len(U) - 1.001

_callback, _cast_at = interface(Rows, Vector, Rows, Rows)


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
            _cast_from_python(Profiles.of((int(lens[PROFILE]),)), galaxies, lens, field)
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


class Profiles(NamedTuple):
    """The profiles that some lenses have, for compiled code in this process."""

    indices: Integers  # as the lenses hold them
    casts: Integers  # the addresses of their loops
    tables: Annotated[Array, "float32", 3]

    @classmethod
    @functools.lru_cache(maxsize=64)
    def of(cls, indices: tuple[int, ...]) -> "Profiles":
        profiles, tables = [*map(load_profile, indices)], []
        for mean, shear in (profile.exact(U) for profile in profiles):
            falling = np.maximum.accumulate(mean[::-1])[::-1] + 1e-30
            critical = np.interp(U, 1 / falling, U, left=0)
            tables.append([mean * (1 + U**2), shear * (1 + U**2), critical / U])
        casts = [profile.cast.compile() for profile in profiles]
        return cls(np.array(indices, np.int64), np.array(casts, np.int64), np.array(tables, f32))


def caster(variable: Callable[[float], float], formula: Callable[..., tuple]) -> Callback:
    """A loop for one profile, so that it holds no branch and vectorises. All is in float32.

    `variable` turns u² into the root or logarithm that the profile is written in. `formula` takes
    u², that variable and the profile's table, and gives κ̄ and γₜ / u².

    The potential is elliptical. At an offset d, in units of the radius, u² = dᵀQd with
    Q = [[1 − a, −b], [−b, 1 + a]]. With v = Qd as a complex number,
    κ = κ̄ − |v|² γₜ / u² and γ = −(a + ib) κ̄ − v² γₜ / u².

    Adding half of a merged galaxy's blur to d² gives about the mean field over its members.
    """

    def cast_profile(galaxies: Rows, lens: Vector, table: Rows, field: Rows) -> float:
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
            mean, shear = formula(field[KAPPA, i], field[SPARE, i], table)
            mean, shear = amplitude * mean, amplitude * shear
            vx, vy = field[GAMMA1, i], field[GAMMA2, i]
            field[KAPPA, i] = mean - shear * (vx * vx + vy * vy) if mean else f32(0)
            field[GAMMA1, i] = -a * mean - shear * (vx * vx - vy * vy)
            field[GAMMA2, i] = -b * mean - shear * f32(2) * vx * vy
        return 0.0

    cast_profile.__qualname__ = f"cast{formula.__name__}"  # numba links and caches by name
    return _callback(cast_profile)


@portable
def place_in_table(u2: float) -> float:
    return clip((log(u2 + f32(1e-12)) - f32(_LOG_LEAST)) * f32(_PER_LOG), f32(0), f32(_LAST_PLACE))


@kernel
def _which(profiles: Profiles, lens: Vector) -> int:
    which = 0
    while which < len(profiles.indices) - 1 and profiles.indices[which] != lens[PROFILE]:
        which += 1
    return which


@kernel
def cast(profiles: Profiles, galaxies: Rows, lens: Vector, field: Rows) -> None:
    """Overwrite `field` with one lens's."""
    which = _which(profiles, lens)
    _cast_at(profiles.casts[which], galaxies, lens, profiles.tables[which], field)


@entry
def _cast_from_python(profiles: Profiles, galaxies: Rows, lens: Vector, field: Rows) -> None:
    cast(reference(profiles), galaxies, lens, field)


@kernel
def critical_radius(profiles: Profiles, lens: Vector, depth: float) -> float:
    """The radius within which a round lens's mean convergence is `depth`, or 0 if it never is."""
    reach = lens[STRENGTH] / depth
    place = place_in_table(f32(reach / lens[RADIUS]) ** 2)
    return reach * interpolate(profiles.tables[_which(profiles, lens), _CRITICAL], place)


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
