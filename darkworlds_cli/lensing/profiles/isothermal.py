"""A cored isothermal sphere. Its strength is the Einstein radius θ, and its radius the core.

The potential is √(1 + u²), so κ̄ = (1 + u²)^(−1/2) and γₜ = u² κ̄³ / 2.
"""

import numpy as np

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import f32
from darkworlds_cli.compiled.wrappers import portable
from darkworlds_cli.lensing.lens_field import caster
from darkworlds_cli.lensing.profiles import Profile
from darkworlds_cli.sky import Array


@portable
def _potential(u2: float) -> float:
    return np.sqrt(f32(1) + u2)


@portable
def _isothermal(u2: float, potential: float, _table: Rows) -> tuple[float, float]:
    mean = f32(1) / potential
    return mean, f32(0.5) * mean * mean * mean


def _exact(u: Array) -> tuple[Array, Array]:
    return (1 + u**2) ** -0.5, u**2 / 2 * (1 + u**2) ** -1.5


CAST = caster(_potential, _isothermal)
PROFILE = Profile(CAST, _exact, makes_arcs=True)
