"""The regions that a field is solved in: all of it, a circle about each target, or tiles."""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.clusters.targets import Target, Targets
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.sky import Array

MARGIN = 0.17  # degrees: a tile also reads the galaxies this near, which its halos shear too
_MOST_COLUMNS = 10_000
_LEAST_REACH, _REACH_WITHOUT_REDSHIFT, _MOST_REACH = 0.1, 0.5, 3.0  # degrees from a target


class Tile(NamedTuple):
    """A box in RA and Dec, by its middle and its sides, in degrees."""

    ra: float
    dec: float
    width: float
    height: float
    targets: Targets = ()  # it has none

    @property
    def name(self) -> str:
        return f"{self.ra:06.2f}{self.dec:+06.2f}".replace("+", "N").replace("-", "S")

    @property
    def reach(self) -> float:
        """No galaxy that it reads is further from its middle."""
        widest = math.cos(math.radians(max(abs(self.dec) - self.height / 2, 0)))
        return math.hypot(self.width * widest, self.height) / 2 + 2 * MARGIN

    def holds(self, ra: Array, dec: Array, margin: float = 0.0) -> Array:
        east = np.abs((ra - self.ra + 180) % 360 - 180) - self.width / 2
        is_level = np.abs(dec - self.dec) <= self.height / 2 + margin
        return is_level & (east * np.cos(np.radians(dec)) <= margin)

    def reads(self, ra: Array, dec: Array, margin: float = 0.0) -> Array:
        return self.holds(ra, dec, MARGIN + margin)


class Circle(NamedTuple):
    """The galaxies within `reach` degrees of a place."""

    ra: float
    dec: float
    reach: float
    name: str = ""
    targets: Targets = ()  # its own, and then the neighbours that are fitted together with it

    def reads(self, ra: Array, dec: Array, margin: float = 0.0) -> Array:
        return projection.separation(ra, dec, (self.ra, self.dec)) <= self.reach + margin


Region = Tile | Circle
WHOLE = Circle(0, 0, 180)  # every galaxy of a field


def circle_about(target: Target, number: int, rmax: float, cosmology: Cosmology) -> Circle:
    """The galaxies that are fitted, out to `rmax` Mpc, or enough to measure their noise."""
    reach = _REACH_WITHOUT_REDSHIFT
    if target.z or cosmology.z_lens:
        reach = 1.01 * rmax / target.mpc_per_arcsec(cosmology) / 3600
    reach = float(min(max(reach, _LEAST_REACH), _MOST_REACH))
    fitted = target._replace(listed=None)
    return Circle(target.ra, target.dec, reach, target_region(number), (fitted,))


def target_region(number: int) -> str:
    """The name of the region that holds a field's first, second or later target."""
    return f"target{number}"


class Tiling:
    """Covers the sphere with bands of Dec, each cut into tiles that are about square.

    It is the same for every survey, so a file can be cut up without seeing the others.
    """

    def __init__(self, side: float) -> None:
        bands = round(180 / side)
        self._height = 180 / bands
        self._decs = (np.arange(bands) + 0.5) * self._height - 90
        widest = np.cos(np.radians(np.maximum(np.abs(self._decs) - self._height / 2, 0)))
        self._widths = 360 / np.ceil(360 * widest / self._height - 1e-9)

    def indices(self, ra: Array, dec: Array) -> Array:
        band = np.minimum(((dec + 90) / self._height).astype(np.int32), len(self._decs) - 1)
        return band * _MOST_COLUMNS + (ra / self._widths[band]).astype(np.int32)

    def middles(self, indices: Array) -> tuple[Array, Array]:
        band, column = np.divmod(indices, _MOST_COLUMNS)
        return (column + 0.5) * self._widths[band], self._decs[band]

    def named(self, name: str) -> Tile:
        """The inverse of `Tile.name`."""
        ra, dec = name.replace("N", " +").replace("S", " -").split()
        return self.tile(int(self.indices(np.array(float(ra)), np.array(float(dec)))))

    def tile(self, index: int) -> Tile:
        ra, dec = self.middles(np.array(index))
        return Tile(
            float(ra), float(dec), float(self._widths[index // _MOST_COLUMNS]), self._height
        )
