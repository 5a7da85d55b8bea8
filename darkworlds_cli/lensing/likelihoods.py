"""The log likelihood of galaxies' shapes, given the field that halos cast on them.

Long loops are split into passes that write over the field: a short loop keeps the processor's
pipeline full, where a long one leaves it waiting.
"""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled import kernel, routine
from darkworlds_cli.lensing.fastmath import exp, f32, log
from darkworlds_cli.lensing.fields import LANES
from darkworlds_cli.lensing.lenses import PROFILE, RADIUS, STRENGTH, X, Y
from darkworlds_cli.lensing.population import Shapes
from darkworlds_cli.lensing.profiles import critical_radius
from darkworlds_cli.sky import Array

LIKELIHOODS = ("source", "linear", "measured")
SOURCE, LINEAR, MEASURED = range(len(LIKELIHOODS))

Box = tuple[float, float, float, float]


class Noise(NamedTuple):
    """`Shapes`, as compiled code takes it."""

    likelihood: int
    sigma: float
    spread: float
    outliers: float
    hole_edge: float
    hole_blur: float
    leak: float
    tails: float

    @classmethod
    def of(cls, shapes: Shapes) -> "Noise":
        values = (float(getattr(shapes, name)) for name in cls._fields[1:])
        return cls(LIKELIHOODS.index(shapes.likelihood), *values)


@routine
def log_likelihood(
    galaxies: Array, size: int, box: Box, noise: Noise, lenses: Array, field: Array
) -> float:
    """For `size` galaxies, padding aside. `field` is the lenses' summed field, and is used up."""
    if noise.likelihood == SOURCE:
        _source(galaxies, noise, field)
        lost = (1 - noise.leak) * _hole_area(lenses, box, noise) / (box[2] * box[3])
        return _sum(field[0]) - size * math.log1p(-min(lost, 0.9))
    constant = size * math.log(2 * math.pi * noise.sigma**2)
    if noise.likelihood == LINEAR:
        _linear(galaxies, field)
        return -_sum(field[0]) / (2 * noise.sigma**2) - constant
    _measured(galaxies, noise, field)
    return -(noise.tails / 2 + 1) * _sum(field[0]) - constant


@routine
def _sum(terms: Array) -> float:
    """Fold the terms in half until one vector is left: quick, precise, and in a fixed order."""
    size = len(terms)
    while size > LANES:
        half = size // (2 * LANES) * LANES
        size -= half
        low, high = terms[:half], terms[size : size + half]
        for i in range(half):
            low[i] += high[i]
    total = 0.0
    for i in range(size):
        total += terms[i]
    return total


@routine
def _linear(galaxies: Array, field: Array) -> None:
    """e ~ N(γ, σ² / weight)."""
    for i in range(galaxies.shape[1]):
        d1, d2 = galaxies[2, i] - field[1, i], galaxies[3, i] - field[2, i]
        field[0, i] = galaxies[4, i] * (d1 * d1 + d2 * d2)


@routine
def _measured(galaxies: Array, noise: Noise, field: Array) -> None:
    """e is Student's t about the reduced shear g (1/ḡ where |g| > 1), of scale σ / √weight."""
    precision = f32(1 / (noise.tails * noise.sigma**2))
    for i in range(galaxies.shape[1]):
        k, g1, g2 = f32(1) - field[0, i], field[1, i], field[2, i]
        shear2 = g1 * g1 + g2 * g2 + f32(1e-12)
        reduce = k / (k * k if k * k > shear2 else shear2)
        d1, d2 = galaxies[2, i] - reduce * g1, galaxies[3, i] - reduce * g2
        field[0, i] = f32(1) + precision * galaxies[4, i] * (d1 * d1 + d2 * d2)
    for i in range(galaxies.shape[1]):
        field[0, i] = log(field[0, i])


@routine
def _source(galaxies: Array, noise: Noise, field: Array) -> None:
    """Gaussian source shapes, lensed exactly. docs/model.md derives each line."""
    sigma2, spread = f32(noise.sigma**2), f32(noise.spread)
    edge, sharpness = f32(noise.hole_edge), f32(1 / noise.hole_blur)
    for i in range(galaxies.shape[1]):
        g1, g2 = field[1, i], field[2, i]
        field[1, i] = np.sqrt(g1 * g1 + g2 * g2)
        field[2, i] = galaxies[2, i] * g1 + galaxies[3, i] * g2
    for i in range(galaxies.shape[1]):
        depth = field[0, i] + field[1, i]
        field[0, i] = depth
        field[3, i] = np.sqrt((f32(1) - depth) ** 2 + (spread * depth) ** 2 + f32(1e-12))
    for i in range(galaxies.shape[1]):
        depth, shear, overlap, soft = field[0, i], field[1, i], field[2, i], field[3, i]
        shape2 = galaxies[2, i] * galaxies[2, i] + galaxies[3, i] * galaxies[3, i]
        gap = f32(0.5) * (f32(1) - depth + soft)
        k, shear2 = gap + shear, shear * shear
        det, firmness = gap * (k + shear), soft * (k + shear)
        width = np.sqrt(sigma2 * firmness * firmness + spread * spread * shear2)
        inverse = f32(1) / (width * (k * (k - f32(2) * overlap) + shear2 * shape2) + f32(1e-20))
        root = det * width * inverse
        excused = spread * ((k * k + shear2) * overlap - k * shear2 * (f32(1) + shape2)) * inverse
        field[1, i] = f32(1) - root * (f32(1) - shape2) - excused * excused
        field[2, i] = root * root * firmness / width
    falloff, peak = f32(-0.5 / noise.sigma**2), f32((1 - noise.outliers) / math.tau / noise.sigma)
    for i in range(galaxies.shape[1]):
        field[1, i] = peak * field[2, i] * exp(falloff * _clip(field[1, i], f32(0), f32(1)))
    outlier, leak = f32(noise.outliers / math.pi + 1e-30), f32(noise.leak / math.pi + 1e-30)
    for i in range(galaxies.shape[1]):
        t = _clip((edge - field[0, i]) * sharpness, f32(-1), f32(1))
        seen = f32(0.5) + t * (f32(0.75) - f32(0.25) * t * t)
        field[1, i] = seen * (field[1, i] + outlier) + (f32(1) - seen) * leak
    for i in range(galaxies.shape[1]):
        field[0, i] = galaxies[4, i] * log(field[1, i])


@kernel
def _clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@kernel
def _hole_area(lenses: Array, box: Box, noise: Noise) -> float:
    """The field's area that holes hide, taking each as its own halo's circle."""
    left, bottom, width, height = box
    area = 0.0
    for lens in lenses:
        x, y = lens[X] - left, lens[Y] - bottom
        to_side, to_end = min(x, width - x), min(y, height - y)
        amplitude = lens[STRENGTH] / lens[RADIUS]
        for offset in (-(5**-0.5), 5**-0.5):  # two-point quadrature over the blurred edge
            depth = noise.hole_edge + offset * noise.hole_blur
            r = lens[RADIUS] * critical_radius(int(lens[PROFILE]), amplitude / depth)
            area += math.pi / 2 * r * r * _kept(to_side, r) * _kept(to_end, r)
    return area


@kernel
def _kept(to_edge: float, r: float) -> float:
    """The share of a disc that an edge does not cut off."""
    if to_edge >= r:
        return 1.0
    t = max(to_edge / (r + 1e-9), 0.0)
    return 1 - (math.acos(t) - t * math.sqrt(1 - t * t)) / math.pi
