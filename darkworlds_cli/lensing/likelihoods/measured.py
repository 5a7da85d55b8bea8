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
import itertools
import math
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import LANES, dot, f32
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.lens_field import (
    E1,
    E2,
    EFFICIENCY,
    GAMMA1,
    GAMMA2,
    KAPPA,
    SPARE,
    WEIGHT,
    Profiles,
    aligned_zeros,
)
from darkworlds_cli.lensing.likelihoods import Fitted, Likelihood, NoiseValues, ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import likelihood
from darkworlds_cli.lensing.matched_filter import MatchedFilter, filter_bank, find_peaks
from darkworlds_cli.lensing.shear_grid import ShearGrid, merged
from darkworlds_cli.sky import Array, Box, Footprint, Sky

_SECTORS = 16
_CELL_STEP, _PATCH_STEP = 0.35, 0.7  # a ring's width, over its radius
_CELLS_ACROSS, _PATCHES_ACROSS = 12, 6  # the field, where there is no peak nearby
_LEAST_CORE, _PATCH_CORE = 2.5, 6.0  # galaxy spacings: inside this radius, cells shrink no more
_PROMISING = 3.0  # the signal to noise of a peak that gets cells of its own

_FEWEST_SEARCHED = 20  # galaxies about a listed centre

_OFFSET = 0.2  # the deviation of its prior, which is far wider than any offset

_PULL1, _PULL2 = KAPPA, GAMMA1  # the rows of the field that come to hold wβr


