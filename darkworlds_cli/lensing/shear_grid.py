"""A sky's shapes on square pixels, where filters cost the same however many galaxies there are."""

import dataclasses
import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy import fft

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.lens_field import without_lenses
from darkworlds_cli.lensing.merging import merged
from darkworlds_cli.sky import Array, Sky

_MOST_PADDING = 64  # pixels, which keep one edge from feeling the other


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
        pixel = pixel or usual_pixel(sky)
        ny, nx = (max(math.ceil(side / pixel), 2) for side in (height, width))
        rows = np.minimum(((sky.y - bottom) / pixel).astype(int), ny - 1)
        columns = np.minimum(((sky.x - left) / pixel).astype(int), nx - 1)
        return cls(*merged(sky, rows * nx + columns), pixel, (ny, nx))

    @property
    def axes(self) -> tuple[Array, Array]:
        """The x and the y of the pixels' centres."""
        left, bottom, _, _ = self.pixels.footprint.box
        ny, nx = self.shape
        return left + (np.arange(nx) + 0.5) * self.pixel, bottom + (
            np.arange(ny) + 0.5
        ) * self.pixel

    @property
    def covered(self) -> Array:
        return self.pixels.footprint.covers(*self.axes)

    def index_of(self, position: complex) -> tuple[int, int]:
        """The row and the column of the nearest pixel."""
        xs, ys = self.axes
        return int(abs(ys - position.imag).argmin()), int(abs(xs - position.real).argmin())

    def with_shapes(self, e: Array) -> "ShearGrid":
        """`e` has a value for each of `pixels`."""
        return dataclasses.replace(self, pixels=self.pixels.with_shapes(e))

    def without(self, lenses: Lenses) -> "ShearGrid":
        return dataclasses.replace(self, pixels=without_lenses(self.pixels, lenses))

    @functools.cached_property
    def weight_spectrum(self) -> Array:
        """The Fourier transform of each pixel's weight Σ wβ²."""
        return self.transform(self._image(self.pixels.shear_weight))

    @functools.cached_property
    def shear_spectrum(self) -> Array:
        """That of weight × shear, less the mean shear, which may be an instrument's offset."""
        weight, shear = self.pixels.shear_weight, self.pixels.e / self.pixels.depth.efficiency
        return self.transform(self._image(weight * (shear - np.average(shear, weights=weight))))

    @property
    def wavevectors(self) -> Array:
        """Of the Fourier transforms, as complex kx + i·ky."""
        ky, kx = (math.tau * fft.fftfreq(n, self.pixel).astype(np.float32) for n in self._padded)
        return kx + 1j * ky[:, None]

    @property
    def to_convergence(self) -> Array:
        """What turns the transform of a shear into that of κ + iB (Kaiser & Squires 1993)."""
        k = self.wavevectors
        return k.conj() ** 2 / (k.real**2 + k.imag**2 + np.float32(1e-30))

    def transform(self, image: Array) -> Array:
        return fft.fft2(image.astype(np.complex64), self._padded)

    def image_of(self, spectrum: Array) -> Array:
        return fft.ifft2(spectrum)[: self.shape[0], : self.shape[1]]

    def convergence(self, smoothing: float) -> Array:
        """κ + iB, smoothed by a Gaussian of this deviation. NaN where there are no galaxies.

        Shear does not show a uniform sheet of mass, so the map's mean is near 0.
        """
        window = np.exp(-(np.abs(self.wavevectors * smoothing) ** 2) / 2)
        weight = self.image_of(self.weight_spectrum * window).real
        is_seen = self.covered & (weight > 0.1 * np.median(weight[self.covered]))
        shear = self.image_of(self.shear_spectrum * window) / np.where(is_seen, weight, np.inf)
        kappa = self.image_of(self.transform(shear) * self.to_convergence)
        return np.where(is_seen, kappa, complex(np.nan, np.nan))

    @property
    def _padded(self) -> tuple[int, ...]:
        return tuple(fft.next_fast_len(n + min(n // 2, _MOST_PADDING)) for n in self.shape)

    def _image(self, values: Array) -> Array:
        image = np.zeros(self.shape, np.complex64)
        image.ravel()[self.places] = values
        return image


def usual_pixel(sky: Sky) -> float:
    """About a galaxy to a pixel, and up to four where that would make the image large."""
    side = max(sky.footprint.width, sky.footprint.height)
    return float(np.clip(side / 192, sky.spacing, 2 * sky.spacing))
