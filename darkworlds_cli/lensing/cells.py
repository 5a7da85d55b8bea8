"""A catalogue merged into a few hundred cells, which grow with the distance from any halo.

Shear changes little across a cell that is far from the halos, so little is lost, and a likelihood
costs about the same however many galaxies there are.
"""

import dataclasses
import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.matched_filter import MatchedFilter, filter_bank, find_peaks
from darkworlds_cli.lensing.shear_grid import ShearGrid, merged
from darkworlds_cli.sky import Array, Footprint, Sky

_SECTORS = 16
_CELL_STEP, _PATCH_STEP = 0.35, 0.7  # a ring's width, over its radius
_CELLS_ACROSS, _PATCHES_ACROSS = 12, 6  # the field, where there is no peak nearby
_LEAST_CORE, _PATCH_CORE = 2.5, 6.0  # galaxy spacings: inside this radius, cells shrink no more
_PROMISING = 3.0  # the signal to noise of a peak that gets cells of its own


@dataclass(frozen=True)
class Cells(Sky):
    """Each "galaxy" is a cell. Neighbouring cells form patches, which share one cosmic shear."""

    patches: Sky = field(kw_only=True)
    patch_ends: Array = field(kw_only=True)  # the cells are in order of patch
    galaxies: Sky = field(kw_only=True)
    guide: tuple[ShearGrid, MatchedFilter] | None = field(kw_only=True)  # for a blind search

    @classmethod
    def of(cls, sky: Sky, most_halos: int) -> "Cells":
        """About the halos, if it is known where they are. Else about each peak that may be one."""
        spacing, footprint, guide = sky.spacing, sky.footprint, None
        if sky.centre:
            position, error = sky.centre
            foci, cores = [position], [max(_LEAST_CORE * spacing, 2 * error)]
            footprint, side = Footprint.about(position, 5 * error), math.inf
        elif sky.neighbourhood:
            foci, footprint = list(sky.neighbourhood.positions), sky.neighbourhood.footprint
            cores, side = [_LEAST_CORE * spacing] * len(foci), math.inf
        else:
            grid = ShearGrid.of(sky)
            filters = filter_bank(grid)
            found = itertools.islice(find_peaks(grid, filters), most_halos + 1)
            peaks = list(itertools.takewhile(lambda peak: peak.snr > _PROMISING, found))
            # The weaker a peak, the further its halo may lie from it.
            cores = [max(_LEAST_CORE * spacing, 10 * peak.radius / peak.snr**2) for peak in peaks]
            foci, guide = [peak.position for peak in peaks], (grid, filters[len(filters) // 2])
            side = math.sqrt(footprint.width * footprint.height)

        cells, _ = merged(sky, _labels(sky, foci, cores, _CELL_STEP, side / _CELLS_ACROSS))
        cores = [max(core, _PATCH_CORE * spacing) for core in cores]
        patch_of = _labels(cells, foci, cores, _PATCH_STEP, side / _PATCHES_ACROSS)
        patches, labels = merged(cells, patch_of)
        cells = cells.select(np.argsort(patch_of, kind="stable"))
        values = {each.name: getattr(cells, each.name) for each in dataclasses.fields(Sky)}
        values |= {"footprint": footprint, "centre": sky.centre, "neighbourhood": sky.neighbourhood}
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
