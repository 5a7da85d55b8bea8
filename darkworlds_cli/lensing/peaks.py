"""Find a grid's highest peak, subtract the NFW halo that explains it, and look again."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from darkworlds_cli.lenses import NFW, Lenses
from darkworlds_cli.lensing.matched_filter import MatchedFilter
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array

_RADII = (2.5, 8.0, 25.0)  # of the filters, in pixels
_APART = 3.0  # pixels: what is left nearer than this to a peak is the same halo


class Peak(NamedTuple):
    position: complex
    strength: float
    radius: float
    snr: float


def as_lenses(peaks: Sequence[Peak]) -> Lenses:
    lenses = Lenses.zeros(len(peaks))
    lenses.x[:], lenses.y[:] = [p.position.real for p in peaks], [p.position.imag for p in peaks]
    lenses.strength[:], lenses.radius[:] = [p.strength for p in peaks], [p.radius for p in peaks]
    lenses.profile[:] = NFW
    return lenses


def filter_bank(grid: ShearGrid) -> list[MatchedFilter]:
    """The narrowest first, and none too wide for the field."""
    radii = [radius for radius in _RADII if radius == _RADII[0] or radius < max(grid.shape) / 4]
    return [MatchedFilter(grid, radius * grid.pixel) for radius in radii]


def find_peaks(grid: ShearGrid, filters: Sequence[MatchedFilter]) -> Iterator[Peak]:
    """The highest first, for as long as the caller asks and any is positive."""
    (xs, ys), is_free = grid.axes, grid.covered
    while True:
        maps = np.array([each.snr(grid).real * is_free for each in filters])
        which, row, column = map(int, np.unravel_index(maps.argmax(), maps.shape))
        best, snr = filters[which], float(maps[which, row, column])
        if snr <= 0:
            return
        shift = complex(_vertex(maps[which, row], column), _vertex(maps[which, :, column], row))
        position = complex(xs[column], ys[row]) + grid.pixel * shift
        peak = Peak(position, snr / float(best.sensitivity[row, column]), best.radius, snr)
        # The filter is linear, and a strong lens is not, so correct the strength by what it leaves.
        left = float(best.snr(grid.without(as_lenses([peak]))).real[row, column])
        peak = peak._replace(strength=peak.strength * snr / max(snr - left, snr / 2))
        yield peak
        grid = grid.without(as_lenses([peak]))
        is_free = is_free & (np.abs(xs + 1j * ys[:, None] - position) > _APART * grid.pixel)


def _vertex(values: Array, index: int) -> float:
    """How far from its highest value a parabola through that and its neighbours peaks."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, here, after = values[index - 1 : index + 2].tolist()
    return (after - before) / (2 * (2 * here - before - after) + 1e-12)