@dataclass(frozen=True)
class Cells(Sky):
    """A catalogue merged into a few hundred cells, which grow with the distance from any halo.

    Shear changes little across a cell that is far from the halos, so little is lost, and a
    likelihood costs about the same however many galaxies there are. Each "galaxy" is a cell.
    Neighbouring cells form patches, which share one cosmic shear.
    """

    patches: Sky = field(kw_only=True)
    patch_ends: Array = field(kw_only=True)  # the cells are in order of patch
    galaxies: Sky = field(kw_only=True)
    guide: tuple[ShearGrid, MatchedFilter] | None = field(kw_only=True)  # to where halos may be

    @classmethod
    def of(cls, sky: Sky, most_halos: int) -> "Cells":
        """About the places where halos are known to be, and about each peak that may be one."""
        spacing, footprint, searched = sky.spacing, sky.footprint, None
        foci, cores, side = list[complex](), list[float](), math.inf
        if sky.centres:
            foci = [centre.position for centre in sky.centres]
            cores = [max(_LEAST_CORE * spacing, 2 * centre.error) for centre in sky.centres]
            footprint = _about_centres(sky)
            if sky.centres[0].wrong_share:
                near = sky.select(footprint.contains(sky.x, sky.y) & (sky.shear_weight > 0))
                searched = dataclasses.replace(near, footprint=footprint)
        elif sky.neighbourhood:
            foci, footprint = list(sky.neighbourhood.positions), sky.neighbourhood.footprint
            cores = [_LEAST_CORE * spacing] * len(foci)
        else:
            searched, side = sky, math.sqrt(footprint.width * footprint.height)

        guide = None
        if searched and (not sky.centres or len(searched) > _FEWEST_SEARCHED):
            filters = filter_bank(grid := ShearGrid.of(searched))
            found = itertools.islice(find_peaks(grid, filters), most_halos + (not sky.centres))
            for peak in itertools.takewhile(lambda peak: peak.snr > _PROMISING, found):
                if all(abs(peak.position - each.position) > cores[0] for each in sky.centres):
                    foci.append(peak.position)
                    # The weaker a peak, the further its halo may lie from it.
                    cores.append(max(_LEAST_CORE * spacing, 10 * peak.radius / peak.snr**2))
            guide = grid, filters[len(filters) // 2]

        cells, _ = merged(sky, _labels(sky, foci, cores, _CELL_STEP, side / _CELLS_ACROSS))
        cores = [max(core, _PATCH_CORE * spacing) for core in cores]
        patch_of = _labels(cells, foci, cores, _PATCH_STEP, side / _PATCHES_ACROSS)
        patches, labels = merged(cells, patch_of)
        cells = cells.select(np.argsort(patch_of, kind="stable"))
        values = {each.name: getattr(cells, each.name) for each in dataclasses.fields(Sky)}
        values |= {"footprint": footprint, "centres": sky.centres}
        values |= {"neighbourhood": sky.neighbourhood}
        ends = np.bincount(patch_of)[labels].cumsum()
        return cls(**values, patches=patches, patch_ends=ends, galaxies=sky, guide=guide)

    @property
    def spacing(self) -> float:
        return self.galaxies.spacing

    def residual_map(self, lenses: Lenses) -> Array:
        """The signal to noise that these lenses leave, over the footprint."""
        if self.neighbourhood:  # a peak at each of its positions that has no lens yet
            positions, reach = self.neighbourhood
            is_free = [not (abs(lenses.positions - place) < reach / 2).any() for place in positions]
            distances = self.neighbourhood.distances(*self.footprint.centres(16, 16))[is_free]
            return 6 * np.exp(-((3 * distances / reach) ** 2) / 2).max(0, initial=0)
        if self.guide is None:
            return np.zeros((8, 8))
        grid, matched = self.guide
        return matched.snr(grid.without(lenses)).real.astype(float)


def _about_centres(sky: Sky) -> Footprint:
    """A halo whose centre is wrong is still in the field. Beyond it, any mass could hide."""
    positions = [centre.position for centre in sky.centres]
    box = Footprint.about(positions, max(centre.reach for centre in sky.centres))
    xs, ys = box.centres(32, 32)
    cell, covered = max(box.width, box.height) / 32, sky.footprint.covers(xs, ys)
    for position, error, *_ in sky.centres:
        covered |= np.abs(xs + 1j * ys[:, None] - position) < 5 * error + cell
    return dataclasses.replace(box, covered=covered)


def _labels(sky: Sky, foci: list[complex], cores: list[float], step: float, most: float) -> Array:
    """Sectors of rings about the nearest focus, or squares where those would be wider than `most`.

    The rings' radii are core·sinh(n·step): evenly spaced inside the core, and growing outside.
    """
    left, bottom, width, _ = sky.footprint.box
    labels = ((sky.y - bottom) / most).astype(int) * (int(width / most) + 1)
    labels += ((sky.x - left) / most).astype(int)
    least = np.full(len(sky), (most / step) ** 2)
    for focus, core in zip(foci, cores, strict=True):
        dx, dy = sky.x - focus.real, sky.y - focus.imag
        squares = dx * dx + dy * dy
        near = np.flatnonzero(squares + core**2 < least)
        least[near] = squares[near] + core**2
        rings = (np.arcsinh(np.sqrt(squares[near]) / core) / step).astype(int)
        sectors = np.rint(_SECTORS * np.tanh((np.arange(rings.max(initial=0) + 1) + 0.5) * step))
        turns = np.arctan2(dy[near], dx[near]) / math.tau % 1
        sector = np.minimum(turns * sectors[rings], _SECTORS - 1).astype(int)
        labels[near] = labels.max() + 1 + rings * _SECTORS + sector
    return labels


@likelihood
def _measured(
    galaxies: Rows,
    size: int,
    box: Box,
    noise: NoiseValues,
    profiles: Profiles,
    lenses: Array,
    field: Rows,
) -> float:
    width, near, far = galaxies.shape[1], f32(1 - noise.spread), f32(1 + noise.spread)
    for i in range(width):
        kappa, gamma1, gamma2 = field[KAPPA, i], field[GAMMA1, i], field[GAMMA2, i]
        shear2, efficiency = gamma1 * gamma1 + gamma2 * gamma2, galaxies[EFFICIENCY, i]
        gain = _gain(near * efficiency, kappa, shear2) + _gain(far * efficiency, kappa, shear2)
        r1 = galaxies[E1, i] - f32(0.5) * gain * gamma1
        r2 = galaxies[E2, i] - f32(0.5) * gain * gamma2
        weight = galaxies[WEIGHT, i]
        field[SPARE, i] = r1 * r1 + r2 * r2
        field[_PULL1, i], field[_PULL2, i] = weight * efficiency * r1, weight * efficiency * r2
    chi2 = dot(galaxies[WEIGHT], field[SPARE])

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
    return noise.constant - (chi2 + dot(whitened, whitened)) / 2


@kernel
def _gain(efficiency: float, kappa: float, shear2: float) -> float:
    """The mean shape over γ."""
    k, stretch2 = f32(1) - efficiency * kappa, efficiency * efficiency * shear2 + f32(1e-12)
    return efficiency * k / (k * k if k * k > stretch2 else stretch2)


def _fit(sky: Sky, noise: ShapeNoise, most_halos: int) -> Fitted:
    """The unit is shape noise times spacing: about the strength of the weakest halo that shows."""
    sky = sky.with_weights(sky.weight / sky.noise_level**2)
    bare = Cells.of(sky, most_halos)
    cells = _with_unshared_shear(bare)
    patches, count = cells.patches, 2 * len(cells.patches)
    places = patches.x + 1j * patches.y
    shear = cosmic_shear.covariance(sky.depth.cosmic_shear, places, patches.blur)
    shear += _OFFSET**2 * np.eye(2)[:, None]
    roots = np.repeat(np.sqrt(patches.shear_weight), 2)
    factor = np.linalg.cholesky(np.eye(count) + roots[:, None] * shear.reshape(count, -1) * roots)
    whitening = aligned_zeros(count, math.ceil(count / LANES) * LANES)
    whitening[:, :count] = linalg.solve_triangular(factor, np.diag(1 / roots), lower=True).T

    # The galaxies' scatter inside the cells is the same whatever the halos.
    scatter = sky.weight @ np.abs(sky.e) ** 2 - bare.weight @ np.abs(bare.e) ** 2
    constant = np.log(sky.weight / math.tau).sum() - scatter / 2 - np.log(factor.diagonal()).sum()
    constant += np.log(cells.weight / bare.weight).sum()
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
