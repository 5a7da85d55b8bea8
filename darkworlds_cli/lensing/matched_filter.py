"""The best linear filter for an NFW halo, in shape noise and cosmic shear (Maturi et al. 2005).

In Fourier space it is T / (1 + nC): the halo's convergence T, weighed down where the power C of
cosmic shear is above that of the noise, 1 / n. Here n is the galaxies' weight on a unit of area.
"""

import math

import numpy as np
from scipy import fft, special

from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.lensing.significance import LookElsewhere
from darkworlds_cli.sky import Array

USUAL_RADIUS = 5.0  # pixels: a filter this wide loses little on any cluster

# An NFW halo's convergence has the transform 4π κₛrₛ² g(k rₛ), where g is an auxiliary function of
# the sine and cosine integrals.
_X = np.geomspace(1e-4, 1e3, 400)
_SINE, _COSINE = special.sici(_X)
_G = (math.pi / 2 - _SINE) * np.sin(_X) - _COSINE * np.cos(_X)


class MatchedFilter:
    """For halos of one scale radius. Gaps and edges only lower its sensitivity."""

    def __init__(self, grid: ShearGrid, radius: float | None = None) -> None:
        self.radius = radius or USUAL_RADIUS * grid.pixel
        sky, k = grid.pixels, np.abs(grid.wavevectors)
        density = float(sky.shear_weight.sum() / sky.footprint.area)
        # Everything depends on |k| alone, so it is worked out on a short table.
        table = np.geomspace(k[k > 0].min(), k.max(), 64)
        excess = density * cosmic_shear.spectrum(sky.depth.cosmic_shear, table)
        template = 4 * math.pi * self.radius * np.interp(table * self.radius, _X, _G)
        template *= np.exp(-((table * grid.pixel) ** 2) / 24) / grid.pixel**2
        response, excess = (
            np.interp(k, table, values, left=0).astype(np.float32)
            for values in (template / (1 + excess), excess)
        )
        self._filter = response * grid.to_convergence

        # The filtered map's variance from each source, if the galaxies were even and had no edge.
        squares = density * grid.pixel**2 * response**2
        noise, structure = float(squares.mean()), float((squares * excess).mean())
        kernel = np.abs(fft.ifft2(self._filter)) ** 2
        coverage = grid.image_of(grid.weight_spectrum * fft.fft2(kernel)).real / noise
        coverage = np.maximum(coverage, 1e-6)
        deviation = np.sqrt(noise * coverage + structure * coverage**2)
        self._scale = grid.covered / deviation
        # The signal to noise that a halo of strength 1 would have at each pixel.
        self.sensitivity = (noise + structure) * coverage / deviation
        roughness = float((squares * (1 + excess) * k**2).mean()) / (2 * (noise + structure))
        self.search = LookElsewhere(sky.footprint.area * roughness)

    def snr(self, grid: ShearGrid) -> Array:
        """The signal to noise as E + iB, and 0 outside the footprint. Lensing makes only E.

        The grid may have other shapes than the one that the filter was made for.
        """
        return grid.image_of(grid.shear_spectrum * self._filter) * self._scale
