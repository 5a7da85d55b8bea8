"""What the page and the figures both draw of a sky."""

from dataclasses import dataclass

import numpy as np

from darkworlds_cli.lensing import fields, maps
from darkworlds_cli.lensing.lenses import positions_of, typical_lenses
from darkworlds_cli.sky import Answer, Array, Row, Sky, Truth
from darkworlds_cli.subtraction.locate import maps_after_rounds

_MAX_STICKS, _STICK_CELLS, _DENSITY_CELLS = 1500, 28, 64


@dataclass(frozen=True)
class View:
    sky: Sky
    answer: Answer
    truth: Truth | None = None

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
        xs, ys = sky.field.grid(0, _STICK_CELLS)
        weight, e1, e2 = (
            self._histogram(sky.x + 1j * sky.y, xs, ys, sky.weight * value)
            for value in (1, sky.e.real, sky.e.imag)
        )
        full = weight > 0.3 * weight[weight > 0].mean()
        return (xs + 1j * ys[:, None])[full], (e1 + 1j * e2)[full] / weight[full]

    def signal_maps(self) -> dict[str, Array]:
        found = {"Signal to noise": maps.significance_map(self.sky)}
        if self.sky.origin is not None:
            found["B mode (should be noise)"] = maps.significance_map(
                self.sky.with_shapes(1j * self.sky.e)
            )
        if "subtracted" in self.answer.arrays:
            after = maps_after_rounds(self.sky, self.answer)
            found |= {f"After round {number}": values for number, values in enumerate(after, 1)}
        return found

    def density(self) -> Array | None:
        """Where the draws put halos, from 0 to 1, on a scale that shows faint islands too."""
        if "draws" not in self.answer.arrays:
            return None
        places = positions_of(self.answer.arrays["draws"]).ravel()
        xs, ys = self.sky.field.grid(0, _DENSITY_CELLS)
        counts = self._histogram(places[np.isfinite(places)], xs, ys)
        rows, columns = (
            np.exp(-(np.subtract.outer(*[np.arange(n)] * 2) ** 2) / 2) for n in counts.shape
        )
        smooth = rows @ counts @ columns
        return (smooth / max(smooth.max(), 1e-9)) ** 0.4

    def shear_profile(self) -> list[Row]:
        """In rings about the first halo: the tangential and cross shear, their error, the fit."""
        sky, answer = self.sky, self.answer
        if sky.origin is None or not answer.halos:
            return []
        offsets = sky.x + 1j * sky.y - answer.positions[0]
        turn, radii = -np.exp(-2j * np.angle(offsets)), np.abs(offsets)
        fit = fields.mean_shapes(sky, typical_lenses(answer)) if "draws" in answer.arrays else None
        ring = np.digitize(radii, np.geomspace(3 * sky.spacing, radii.max(), 10)[:-1])
        rows = []
        for members in (ring == index for index in np.unique(ring)):
            weight = sky.weight[members]
            mean = np.average((sky.e * turn)[members], weights=weight)
            row = {"radius": radii[members].mean(), "tangential": mean.real, "cross": mean.imag}
            row["error"] = weight.sum() ** -0.5
            if fit is not None:
                row["fit"] = np.average((fit * turn).real[members], weights=weight)
            rows.append({key: float(value) for key, value in row.items()})
        return rows

    def _histogram(
        self, places: Array, xs: Array, ys: Array, weights: Array | None = None
    ) -> Array:
        left, bottom, width, height = self.sky.field.box
        span = (bottom, bottom + height), (left, left + width)
        return np.histogram2d(places.imag, places.real, (len(ys), len(xs)), span, weights=weights)[
            0
        ]
