"""How clumpy matter is on each scale: its power spectrum, as Δ²(k) = k³ P(k) / 2π².

Lengths are in Mpc / h70. The spectrum's shape is always that for H₀ = 70, so that a config's
`hubble` sets only units. scripts/matter_power.py compares the result with CAMB's.
"""

import functools
import math

import numpy as np
from numpy.polynomial.polynomial import polyval

from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.sky import Array

LOG_RADII = np.linspace(-11, 5, 161)  # ln R, at which variances are tabulated
_H, _BARYONS, _TILT = 0.7, 0.046, 0.965  # h, Ω_b and nₛ


def log_variance(cosmology: Cosmology, is_gaussian: bool = False) -> Array:
    """ln σ²(R) of today's linear density, averaged in spheres or in Gaussian windows."""
    return _log_variances(cosmology.matter)[int(is_gaussian)] + _log_amplitude(cosmology)


def nonlinear_power(cosmology: Cosmology, k: Array, z: Array) -> Array:
    """Δ² by halofit, with the coefficients of Takahashi et al. (2012, appendix).

    They depend on the spectrum's index n and curvature at the radius where σ(R, z) = 1.
    """
    growth, today = cosmology.growth(z), log_variance(cosmology, is_gaussian=True)
    slope = np.gradient(today, LOG_RADII)
    tables = LOG_RADII, -3 - slope, -np.gradient(slope, LOG_RADII)
    log_radius, n, curvature = (np.interp(2 * np.log(growth), -today, each) for each in tables)
    a = 10 ** (polyval(n, [1.5222, 2.8553, 2.3706, 0.9903, 0.2250]) - 0.6038 * curvature)
    b = 10 ** (polyval(n, [-0.5642, 0.5864, 0.5716]) - 1.5474 * curvature)
    c = 10 ** (polyval(n, [0.3698, 2.0404, 0.8161]) + 0.5869 * curvature)
    alpha = np.abs(polyval(n, [6.0835, 1.3373, -0.1959]) - 5.5274 * curvature)
    beta = polyval(n, [2.0379, -0.7354, 0.3157, 1.2490, 0.3980]) - 0.1682 * curvature
    gamma, nu = 0.1971 - 0.0843 * n + 0.8460 * curvature, 10 ** (5.2105 + 3.6902 * n)
    f1, f2, f3 = (cosmology.matter_at(z) ** power for power in (-0.0307, -0.0585, 0.0743))

    y = k * np.exp(log_radius)
    linear = growth**2 * math.exp(_log_amplitude(cosmology)) * _linear_shape(cosmology.matter, k)
    two_halo = linear * (1 + linear) ** beta / (1 + alpha * linear) * np.exp(-y / 4 - y**2 / 8)
    one_halo = a * y ** (3 * f1) / (1 + b * y**f2 + (c * f3 * y) ** (3 - gamma)) / (1 + nu / y**2)
    return two_halo + one_halo


def _linear_shape(matter: float, k: Array) -> Array:
    """The linear Δ² up to a factor, from Eisenstein and Hu (1998, equations 26 to 31)."""
    density, share = matter * _H**2, _BARYONS / matter
    horizon = 44.5 * math.log(9.83 / density) / math.sqrt(1 + 10 * (share * density) ** 0.75)
    alpha = 1 - share * (0.328 * math.log(431 * density) - 0.38 * math.log(22.3 * density) * share)
    q = 1.019 * k / density / (alpha + (1 - alpha) / (1 + (0.43 * k * horizon) ** 4))
    log = np.log(2 * math.e + 1.8 * q)
    return k ** (3 + _TILT) * (log / (log + (14.2 + 731 / (1 + 62.5 * q)) * q**2)) ** 2


@functools.cache
def _log_variances(matter: float) -> Array:
    """Of that shape, σ²(R) = ∫ Δ²(k) W²(kR) d ln k: [sphere or Gaussian, radius]."""
    log_x, step = np.linspace(-7, 4, 276, retstep=True)
    x = np.exp(log_x)
    windows = np.array([3 * (np.sin(x) - x * np.cos(x)) / x**3, np.exp(-(x**2) / 2)])
    return np.log(step * windows**2 @ _linear_shape(matter, x[:, None] / np.exp(LOG_RADII)))


def _log_amplitude(cosmology: Cosmology) -> float:
    """Of the factor that gives spheres of 8 Mpc / h the variance σ₈²."""
    unscaled = np.interp(math.log(8 / _H), LOG_RADII, _log_variances(cosmology.matter)[0])
    return 2 * math.log(cosmology.sigma8) - float(unscaled)
