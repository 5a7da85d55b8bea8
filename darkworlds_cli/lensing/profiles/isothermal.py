"""A cored isothermal sphere. Its strength is the Einstein radius θ, and its radius the core.

The potential is √(1 + u²), so κ̄ = (1 + u²)^(−1/2) and γₜ = u² κ̄³ / 2.
"""

import math

import numpy as np

from darkworlds_cli.compiled.fastmath import f32
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lensing.profiles import Profile
from darkworlds_cli.sky import Array


@kernel
def _potential(u2: float) -> float:
    return np.sqrt(f32(1) + u2)


@kernel
def _isothermal(u2: float, potential: float) -> tuple[float, float]:
    mean = f32(1) / potential
    return mean, f32(0.5) * mean * mean * mean


def _exact(u: Array) -> tuple[Array, Array]:
    return (1 + u**2) ** -0.5, u**2 / 2 * (1 + u**2) ** -1.5


@kernel
def _critical_radius(amplitude: float) -> float:
    return math.sqrt(max(amplitude * amplitude - 1, 0.0))


PROFILE = Profile(_potential, _isothermal, _exact, _critical_radius, makes_arcs=True)
