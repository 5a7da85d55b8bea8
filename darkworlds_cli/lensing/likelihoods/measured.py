"""The likelihood of real shapes: Gaussian, with shape noise, cosmic shear and a constant offset.

It is evaluated on `Cells`, whose weights are inverse variances. A cell of efficiency β has the mean
shape g = βγ / (1 − βκ), or 1/ḡ where |g| > 1, averaged over β (1 ± spread).

Cosmic shear and the offset are Gaussian too, and the same across a patch of cells, so they are
integrated out exactly. Let r be the residuals, and p = Σ wβr / √W for each patch of weight
W = Σ wβ². Noise alone would give p the covariance 1, and they add √W·S·√W to that. If the whole
has the Cholesky factor L, then χ² = Σ w|r|² − |p|² + |L⁻¹p|². The cosmic shear that varies
within a patch is added to each cell's own noise.
"""

import dataclasses
import math

import numpy as np
from scipy import linalg

from darkworlds_cli.compiled.fastmath import LANES, f32, folded_sum
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cells import Cells
from darkworlds_cli.lensing.lens_field import (
    E1,
    E2,
    EFFICIENCY,
    GAMMA1,
    GAMMA2,
    KAPPA,
    SPARE,
    WEIGHT,
    aligned_zeros,
)
from darkworlds_cli.lensing.likelihoods import Fitted, Likelihood, NoiseValues, ShapeNoise
from darkworlds_cli.sky import Array, Box, Sky

_OFFSET = 0.2  # the deviation of its prior, which is far wider than any offset

_PULL1, _PULL2 = KAPPA, GAMMA1  # the rows of the field that come to hold wβr


@kernel
def _measured(
    galaxies: Array, size: int, box: Box, noise: NoiseValues, lenses: Array, field: Array
) -> float:
    width, near, far = galaxies.shape[1], f32(1 - noise.spread), f32(1 + noise.spread)
    for i in range(width):
        kappa, gamma1, gamma2 = field[KAPPA, i], field[GAMMA1, i], field[GAMMA2, i]
        shear2, efficiency = gamma1 * gamma1 + gamma2 * gamma2, galaxies[EFFICIENCY, i]
        gain = _gain(near * efficiency, kappa, shear2) + _gain(far * efficiency, kappa, shear2)
        r1 = galaxies[E1, i] - f32(0.5) * gain * gamma1
        r2 = galaxies[E2, i] - f32(0.5) * gain * gamma2
        weight = galaxies[WEIGHT, i]
        field[SPARE, i] = weight * (r1 * r1 + r2 * r2)
        field[_PULL1, i], field[_PULL2, i] = weight * efficiency * r1, weight * efficiency * r2
    chi2 = folded_sum(field[SPARE])

    # The rest of the field's memory holds the patches' sums, and then L⁻¹p takes the pulls' place.
    scratch, modes = field.reshape(-1), noise.whitening.shape[1]
    sums, whitened, cell = scratch[2 * width :], scratch[:modes], 0
    for patch in range(len(noise.patch_ends)):
        pull1 = pull2 = f32(0)
        while cell < noise.patch_ends[patch]:
            pull1, pull2, cell = pull1 + field[_PULL1, cell], pull2 + field[_PULL2, cell], cell + 1
        sums[2 * patch], sums[2 * patch + 1] = pull1, pull2
        chi2 -= (pull1 * pull1 + pull2 * pull2) * noise.patch_variances[patch]
    for i in range(modes):
        whitened[i] = 0
    for row in range(0, len(noise.whitening), 2):
        start = row // LANES * LANES  # the matrix is triangular
        first, second = noise.whitening[row, start:], noise.whitening[row + 1, start:]
        pull1, pull2, out = sums[row], sums[row + 1], whitened[start:]
        for i in range(len(out)):
            out[i] += pull1 * first[i] + pull2 * second[i]
    for i in range(modes):
        whitened[i] *= whitened[i]
    return noise.constant - (chi2 + folded_sum(whitened)) / 2


@kernel
def _gain(efficiency: float, kappa: float, shear2: float) -> float:
    """The mean shape over γ."""
    k, stretch2 = f32(1) - efficiency * kappa, efficiency * efficiency * shear2 + f32(1e-12)
    return efficiency * k / (k * k if k * k > stretch2 else stretch2)


def _fit(sky: Sky, noise: ShapeNoise, most_halos: int) -> Fitted:
    """The unit is shape noise times spacing: about the strength of the weakest halo that shows."""
    sky = sky.with_weights(sky.weight / sky.noise_level**2)
    merged = Cells.of(sky, most_halos)
    cells = _with_unshared_shear(merged)
    patches, count = cells.patches, 2 * len(cells.patches)
    places = patches.x + 1j * patches.y
    shear = cosmic_shear.covariance(sky.depth.cosmic_shear, places, patches.blur)
    shear += _OFFSET**2 * np.eye(2)[:, None]
    roots = np.repeat(np.sqrt(patches.shear_weight), 2)
    factor = np.linalg.cholesky(np.eye(count) + roots[:, None] * shear.reshape(count, -1) * roots)
    whitening = aligned_zeros(count, math.ceil(count / LANES) * LANES)
    whitening[:, :count] = linalg.solve_triangular(factor, np.diag(1 / roots), lower=True).T

    # The galaxies' scatter inside the cells is the same whatever the halos.
    scatter = sky.weight @ np.abs(sky.e) ** 2 - merged.weight @ np.abs(merged.e) ** 2
    constant = np.log(sky.weight / math.tau).sum() - scatter / 2 - np.log(factor.diagonal()).sum()
    constant += np.log(cells.weight / merged.weight).sum()
    values = NoiseValues.of(noise)._replace(
        spread=sky.depth.spread,
        patch_ends=cells.patch_ends,
        patch_variances=1 / patches.shear_weight,
        whitening=whitening,
        constant=float(constant),
    )
    return Fitted(cells, values, sky.spacing / math.sqrt(sky.weight.mean()), cells.residual_map)


def _with_unshared_shear(cells: Cells) -> Cells:
    """In a deep field it rivals a wide cell's shape noise, and would pass for small halos."""
    patches, power = cells.patches, cells.depth.cosmic_shear
    patch = np.repeat(np.arange(len(patches)), np.diff(cells.patch_ends, prepend=0))
    own, shared = (cosmic_shear.variance(power, each.blur) for each in (cells, patches))
    weight = cells.weight / (1 + cells.shear_weight * np.maximum(own - shared[patch], 0))
    totals = np.bincount(patch, weight * cells.depth.efficiency**2)
    patches = patches.with_weights(totals / patches.depth.efficiency**2)
    return dataclasses.replace(cells, weight=weight, patches=patches)


LIKELIHOOD = Likelihood(_measured, fit=_fit)
