"""The published entries' likelihood: each component of e is N(γ, sigma² / weight)."""

import math

import numpy as np

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import dot
from darkworlds_cli.lensing.lens_field import (
    E1,
    E2,
    GAMMA1,
    GAMMA2,
    SPARE,
    WEIGHT,
    Profiles,
)
from darkworlds_cli.lensing.likelihoods import Likelihood, NoiseValues, ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import likelihood
from darkworlds_cli.sky import Array, Box


@likelihood
def _linear(
    galaxies: Rows,
    size: int,
    box: Box,
    noise: NoiseValues,
    profiles: Profiles,
    lenses: Array,
    field: Rows,
) -> float:
    constant = size * math.log(2 * math.pi * noise.sigma**2)
    for i in range(galaxies.shape[1]):
        d1, d2 = galaxies[E1, i] - field[GAMMA1, i], galaxies[E2, i] - field[GAMMA2, i]
        field[SPARE, i] = d1 * d1 + d2 * d2
    return -dot(galaxies[WEIGHT], field[SPARE]) / (2 * noise.sigma**2) - constant


def _simulate(kappa: Array, gamma: Array, noise: ShapeNoise, rng: np.random.Generator) -> Array:
    size = len(gamma)
    return gamma + noise.sigma * (rng.standard_normal(size) + 1j * rng.standard_normal(size))


LIKELIHOOD = Likelihood(_linear, _simulate)
