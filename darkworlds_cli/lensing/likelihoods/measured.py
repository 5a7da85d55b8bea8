"""The likelihood of real, measured shapes, whose noise is fitted to each catalogue.

e follows a two-dimensional Student's t about the reduced shear g = γ / (1 − κ), or about 1/ḡ where
|g| > 1. It has the scale sigma / √weight and `tails` degrees of freedom.
"""

import math

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.compiled import kernel
from darkworlds_cli.lensing.fastmath import f32, folded_sum, log
from darkworlds_cli.lensing.galaxies import E1, E2, WEIGHT
from darkworlds_cli.lensing.lens_field import GAMMA1, GAMMA2, KAPPA, SPARE
from darkworlds_cli.lensing.likelihoods import Likelihood, NoiseValues, ShapeNoise
from darkworlds_cli.sky import Array, Box, Sky


@kernel
def _measured(
    galaxies: Array, size: int, box: Box, noise: NoiseValues, lenses: Array, field: Array
) -> float:
    constant = size * math.log(2 * math.pi * noise.sigma**2)
    precision = f32(1 / (noise.tails * noise.sigma**2))
    for i in range(galaxies.shape[1]):
        k, gamma1, gamma2 = f32(1) - field[KAPPA, i], field[GAMMA1, i], field[GAMMA2, i]
        shear2 = gamma1 * gamma1 + gamma2 * gamma2 + f32(1e-12)
        to_mean = k / (k * k if k * k > shear2 else shear2)
        d1, d2 = galaxies[E1, i] - to_mean * gamma1, galaxies[E2, i] - to_mean * gamma2
        field[SPARE, i] = f32(1) + precision * galaxies[WEIGHT, i] * (d1 * d1 + d2 * d2)
    for i in range(galaxies.shape[1]):
        field[SPARE, i] = log(field[SPARE, i])
    return -(noise.tails / 2 + 1) * folded_sum(field[SPARE]) - constant


def _fit(sky: Sky, noise: ShapeNoise) -> tuple[ShapeNoise, float]:
    """The unit is shape noise times spacing: about the strength of the weakest halo that shows."""
    sigma, tails = fit_student(sky, noise.tails)
    unit = sky.spacing * sky.noise_level / np.sqrt(sky.weight.mean())
    return replace(noise, sigma=sigma, tails=tails), unit


def fit_student(sky: Sky, most_tails: float) -> tuple[float, float]:
    """The scale and degrees of freedom of the Student's t that best fits e·√weight.

    Lensing adds next to nothing to the shapes' scatter, so the fit needs no halos.
    """
    from scipy.stats import multivariate_t

    scaled = np.sqrt(sky.weight)[:, None] * np.column_stack([sky.e.real, sky.e.imag])
    squares, fits = sky.weight * np.abs(sky.e) ** 2, []
    for tails in np.geomspace(2.5, most_tails, 8):
        variance = np.median(squares) + 1e-12
        for _ in range(12):  # expectation-maximisation
            variance = np.mean(squares * (tails + 2) / (tails + squares / variance)) / 2 + 1e-12
        misfit = -multivariate_t.logpdf(scaled, [0, 0], variance, tails).mean()
        fits.append((misfit, float(np.sqrt(variance)), float(tails)))
    return min(fits)[1:]


LIKELIHOOD = Likelihood(_measured, fit=_fit)
