"""Radial lens profiles, at u = r / radius and for a strength equal to the radius.

Each takes u² and gives the mean convergence inside u, and the tangential shear over u².
"""

import math
from typing import Any

import numpy as np

from darkworlds_cli.compiled import kernel
from darkworlds_cli.lensing.fastmath import f32, log, polynomial
from darkworlds_cli.sky import Array

PROFILES = ("isothermal", "nfw", "flat-core")
ISOTHERMAL, NFW, FLAT_CORE = range(len(PROFILES))


@kernel
def isothermal(u2: float) -> tuple[float, float]:
    """The potential √(1 + u²). Its strength is the Einstein radius θ and its radius the core."""
    inverse = f32(1) / np.sqrt(f32(1) + u2)
    return inverse, f32(0.5) * inverse * inverse * inverse


@kernel
def flat_core(u2: float) -> tuple[float, float]:
    """Shear 1 / max(u, 1) and no convergence: the pattern that the published entries use."""
    return f32(0), f32(1) / ((u2 + f32(1e-12)) * np.sqrt(u2 if u2 > f32(1) else f32(1)))


def exact_nfw(u: Array) -> tuple[Array, Array]:
    """Mean convergence and shear for κₛ = 1, in float64 (Wright & Brainerd 2000)."""
    inverse = (1 / u).astype(complex)
    arc = np.abs(np.arccosh(inverse)) / np.sqrt(np.abs(1 - u**2))
    mean = 4 * (np.log(u / 2) + arc) / u**2
    return mean, mean - 2 * (1 - arc) / (u**2 - 1)


# The exact form cancels badly in float32, so the kernel uses polynomials in ln u², scaled to ±1.
_MIDDLE, _REACH, _DEGREE = -2.0, 9.5, 15


def _fit_nfw(part: int) -> tuple[float, ...]:
    def flattened(t: Any) -> Any:
        u = np.exp((_MIDDLE + _REACH * t) / 2)
        return exact_nfw(u)[part] * (1 + u**2)

    series: Any = np.polynomial.chebyshev.chebinterpolate(flattened, _DEGREE)
    return tuple(np.polynomial.chebyshev.cheb2poly(series)[::-1].astype(f32))


_NFW_MEAN, _NFW_SHEAR = _fit_nfw(0), _fit_nfw(1)


@kernel
def nfw(u2: float) -> tuple[float, float]:
    """Its radius is the scale radius rₛ, and its strength κₛ·rₛ."""
    u2 += f32(1e-12)
    t = (log(u2) - f32(_MIDDLE)) * f32(1 / _REACH)
    t = t if t > f32(-1) else f32(-1)
    t = t if t < f32(1) else f32(1)
    inverse = f32(1) / (u2 * (f32(1) + u2))
    return polynomial(_NFW_MEAN, t) * u2 * inverse, polynomial(_NFW_SHEAR, t) * inverse


_KAPPA_STEP = 0.005
_U = np.geomspace(1e-4, 50, 4000)
_NFW_CRITICAL = np.interp(np.arange(1000) * _KAPPA_STEP, 1 / exact_nfw(_U)[0], _U)


@kernel
def interpolate(table: Array, place: float) -> float:
    """A table's value at a fractional index, level past either end."""
    place = min(max(place, 0.0), len(table) - 1.000001)
    below = int(place)
    return table[below] + (place - below) * (table[below + 1] - table[below])


@kernel
def critical_radius(profile: int, amplitude: float) -> float:
    """The u at which the mean convergence is 1, for amplitude = strength / radius."""
    if profile == ISOTHERMAL:
        return math.sqrt(max(amplitude * amplitude - 1, 0.0))
    if profile == NFW:
        return interpolate(_NFW_CRITICAL, amplitude / _KAPPA_STEP)
    return 0.0
