"""A sky's shapes on square pixels, where filters cost the same however many galaxies there are."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.lens_field import without_lenses
from darkworlds_cli.sky import Array, Sky

_TABLE_STEPS = 160
_MOST_PIXELS = 1400  # along a side, however far a stray galaxy stretches the field
_MOST_PADDING = 48  # pixels, which keep one edge from feeling the other


@dataclass(frozen=True)
class ShearGrid:
    """Images are indexed [y, x], and start at the footprint's lower left corner."""

    pixels: Sky  # those that hold a galaxy, each merged into one
    places: Array  # their indices in the flattened image
    pixel: float  # the side of each
    shape: tuple[int, int]

    @classmethod
    def of(cls, sky: Sky, pixel: float | None = None) -> "ShearGrid":
        left, bottom, width, height = sky.footprint.box
        pixel = min(pixel or usual_pixel(sky), max(width, height) / 4)
        ny, nx = (max(math.ceil(side / pixel), 2) for side in (height, width))
        rows = np.minimum(((sky.y - bottom) / pixel).astype(int), ny - 1)
        columns = np.minimum(((sky.x - left) / pixel).astype(int), nx - 1)
        return cls(*merged(sky, rows * nx + columns), pixel, (ny, nx))

    @property
    def axes(self) -> tuple[Array, Array]:
        """The x and the y of the pixels' centres."""
        left, bottom, _, _ = self.pixels.footprint.box
        up, across = ((np.arange(n) + 0.5) * self.pixel for n in self.shape)
        return left + across, bottom + up

    @functools.cached_property
    def covered(self) -> Array:
        """A strip narrower than a pixel may miss every centre: then those with a galaxy count."""
        covered = self.pixels.footprint.covers(*self.axes)
        return covered if covered.any() else self._image(np.ones(len(self.places))) != 0

    def index_of(self, position: complex) -> tuple[int, int]:
        """The row and the column of the nearest pixel."""
        xs, ys = self.axes
        return int(abs(ys - position.imag).argmin()), int(abs(xs - position.real).argmin())

    def with_shapes(self, e: Array) -> "ShearGrid":
        """`e` has a value for each of `pixels`."""
        return dataclasses.replace(self, pixels=self.pixels.with_shapes(e))

    def without(self, lenses: Lenses) -> "ShearGrid":
        return dataclasses.replace(self, pixels=without_lenses(self.pixels, lenses))

    def convolved_weights(self, kernel: Array) -> Array:
        """Each pixel's weight Σ wβ², convolved with a real image whose `rfft2` this is."""
        image = fft.irfft2(self._weight_spectrum * kernel, self._padded)
        return image[: self.shape[0], : self.shape[1]]

    @functools.cached_property
    def _weight_spectrum(self) -> Array:
        return fft.rfft2(self._image(self.pixels.shear_weight).real, self._padded)

    @functools.cached_property
    def shear_spectrum(self) -> Array:
        """That of weight × shear, less the mean shear, which may be an instrument's offset."""
        weight, shear = self.pixels.shear_weight, self.pixels.e / self.pixels.depth.efficiency
        return self.transform(self._image(weight * (shear - np.average(shear, weights=weight))))

    @property
    def wavenumber_table(self) -> tuple[Array, Array]:
        """Some values of |k| from 0 up, and the nearest one's index for each Fourier mode."""
        return _fourier_plane(self._padded, self.pixel)[:2]

    @property
    def to_convergence(self) -> Array:
        """What turns the transform of a shear into that of κ + iB (Kaiser & Squires 1993)."""
        return _fourier_plane(self._padded, self.pixel)[2]

    def transform(self, image: Array) -> Array:
        return fft.fft2(image.astype(np.complex64), self._padded)

    def image_of(self, spectrum: Array) -> Array:
        return fft.ifft2(spectrum)[: self.shape[0], : self.shape[1]]

    def convergence(self, smoothing: float) -> Array:
        """κ + iB, smoothed by a Gaussian of this deviation. NaN where there are no galaxies.

        Shear does not show a uniform sheet of mass, so the map's mean is near 0.
        """
        ky, kx = (math.tau * fft.fftfreq(n, self.pixel) * smoothing for n in self._padded)
        window = np.outer(np.exp(-(ky**2) / 2), np.exp(-(kx**2) / 2)).astype(np.float32)
        weight = self.convolved_weights(window[:, : len(kx) // 2 + 1])
        is_seen = self.covered & (weight > 0.1 * np.median(weight[self.covered]))
        shear = self.image_of(self.shear_spectrum * window) / np.where(is_seen, weight, np.inf)
        kappa = self.image_of(self.transform(shear) * self.to_convergence)
        return np.where(is_seen, kappa, complex(np.nan, np.nan))

    @property
    def _padded(self) -> tuple[int, ...]:
        return tuple(fft.next_fast_len(n + min(n // 2, _MOST_PADDING), True) for n in self.shape)

    def _image(self, values: Array) -> Array:
        image = np.zeros(self.shape, np.complex64)
        image.ravel()[self.places] = values
        return image


@functools.lru_cache(maxsize=2)
def _fourier_plane(shape: tuple[int, ...], pixel: float) -> tuple[Array, Array, Array]:
    """The table's steps grow with √|k|, since filters change fastest where |k| is small."""
    ky, kx = (math.tau * fft.fftfreq(n, pixel).astype(np.float32) for n in shape)
    k = kx - 1j * ky[:, None]
    squares = k.real**2 + k.imag**2
    places = np.rint((_TABLE_STEPS - 1) * np.sqrt(np.sqrt(squares / squares.max()))).astype(np.intp)
    table = np.linspace(0, 1, _TABLE_STEPS) ** 2 * math.sqrt(squares.max())
    return table, places, k * k / (squares + np.float32(1e-30))


def usual_pixel(sky: Sky) -> float:
    """About a galaxy to a pixel, and up to four where that would make the image large."""
    side = max(sky.footprint.width, sky.footprint.height)
    return max(min(max(side / 192, sky.spacing), 2 * sky.spacing), side / _MOST_PIXELS)


def merged(sky: Sky, labels: Array) -> tuple[Sky, Array]:
    """Merge galaxies into cells, each of which then stands for one precise galaxy. Returns one for
    each label, in order, and those labels. Foreground galaxies add nothing.

    A galaxy of weight w and efficiency β tells of the shear with the weight wβ². A cell keeps the
    sums of wβ², wβe and wβ³, which are all that the reduced shear needs to second order. It lies
    at its galaxies' centroid, and its `blur` is their mean squared distance from there.
    """
    efficiency = sky.depth.efficiency
    weight = sky.weight * efficiency**2
    totals = np.bincount(labels, weight)
    kept = np.flatnonzero(totals > 0)

    def mean(weighted: Array) -> Array:
        return np.bincount(labels, weighted)[kept] / totals[kept]

    x, y, cell_efficiency = (mean(weight * value) for value in (sky.x, sky.y, efficiency))
    blur = np.maximum(mean(weight * (sky.x**2 + sky.y**2 + sky.blur)) - x**2 - y**2, 0)
    response = sky.weight * efficiency
    shear = mean(response * sky.e.real) + 1j * mean(response * sky.e.imag)
    cells = Sky(
        sky.id,
        x,
        y,
        cell_efficiency * shear,
        totals[kept] / cell_efficiency**2,
        sky.footprint,
        depth=dataclasses.replace(sky.depth, efficiency=cell_efficiency),
        blur=blur,
    )
    return cells, kept
