"""What the page and the figures both draw of a sky."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue, Outline
from darkworlds_cli.catalogues.maps import grid_and_filter
from darkworlds_cli.catalogues.regions import target_region
from darkworlds_cli.catalogues.settings import MapSettings
from darkworlds_cli.lensing.maps import MAX_CELLS, snr_map
from darkworlds_cli.methods.subtraction.locate import maps_after_rounds
from darkworlds_cli.report.graticule import Graticule, graticule
from darkworlds_cli.report.panels import Regions
from darkworlds_cli.sky import Array, Box, Sky, Truth

SNR, KAPPA = "S/N", "κ"
_MAX_STICKS, _STICK_CELLS, _DENSITY_CELLS = 1500, 28, 64
_LEAST_TOP = 4.0  # of signal to noise, so that noise alone looks pale


class Map(NamedTuple):
    title: str
    quantity: str
    values: Array  # [y, x], and NaN where there are no galaxies
    box: Box
    top: float  # the colours run from −top to top


@dataclass(frozen=True)
class View:
    sky: Sky
    answer: Answer
    truth: Truth | None
    settings: MapSettings
    regions: Regions | None = None

    def panels(self, halo: int) -> list["View"]:
        """What to map. That is all of it, unless it is a survey."""
        return [self]

    def graticule(self) -> Graticule | None:
        """A competition sky has no place on the sphere."""
        return None

    def sticks(self) -> tuple[Array, Array, Array] | None:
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

    def maps(self, cells: int = MAX_CELLS) -> list[Map]:
        """A catalogue's have at most `cells` a side."""
        after = enumerate(maps_after_rounds(self.sky, self.answer), 1)
        rounds = {f"After round {number}": values for number, values in after}
        found = {"Signal to noise": snr_map(self.sky)} | rounds
        return _signal_maps(found, self.sky.footprint.box)

    def density(self) -> Array | None:
        """Where the draws put halos, from 0 to 1, on a scale that shows faint modes too."""
        if self.answer.draws is None or not self.answer.halos:
            return None
        places = self.answer.draws.positions.ravel()
        xs, ys = self.sky.footprint.grid(0, _DENSITY_CELLS)
        counts = self._histogram(places[np.isfinite(places)], xs, ys)
        rows, columns = (
            np.exp(-(np.subtract.outer(*[np.arange(n)] * 2) ** 2) / 2) for n in counts.shape
        )
        smooth = rows @ counts @ columns
        return (smooth / max(smooth.max(), 1e-9)) ** 0.4

    def _histogram(
        self, places: Array, xs: Array, ys: Array, weights: Array | None = None
    ) -> Array:
        left, bottom, width, height = self.sky.footprint.box
        span, cells = ((bottom, bottom + height), (left, left + width)), (len(ys), len(xs))
        return np.histogram2d(places.imag, places.real, cells, span, weights=weights)[0]


class CatalogueView(View):
    """Adds an astronomer's usual checks."""

    sky: Catalogue

    def graticule(self) -> Graticule:
        return graticule(self.sky.footprint.box, self.sky.origin, self.sky.is_equal_area)

    def maps(self, cells: int = MAX_CELLS) -> list[Map]:
        sky, (left, bottom, _, _) = self.sky, self.sky.footprint.box
        grid, matched = grid_and_filter(sky, cells=cells)
        snr = matched.snr(grid)
        found = {"Signal to noise": snr.real, "B mode": snr.imag}
        if len(lenses := self.answer.typical_lenses()):
            found["With the halos removed"] = matched.snr(grid.without(lenses)).real
        found = {title: np.where(grid.covered, values, np.nan) for title, values in found.items()}
        box = left, bottom, grid.pixel * grid.shape[1], grid.pixel * grid.shape[0]
        kappa = grid.convergence(self.settings.smoothing_for(sky.spacing, grid.pixel)).real
        return [Map("Convergence", KAPPA, kappa, box, peak(kappa)), *_signal_maps(found, box)]


class SurveyView(CatalogueView):
    """With no galaxies. A search keeps one small map, and so does each target."""

    sky: Outline

    def panels(self, halo: int) -> list[View]:
        """Each of a search's far-apart fields, or the target `halo`, counting from 1."""
        parts = []
        if self.regions and not self.answer.is_targeted:
            parts = self.regions.far_apart()
        elif self.regions and target_region(halo) in self.regions.names:
            parts = [self.regions.outline(target_region(halo))]
        return [*map(self._on_plane_of, parts)] or [self]

    def _on_plane_of(self, part: Outline) -> View:
        def moved(places: Array) -> Array:
            x, y = part.x_y(*self.sky.ra_dec(places.real, places.imag))
            return x + 1j * y

        places = zip(self.answer.halos, moved(self.answer.positions), strict=True)
        halos = tuple(replace(halo, x=place.real, y=place.imag) for halo, place in places)
        truth = self.truth and replace(self.truth, positions=moved(self.truth.positions))
        return SurveyView(part, replace(self.answer, halos=halos), truth, self.settings)

    def sticks(self) -> None:
        return None

    def density(self) -> None:
        return None

    def maps(self, cells: int = MAX_CELLS) -> list[Map]:
        found = {} if self.sky.snr is None else {"Signal to noise": self.sky.snr.astype(float)}
        return _signal_maps(found, self.sky.footprint.box)


def view_of(
    sky: Sky,
    answer: Answer,
    truth: Truth | None,
    settings: MapSettings,
    regions: Regions | None = None,
) -> View:
    kind = {Catalogue: CatalogueView, Outline: SurveyView}.get(type(sky), View)
    return kind(sky, answer, truth, settings, regions)


def peak(values: Array) -> float:
    """The greatest absolute value, ignoring NaN."""
    return float(np.fmax.reduce(np.abs(values), None, initial=1e-9))


def _signal_maps(found: dict[str, Array], box: Box) -> list[Map]:
    """On one scale of colours, so that they can be compared."""
    top = max([_LEAST_TOP, *map(peak, found.values())])
    return [Map(title, SNR, values, box, top) for title, values in found.items()]
