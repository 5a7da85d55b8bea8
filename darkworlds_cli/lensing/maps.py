"""Matched filters: how strongly the shapes line up around each point."""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled import summing_entry
from darkworlds_cli.lensing.fastmath import f32
from darkworlds_cli.lensing.fields import pack
from darkworlds_cli.sky import Array, Sky

MAX_CELLS = 96


class Signal(NamedTuple):
    """Σ w·k·eₜ and Σ w·k², indexed [y, x], for the filter k = 1 / √(r² + core²)."""

    overlap: Array
    power: Array

    @property
    def significance(self) -> Array:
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


def filter_core(sky: Sky) -> float:
    """A core that suits a sky's depth: 110 px in the competition, 30″ in a Subaru field."""
    return sky.spacing * (0.6 if sky.origin is None else 2.0)


def filter_grid(sky: Sky) -> tuple[Array, Array]:
    """A grid fine enough for `filter_core`."""
    return sky.field.grid(0.9 * filter_core(sky), MAX_CELLS)


def noise_level(sky: Sky) -> float:
    """Per component, for a galaxy of weight 1."""
    return float(np.sqrt(np.vdot(sky.e, sky.weight * sky.e).real / (2 * len(sky))) + 1e-12)


def significance_map(sky: Sky) -> Array:
    """Signal to noise on `filter_grid`, and 0 outside the field."""
    xs, ys = filter_grid(sky)
    significance = signal_map(sky, xs, ys, filter_core(sky)).significance / noise_level(sky)
    return significance * sky.field.covers(xs, ys)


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
                dx, dy = (galaxies[0, i] - x) * shrink, (galaxies[1, i] - y) * shrink
                r2 = dx * dx + dy * dy + f32(1e-30)
                k_over_r2 = f32(1) / (r2 * np.sqrt(r2 + f32(1)))
                k = k_over_r2 * r2
                aligned = galaxies[2, i] * (dy * dy - dx * dx) - galaxies[3, i] * f32(2) * dx * dy
                along += galaxies[4, i] * aligned * k_over_r2
                norm += galaxies[4, i] * k * k
            overlap[row, column] += along / core
            power[row, column] += norm / core**2
