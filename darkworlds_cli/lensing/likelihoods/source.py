"""The physical likelihood: Gaussian source shapes, lensed exactly.

A source's shape s = (e − g) / (1 − ḡe) has the deviation `sigma`. Sources lie at different
distances, so they feel the lens with a relative `spread` δ. With G = |γ|:

    λ = κ + G                       the depth, which is 1 on the critical curve
    ρ = √((1 − λ)² + δ²λ²)
    k = (1 − λ + ρ) / 2 + G         g = γ / k, and k = 1 − κ if δ = 0
    f = ρ (k + G)                   along γ, the deviation of s gains δG / f in quadrature

Galaxies are missing where λ is past `hole_edge` ± `hole_blur`. A share `outliers` of the galaxies,
and a share `leak` of those in holes, have uniform shapes. docs/model.md derives the density:

    D = k² − 2k Re(eγ̄) + G²|e|²
    J = (k² − G²) / D               the Jacobian is J², and |s|² = 1 − J (1 − |e|²)
    w = √(sigma² f² + δ²G²)
    q = δ ((k² + G²) Re(eγ̄) − kG² (1 + |e|²)) / (wD)
    p(e) = J² f / (2π sigma w) · exp(−(|s|² − q²) / (2 sigma²))
"""

import math

import numpy as np

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import clip, exp, f32, sum_of_logs
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lenses import X, Y
from darkworlds_cli.lensing.lens_field import (
    E1,
    E2,
    GAMMA1,
    GAMMA2,
    KAPPA,
    SPARE,
    WEIGHT,
    Profiles,
    critical_radius,
)
from darkworlds_cli.lensing.likelihoods import Likelihood, NoiseValues, ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import likelihood
from darkworlds_cli.sky import Array, Box

# The formula is split into short loops, which keep the processor's pipeline full where one long
# loop leaves it waiting. Each leaves its results in rows of the field that are no longer needed.
_DEPTH = KAPPA
_SHEAR = _EXPONENT = _DENSITY = GAMMA1
_OVERLAP = _HEIGHT = GAMMA2
_RHO = SPARE


@likelihood
def _source(
    galaxies: Rows,
    size: int,
    box: Box,
    noise: NoiseValues,
    profiles: Profiles,
    lenses: Array,
    field: Rows,
) -> float:
    _densities(galaxies, noise, field)
    hidden = (1 - noise.leak) * _hole_area(profiles, lenses, box, noise) / (box[2] * box[3])
    # The density is normalised over the area that can be seen, and over sources with |s| < 1.
    possible = (1 - min(hidden, 0.9)) * (1 - exp(f32(-0.5 / noise.sigma**2)))
    return sum_of_logs(field[_DENSITY]) - size * math.log(possible)


