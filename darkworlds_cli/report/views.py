"""What the page and the figures both draw of a sky."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.catalogues.shear_profile import shear_profiles
from darkworlds_cli.lensing import maps
from darkworlds_cli.lensing.matched_filter import USUAL_RADIUS, MatchedFilter
from darkworlds_cli.lensing.shear_grid import ShearGrid, usual_pixel
from darkworlds_cli.methods.subtraction.locate import maps_after_rounds
from darkworlds_cli.sky import Array, Row, Sky, Truth

_MAX_STICKS, _STICK_CELLS, _DENSITY_CELLS = 1500, 28, 64


@dataclass(frozen=True)
class View:
    sky: Sky
    answer: Answer
    truth: Truth | None = None

    x_label: ClassVar[str] = Sky.unit

    def sticks(self) -> tuple[Array, Array, Array]:
        """Complex positions, lengths from 0 to 1, and the shapes' phases."""
        places, shapes = self._shapes()
        sizes = np.abs(shapes)
        return places, np.minimum(sizes / max(np.quantile(sizes, 0.98), 1e-9), 1), np.angle(shapes)

    def _shapes(self) -> tuple[Array, Array]:
        """Complex positions and shapes. A crowded sky is averaged in cells, to show its shear."""
        sky = self.sky
        if len(sky) <= _MAX_STICKS:
            return sky.x + 1j * sky.y, sky.e
        xs, ys = sky.footprint.grid(0, _STICK_CELLS)
        weight, e1, e2 = (
            self._histogram(sky.x + 1j * sky.y, xs, ys, sky.weight * value)
            for value in (1, sky.e.real, sky.e.imag)
        )
        full = weight > 0.3 * weight[weight > 0].mean()
        return (xs + 1j * ys[:, None])[full], (e1 + 1j * e2)[full] / weight[full]

    def signal_maps(self) -> dict[str, Array]:
        """Maps of signal to noise, by title."""
        after = enumerate(maps_after_rounds(self.sky, self.answer), 1)
        rounds = {f"After round {number}": values for number, values in after}
        return {"Signal to noise": maps.snr_map(self.sky)} | rounds

    def density(self) -> Array | None:
        """Where the draws put halos, from 0 to 1, on a scale that shows faint modes too."""
        if self.answer.draws is None:
            return None
        places = self.answer.draws.positions.ravel()
        xs, ys = self.sky.footprint.grid(0, _DENSITY_CELLS)
        counts = self._histogram(places[np.isfinite(places)], xs, ys)
        rows, columns = (
            np.exp(-(np.subtract.outer(*[np.arange(n)] * 2) ** 2) / 2) for n in counts.shape
        )
        smooth = rows @ counts @ columns
        return (smooth / max(smooth.max(), 1e-9)) ** 0.4

    def shear_profile(self) -> list[Row]:
        """A competition sky has too few galaxies for one."""
        return []

    def _histogram(
        self, places: Array, xs: Array, ys: Array, weights: Array | None = None
    ) -> Array:
        left, bottom, width, height = self.sky.footprint.box
        span, cells = ((bottom, bottom + height), (left, left + width)), (len(ys), len(xs))
        return np.histogram2d(places.imag, places.real, cells, span, weights=weights)[0]


class CatalogueView(View):
    """Adds an astronomer's usual checks."""

    x_label = f"{Catalogue.unit} west"

    def signal_maps(self) -> dict[str, Array]:
        sky, side = self.sky, max(self.sky.footprint.width, self.sky.footprint.height)
        grid = ShearGrid.of(sky, max(usual_pixel(sky), side / maps.MAX_CELLS))
        matched = MatchedFilter(grid, max(USUAL_RADIUS * usual_pixel(sky), grid.pixel))
        snr = matched.snr(grid)
        found = {"Signal to noise": snr.real, "B mode (should be noise)": snr.imag}
        if len(lenses := self.answer.typical_lenses()):
            found["With the halos removed"] = matched.snr(grid.without(lenses)).real
        return found

    def shear_profile(self) -> list[Row]:
        """About the first halo that has one. A run folder of format 1 did not keep it."""
        answer = self.answer
        profiles = answer.profiles or shear_profiles(
            self.sky, answer.positions[:1], answer.typical_lenses(), TargetSettings()
        )
        return next(filter(None, profiles), [])


def view_of(sky: Sky, answer: Answer, truth: Truth | None = None) -> View:
    return (CatalogueView if isinstance(sky, Catalogue) else View)(sky, answer, truth)
