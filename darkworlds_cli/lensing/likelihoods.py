"""The log likelihood of galaxies' shapes, given the field that halos cast on them."""

import math
from typing import NamedTuple

from darkworlds_cli.compiled import kernel, routine
from darkworlds_cli.lensing import fields
from darkworlds_cli.lensing.fastmath import exp, f32, log
from darkworlds_cli.lensing.population import Shapes
from darkworlds_cli.lensing.profiles import critical_radius
from darkworlds_cli.sky import Array

LIKELIHOODS = ("source", "linear", "measured")
SOURCE, LINEAR, MEASURED = range(len(LIKELIHOODS))

# Three-point Gauss-Hermite quadrature stands for the spread of source strengths.
PLANE_OFFSETS = (-math.sqrt(3), 0.0, math.sqrt(3))
PLANE_SHARES = (1 / 6, 2 / 3, 1 / 6)

Box = tuple[float, float, float, float]


class Noise(NamedTuple):
    """`Shapes`, as compiled code takes it."""

    likelihood: int
    sigma: float
    spread: float
    outliers: float
    leak: float
    tails: float

    @classmethod
    def of(cls, shapes: Shapes) -> "Noise":
        values = shapes.sigma, shapes.spread, shapes.outliers, shapes.leak, shapes.tails
        return cls(LIKELIHOODS.index(shapes.likelihood), *map(float, values))


@routine
def log_likelihood(
    galaxies: Array, size: int, box: Box, noise: Noise, lenses: Array, field: Array
) -> float:
    """For `size` galaxies, padding aside, where `field` is the sum of the `lenses`' fields."""
    if noise.likelihood == SOURCE:
        lost = (1 - noise.leak) * _hole_area(lenses, box, noise.spread) / (box[2] * box[3])
        return _source(galaxies, noise, field) - size * math.log1p(-min(lost, 0.9))
    constant = size * math.log(2 * math.pi * noise.sigma**2)
    if noise.likelihood == LINEAR:
        return _linear(galaxies, noise, field) - constant
    return _measured(galaxies, noise, field) - constant


@routine
def _linear(galaxies: Array, noise: Noise, field: Array) -> float:
    """e ~ N(γ, σ² / weight)."""
    total = 0.0
    for i in range(galaxies.shape[1]):
        d1, d2 = galaxies[2, i] - field[1, i], galaxies[3, i] - field[2, i]
        total += galaxies[4, i] * (d1 * d1 + d2 * d2)
    return -total / (2 * noise.sigma**2)


@routine
def _measured(galaxies: Array, noise: Noise, field: Array) -> float:
    """e is Student's t about the reduced shear g (1/ḡ where |g| > 1), of scale σ / √weight."""
    total, precision = 0.0, f32(1 / (noise.tails * noise.sigma**2))
    for i in range(galaxies.shape[1]):
        k, g1, g2 = f32(1) - field[0, i], field[1, i], field[2, i]
        shear2 = g1 * g1 + g2 * g2 + f32(1e-12)
        reduce = k / (k * k if k * k > shear2 else shear2)
        d1, d2 = galaxies[2, i] - reduce * g1, galaxies[3, i] - reduce * g2
        total += log(f32(1) + precision * galaxies[4, i] * (d1 * d1 + d2 * d2))
    return -(noise.tails / 2 + 1) * total


@routine
def _source(galaxies: Array, noise: Noise, field: Array) -> float:
    """Gaussian source shapes, lensed exactly, on three planes of differing strength."""
    falloff = f32(-0.5 / noise.sigma**2)
    peak = f32((1 - noise.outliers) / (2 * math.pi * noise.sigma**2))
    terms = falloff, peak, f32(noise.outliers / math.pi + 1e-30), f32(noise.leak / math.pi + 1e-30)
    # Dividing by a plane's strength β turns its 1 − βκ and βγ into 1/β − κ and γ.
    near = f32(1 / (1 + noise.spread * PLANE_OFFSETS[0]))
    far = f32(1 / (1 + noise.spread * PLANE_OFFSETS[2]))
    total = 0.0
    for i in range(galaxies.shape[1]):
        e1, e2, kappa, g1, g2 = galaxies[2, i], galaxies[3, i], field[0, i], field[1, i], field[2, i]
        galaxy = e1 * e1 + e2 * e2, f32(2) * (e1 * g1 + e2 * g2), g1 * g1 + g2 * g2
        density = (
            f32(PLANE_SHARES[0]) * _plane(near - kappa, galaxy, terms)
            + f32(PLANE_SHARES[1]) * _plane(f32(1) - kappa, galaxy, terms)
            + f32(PLANE_SHARES[2]) * _plane(far - kappa, galaxy, terms)
        )
        total += log(density) if galaxies[4, i] > f32(0) else f32(0)
    return total


@kernel
def _plane(k: float, galaxy: tuple[float, ...], terms: tuple[float, ...]) -> float:
    """With k = 1 − κ: |s|² = |ke − γ|² / |k − γ̄e|², and the Jacobian is (det / |k − γ̄e|²)²."""
    shape2, overlap, shear2 = galaxy
    falloff, peak, outlier, leak = terms
    det = k * k - shear2
    inverse = f32(1) / (k * (k - overlap) + shear2 * shape2)
    root = det * inverse
    source2 = f32(1) - root * (f32(1) - shape2)
    density = peak * root * root * exp(falloff * source2) + outlier
    return density if (det > f32(0)) & (k > f32(0)) else leak


@kernel
def _hole_area(lenses: Array, box: Box, spread: float) -> float:
    """The field's area inside critical curves, each taken as its own halo's circle."""
    left, bottom, width, height = box
    area = 0.0
    for lens in lenses:
        x, y = lens[fields.X] - left, lens[fields.Y] - bottom
        to_side, to_end = min(x, width - x), min(y, height - y)
        amplitude = lens[fields.STRENGTH] / lens[fields.RADIUS]
        for plane in range(3):
            beta = 1 + spread * PLANE_OFFSETS[plane]
            r = lens[fields.RADIUS] * critical_radius(int(lens[fields.PROFILE]), beta * amplitude)
            area += PLANE_SHARES[plane] * math.pi * r * r * _kept(to_side, r) * _kept(to_end, r)
    return area


@kernel
def _kept(to_edge: float, r: float) -> float:
    """The share of a disc that an edge does not cut off."""
    if to_edge >= r:
        return 1.0
    t = max(to_edge / (r + 1e-9), 0.0)
    return 1 - (math.acos(t) - t * math.sqrt(1 - t * t)) / math.pi
