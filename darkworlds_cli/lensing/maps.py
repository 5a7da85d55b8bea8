"""Matched filters: how strongly the shapes line up around each point."""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled.fastmath import f32
from darkworlds_cli.compiled.wrappers import summing_entry
from darkworlds_cli.lensing.galaxies import E1, E2, GALAXY_X, GALAXY_Y, WEIGHT, pack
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


def filter_grid(sky: Sky, core: float | None = None) -> tuple[Array, Array]:
    """A grid fine enough for a filter of this core, or else of the sky's own."""
    return sky.footprint.grid(0.9 * (core or sky.filter_core), MAX_CELLS)


def snr_map(sky: Sky, core: float | None = None) -> Array:
    """Signal to noise on `filter_grid`, and 0 outside the footprint."""
    xs, ys = filter_grid(sky, core)
    snr = signal_map(sky, xs, ys, core or sky.filter_core).snr / sky.noise_level
    return snr * sky.footprint.covers(xs, ys)


@summing_entry
def _accumulate(
    galaxies: Array, xs: Array, ys: Array, core: float, overlap: Array, power: Array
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
