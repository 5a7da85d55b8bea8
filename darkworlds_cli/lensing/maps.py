"""How strongly the shapes line up around each point, and how sure a peak of that is."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled.arrays import Matrix, Rows, Vector
from darkworlds_cli.compiled.fastmath import f32
from darkworlds_cli.compiled.wrappers import summing_entry
from darkworlds_cli.lensing.lens_field import E1, E2, GALAXY_X, GALAXY_Y, WEIGHT, pack
from darkworlds_cli.sky import Array, Sky

MAX_CELLS = 96


class Signal(NamedTuple):
    """Σ w·k·eₜ and Σ w·k², indexed [y, x], for the filter k = 1 / √(r² + core²).

    The sums are over galaxies, of weight w, at a distance r, with tangential ellipticity eₜ.
    """

    overlap: Array
    power: Array

    @property
    def snr(self) -> Array:
        """Signal to noise, if the weights are inverse variances."""
        return self.overlap / np.sqrt(self.power)


def signal_map(sky: Sky, xs: Array, ys: Array, core: float) -> Signal:
    """The filter on a grid. As the core grows, overlap·core tends to the plain sum of eₜ."""
    signal = Signal(np.zeros((len(ys), len(xs))), np.zeros((len(ys), len(xs))))
    galaxies = pack(sky)
    # Blocks that fit the processor's cache keep the time in proportion to the galaxies.
    for start in range(0, len(sky), 1024):
        block = np.ascontiguousarray(galaxies[:, start : start + 1024])
        _accumulate(block, xs, ys, float(core), *signal)
    return signal


def snr_map(sky: Sky, core: float | None = None) -> Array:
    """Signal to noise on a grid that is fine enough for the core, and 0 outside the footprint."""
    core = core or sky.filter_core
    xs, ys = sky.footprint.grid(0.9 * core, MAX_CELLS)
    snr = signal_map(sky, xs, ys, core).snr / sky.noise_level
    return snr * sky.footprint.covers(xs, ys)


@summing_entry
def _accumulate(
    galaxies: Rows, xs: Vector, ys: Vector, core: float, overlap: Matrix, power: Matrix
) -> None:
    shrink = f32(1 / core)
    for row in range(len(ys)):
        for column in range(len(xs)):
            x, y = f32(xs[column]), f32(ys[row])
            along, norm = f32(0), f32(0)
            for i in range(galaxies.shape[1]):
                dx, dy = (galaxies[GALAXY_X, i] - x) * shrink, (galaxies[GALAXY_Y, i] - y) * shrink
                r2 = dx * dx + dy * dy + f32(1e-30)
                k_over_r2 = f32(1) / (r2 * np.sqrt(r2 + f32(1)))
                k = k_over_r2 * r2
                aligned = galaxies[E1, i] * (dy * dy - dx * dx) - galaxies[E2, i] * f32(2) * dx * dy
                along += galaxies[WEIGHT, i] * aligned * k_over_r2
                norm += galaxies[WEIGHT, i] * k * k
            overlap[row, column] += along / core
            power[row, column] += norm / core**2


@dataclass(frozen=True)
class LookElsewhere:
    """Allows for the whole footprint having been searched, as Vitells & Gross (2011) do.

    The probability that noise peaks above ν anywhere is the expected Euler characteristic of the
    map above ν, which needs only the footprint's area and the roughness of a map of pure noise.
    """

    patches: float  # the area, times the mean squared slope of the map along one axis

    @classmethod
    def of(cls, sky: Sky) -> "LookElsewhere":
        """For the filter of `snr_map`, at the sky's own core."""
        turns = np.exp(2j * np.pi * np.random.default_rng(0).random(len(sky)))
        noise, core = sky.with_shapes(sky.e * turns), sky.filter_core
        (xs, ys), step = sky.footprint.grid(core, 24), 0.66 * core
        here, beside = (signal_map(noise, xs + dx, ys, core).snr for dx in (0, step))
        slopes = (beside - here)[sky.footprint.covers(xs, ys)] / (step * noise.noise_level)
        return cls(sky.footprint.area * float(np.mean(slopes**2)))

    def significance(self, snr: float) -> float:
        """In Gaussian standard deviations, one-sided, and never below 0."""
        if not 2 < snr < 35:  # past 35 the p-value underflows, and the correction is under 1%
            return snr if snr > 2 else 0.0
        peaks = self.patches * snr / math.tau**1.5 + math.sqrt(self.patches) / math.pi
        p_value = -math.expm1(-peaks * math.exp(-(snr**2) / 2) - math.erfc(snr / 2**0.5) / 2)
        return abs(NormalDist().inv_cdf(min(p_value, 0.5)))