@kernel
def _densities(galaxies: Array, noise: NoiseValues, field: Array) -> None:
    sigma2, spread = f32(noise.sigma**2), f32(noise.spread)
    edge, sharpness = f32(noise.hole_edge), f32(1 / noise.hole_blur)
    for i in range(galaxies.shape[1]):
        gamma1, gamma2 = field[GAMMA1, i], field[GAMMA2, i]
        field[_SHEAR, i] = np.sqrt(gamma1 * gamma1 + gamma2 * gamma2)
        field[_OVERLAP, i] = galaxies[E1, i] * gamma1 + galaxies[E2, i] * gamma2  # Re(eγ̄)
    for i in range(galaxies.shape[1]):
        depth = field[KAPPA, i] + field[_SHEAR, i]
        field[_DEPTH, i] = depth
        field[_RHO, i] = np.sqrt((f32(1) - depth) ** 2 + (spread * depth) ** 2 + f32(1e-12))
    for i in range(galaxies.shape[1]):
        depth, shear = field[_DEPTH, i], field[_SHEAR, i]
        overlap, rho = field[_OVERLAP, i], field[_RHO, i]
        shape2 = galaxies[E1, i] * galaxies[E1, i] + galaxies[E2, i] * galaxies[E2, i]
        k_minus_shear = f32(0.5) * (f32(1) - depth + rho)
        k, shear2 = k_minus_shear + shear, shear * shear
        determinant, f = k_minus_shear * (k + shear), rho * (k + shear)
        w = np.sqrt(sigma2 * f * f + spread * spread * shear2)
        over_wd = f32(1) / (w * (k * (k - f32(2) * overlap) + shear2 * shape2) + f32(1e-20))
        j_over_w = determinant * over_wd
        j = j_over_w * w
        q = spread * ((k * k + shear2) * overlap - k * shear2 * (f32(1) + shape2)) * over_wd
        field[_EXPONENT, i] = f32(1) - j * (f32(1) - shape2) - q * q
        field[_HEIGHT, i] = j * j_over_w * f
    falloff, peak = f32(-0.5 / noise.sigma**2), f32((1 - noise.outliers) / math.tau / noise.sigma)
    for i in range(galaxies.shape[1]):
        exponent = falloff * clip(field[_EXPONENT, i], f32(0), f32(1))
        field[_DENSITY, i] = peak * field[_HEIGHT, i] * exp(exponent)
    outlier, leak = f32(noise.outliers / math.pi + 1e-30), f32(noise.leak / math.pi + 1e-30)
    for i in range(galaxies.shape[1]):
        t = clip((edge - field[_DEPTH, i]) * sharpness, f32(-1), f32(1))
        seen = f32(0.5) + t * (f32(0.75) - f32(0.25) * t * t)  # a smooth step from 0 to 1
        density = seen * (field[_DENSITY, i] + outlier) + (f32(1) - seen) * leak
        field[_DENSITY, i] = density if galaxies[WEIGHT, i] else f32(1)  # padding has no weight


@kernel
def _hole_area(profiles: Profiles, lenses: Array, box: Box, noise: NoiseValues) -> float:
    """The area that holes hide, taking each as its own halo's circle."""
    left, bottom, width, height = box
    area = 0.0
    for lens in lenses:
        x, y = lens[X] - left, lens[Y] - bottom
        to_side, to_end = min(x, width - x), min(y, height - y)
        for offset in (-(5**-0.5), 5**-0.5):  # two-point quadrature over the blurred edge
            r = critical_radius(profiles, lens, noise.hole_edge + offset * noise.hole_blur)
            area += math.pi / 2 * r * r * _share_inside(to_side, r) * _share_inside(to_end, r)
    return area


@kernel
def _share_inside(to_edge: float, r: float) -> float:
    """The share of a disc that an edge does not cut off."""
    if to_edge >= r:
        return 1.0
    t = max(to_edge / (r + 1e-9), 0.0)
    return 1 - (math.acos(t) - t * math.sqrt(1 - t * t)) / math.pi


def _simulate(kappa: Array, gamma: Array, noise: ShapeNoise, rng: np.random.Generator) -> Array:
    size, shear = len(gamma), np.abs(gamma)
    source = noise.sigma * (rng.standard_normal(size) + 1j * rng.standard_normal(size))
    depth = kappa + shear
    rho = np.hypot(1 - depth, noise.spread * depth) + 1e-12
    k = (1 - depth + rho) / 2 + shear
    source += noise.spread * gamma / (rho * (k + shear)) * rng.standard_normal(size)
    e = (k * source + gamma) / (k + gamma.conj() * source)

    t = np.clip((noise.hole_edge - depth) / noise.hole_blur, -1, 1)
    seen = rng.random(size) < 0.5 + 0.75 * t - 0.25 * t**3
    uniform = np.sqrt(rng.random(size)) * np.exp(2j * np.pi * rng.random(size))
    is_uniform = rng.random(size) < np.where(seen, noise.outliers, noise.leak)
    return np.where(is_uniform, uniform, np.where(seen, e, np.nan))


LIKELIHOOD = Likelihood(_source, _simulate)
