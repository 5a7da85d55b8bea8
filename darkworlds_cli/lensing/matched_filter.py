"""The best linear filter for an NFW halo, in shape noise and cosmic shear (Maturi et al. 2005).

In Fourier space it is T / (1 + nC): the halo's convergence T, weighed down where the power C of
cosmic shear is above that of the noise, 1 / n. Here n is the galaxies' weight on a unit of area.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from darkworlds_cli.lenses import NFW, Lenses
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.maps import LookElsewhere
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Array

USUAL_RADIUS = 5.0  # pixels: a filter this wide loses little on any cluster

# An NFW halo's convergence has the transform 4π κₛrₛ² g(k rₛ), where g is an auxiliary function of
# the sine and cosine integrals.
_X = np.geomspace(1e-4, 1e3, 400)
_LOG_X = np.log(_X)
_SINE, _COSINE = special.sici(_X)
_G = (math.pi / 2 - _SINE) * np.sin(_X) - _COSINE * np.cos(_X)

_RADII = (2.5, 8.0, 25.0)  # of the filters, in pixels
_APART = 3.0  # pixels: what is left nearer than this to a peak is the same halo


class MatchedFilter:
    """For halos of one scale radius. Gaps and edges only lower its sensitivity."""

    def __init__(self, grid: ShearGrid, radius: float | None = None) -> None:
        self.radius = radius or USUAL_RADIUS * grid.pixel
        sky, self._pixel = grid.pixels, grid.pixel
        density = float(sky.shear_weight.sum() / sky.footprint.area)
        # Everything depends on |k| alone, so it is worked out on a table.
        self._k, places = grid.wavenumber_table
        excess = density * cosmic_shear.spectrum(sky.depth.cosmic_shear, self._k)
        self._response = self._template(np.array(self.radius)) / (1 + excess)
        self._response[0] = 0  # a uniform sheet casts no shear
        self._filter = self._response.astype(np.float32)[places] * grid.to_convergence
        self._modes = np.bincount(places.ravel(), minlength=len(self._k)) / places.size

        # The filtered map's variance from each source, if the galaxies were even and had no edge.
        squares = density * grid.pixel**2 * self._modes * self._response**2
        noise, structure = float(squares.sum()), float(squares @ excess)
        kernel = fft.ifft2(self._filter)
        kernel = fft.rfft2(kernel.real**2 + kernel.imag**2)
        coverage = np.maximum(grid.convolved_weights(kernel) / noise, 1e-6)
        # Around a gap, the filter takes in more than its share of cosmic shear.
        deviation = np.sqrt(coverage * (noise + structure * np.maximum(coverage, 1)))
        self._scale = grid.covered / deviation
        # The signal to noise that a halo of strength 1 would have: there, and at each pixel.
        self.usual_sensitivity = math.sqrt(noise + structure)
        self.sensitivity = (noise + structure) * coverage / deviation
        roughness = float(squares @ ((1 + excess) * self._k**2)) / (2 * (noise + structure))
        self.search = LookElsewhere(sky.footprint.area * roughness)

    def _template(self, radius: Array) -> Array:
        """The transform of a halo of strength 1, averaged over a pixel: [..., k]."""
        shape = np.interp(np.log(radius[..., None] * self._k + 1e-30), _LOG_X, _G)
        window = np.exp(-((self._k * self._pixel) ** 2) / 24) / self._pixel**2
        return 4 * math.pi * radius[..., None] * shape * window

    def overlap(self, radius: Array) -> Array:
        """The signal of halos of these radii over that of the filter's own, at one strength."""
        radii, weights = np.geomspace(1, 1e4, 41), self._modes * self._response
        ratios = self._template(radii) @ weights / (self._template(np.array(self.radius)) @ weights)
        return np.interp(np.log(radius), np.log(radii), ratios)

    def beam(self, radius: float, distances: Array) -> Array:
        """The signal at some distances from a halo of this radius, over that at its centre."""
        weights = self._modes * self._response * self._template(np.array(radius))
        return special.j0(distances[:, None] * self._k) @ weights / weights.sum()

    def snr(self, grid: ShearGrid) -> Array:
        """The signal to noise as E + iB, and 0 outside the footprint. Lensing makes only E.

        The grid may have other shapes than the one that the filter was made for.
        """
        return grid.image_of(grid.shear_spectrum * self._filter) * self._scale


class Peak(NamedTuple):
    position: complex
    strength: float
    radius: float
    snr: float

    @property
    def lens(self) -> Lenses:
        lens = Lenses.zeros(1)
        lens.x[:], lens.y[:], lens.profile[:] = self.position.real, self.position.imag, NFW
        lens.strength[:], lens.radius[:] = self.strength, self.radius
        return lens


def filter_bank(grid: ShearGrid) -> list[MatchedFilter]:
    """The narrowest first, and none too wide for the field."""
    radii = [radius for radius in _RADII if radius == _RADII[0] or radius < max(grid.shape) / 4]
    return [MatchedFilter(grid, radius * grid.pixel) for radius in radii]


def find_peaks(grid: ShearGrid, filters: Sequence[MatchedFilter]) -> Iterator[Peak]:
    """Find the highest peak, subtract the NFW halo that explains it, and look again, for as long
    as the caller asks and any is positive.
    """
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
        left = float(best.snr(grid.without(peak.lens)).real[row, column])
        peak = peak._replace(strength=peak.strength * snr / max(snr - left, snr / 2))
        yield peak
        grid = grid.without(peak.lens)
        is_free = is_free & (np.abs(xs + 1j * ys[:, None] - position) > _APART * grid.pixel)


def _vertex(values: Array, index: int) -> float:
    """How far from its highest value a parabola through that and its neighbours peaks."""
    if not 0 < index < len(values) - 1:
        return 0.0
    before, here, after = values[index - 1 : index + 2].tolist()
    return (after - before) / (2 * (2 * here - before - after) + 1e-12)
