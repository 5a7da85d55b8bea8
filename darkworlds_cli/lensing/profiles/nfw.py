"""The Navarro-Frenk-White halo. Its radius is the scale radius rₛ, and its strength κₛ·rₛ.

With A = arcosh(1/u) / √(1 − u²) below u = 1 and arccos(1/u) / √(u² − 1) above it,
κ̄ = 4 (ln(u/2) + A) / u² and γₜ = κ̄ − 2 (1 − A) / (u² − 1) (Wright & Brainerd 2000).
"""

from typing import Any

import numpy as np

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import clip, f32, log, polynomial
from darkworlds_cli.compiled.wrappers import portable
from darkworlds_cli.lensing.lens_field import caster
from darkworlds_cli.lensing.profiles import Profile
from darkworlds_cli.sky import Array


def _exact(u: Array) -> tuple[Array, Array]:
    inverse = (1 / u).astype(complex)
    arc = np.abs(np.arccosh(inverse)) / np.sqrt(np.abs(1 - u**2))
    mean = 4 * (np.log(u / 2) + arc) / u**2
    return mean, mean - 2 * (1 - arc) / (u**2 - 1)


# The exact form cancels badly in float32. So the kernel uses polynomials, fitted to κ̄ and γₜ times
# 1 + u², in t = (ln u² − _MIDDLE) / _REACH from −1 to 1.
_MIDDLE, _REACH, _DEGREE = -2.0, 9.5, 15


def _fit(part: int) -> tuple[float, ...]:
    def flattened(t: Any) -> Any:
        u = np.exp((_MIDDLE + _REACH * t) / 2)
        return _exact(u)[part] * (1 + u**2)

    series: Any = np.polynomial.chebyshev.chebinterpolate(flattened, _DEGREE)
    return tuple(np.polynomial.chebyshev.cheb2poly(series)[::-1].astype(f32))


_MEAN, _SHEAR = _fit(0), _fit(1)


@portable
def _t(u2: float) -> float:
    return clip((log(u2 + f32(1e-12)) - f32(_MIDDLE)) * f32(1 / _REACH), f32(-1), f32(1))


@portable
def _nfw(u2: float, t: float, _table: Rows) -> tuple[float, float]:
    u2 += f32(1e-12)
    inverse = f32(1) / (u2 * (f32(1) + u2))
    return polynomial(_MEAN, t) * u2 * inverse, polynomial(_SHEAR, t) * inverse


_C = np.geomspace(0.01, 1000, 4000)
_OVERDENSITIES = 200 / 3 * _C**3 / (np.log1p(_C) - _C / (1 + _C))


def _concentration(overdensity: Array) -> Array:
    """Solve ρₛ / ρ_crit = (200 / 3) c³ / (ln(1 + c) − c / (1 + c)) for c."""
    return np.interp(overdensity, _OVERDENSITIES, _C)


CAST = caster(_t, _nfw)
PROFILE = Profile(CAST, _exact, _concentration)
