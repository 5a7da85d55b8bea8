"""A sky: its galaxies, the area that they cover and, if they are known, its true halos."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

Array = np.ndarray
Row = dict[str, Any]
Box = tuple[float, float, float, float]  # left, bottom, width, height

# The fields that may hold a value for each galaxy.
_OF_EACH = ("x", "y", "e", "weight", "z", "bin", "blur", "genuine", "boost", "efficiency")


@dataclass(frozen=True)
class Footprint:
    """The area where halos may lie: the `covered` cells, indexed [y, x], of a rectangle."""

    left: float
    bottom: float
    width: float
    height: float
    covered: Array

    @classmethod
    def square(cls, side: float) -> "Footprint":
        return cls(0.0, 0.0, side, side, np.ones((1, 1), bool))

    @classmethod
    def about(cls, positions: Sequence[complex], reach: float) -> "Footprint":
        """The rectangle that reaches this far past these positions, on each side."""
        x, y = np.real(positions), np.imag(positions)
        corner = float(x.min()) - reach, float(y.min()) - reach
        sides = float(np.ptp(x)) + 2 * reach, float(np.ptp(y)) + 2 * reach
        return cls(*corner, *sides, np.ones((1, 1), bool))

    @classmethod
    def around(cls, x: Array, y: Array) -> "Footprint":
        """The area that galaxies cover. Gaps with galaxies on all four sides count as covered."""
        width, height = float(np.ptp(x)), float(np.ptp(y))
        cell = math.sqrt(width * height * 10 / len(x))  # ten galaxies: seldom empty by chance
        ny, nx = (min(math.ceil(side / cell), 256) for side in (height, width))
        rows = np.minimum(((y - y.min()) * (ny / height)).astype(int), ny - 1)
        columns = np.minimum(((x - x.min()) * (nx / width)).astype(int), nx - 1)
        seen = np.bincount(rows * nx + columns, minlength=ny * nx).reshape(ny, nx) > 0
        covered = np.ones_like(seen)
        for axis in (0, 1):
            covered &= np.logical_or.accumulate(seen, axis)
            covered &= np.flip(np.logical_or.accumulate(np.flip(seen, axis), axis), axis)
        return cls(float(x.min()), float(y.min()), width, height, covered)

    @property
    def box(self) -> Box:
        return float(self.left), float(self.bottom), float(self.width), float(self.height)

    @property
    def area(self) -> float:
        return self.width * self.height * np.count_nonzero(self.covered) / self.covered.size

    def grid(self, cell: float, most: int) -> tuple[Array, Array]:
        """The x and y of cell centres, about `cell` apart but with at most `most` a side."""
        cell = max(cell, max(self.width, self.height) / most)
        return self.centres(*(max(2, round(side / cell)) for side in (self.height, self.width)))

    def centres(self, ny: int, nx: int) -> tuple[Array, Array]:
        """The x and y of the centres of this many rows and columns of cells."""
        return (
            self.left + (np.arange(nx) + 0.5) * self.width / nx,
            self.bottom + (np.arange(ny) + 0.5) * self.height / ny,
        )

    def covers(self, xs: Array, ys: Array) -> Array:
        """Which points of a grid are covered, indexed [y, x]."""
        return self.contains(xs, ys[:, None])

    def contains(self, x: Array, y: Array) -> Array:
        """Which points are covered. `x` and `y` broadcast together."""
        ny, nx = self.covered.shape
        across, up = (x - self.left) * (nx / self.width), (y - self.bottom) * (ny / self.height)
        columns, rows = np.clip(across, 0, nx - 1), np.clip(up, 0, ny - 1)
        in_box = (np.abs(across - nx / 2) <= nx / 2) & (np.abs(up - ny / 2) <= ny / 2)
        return in_box & self.covered[rows.astype(int), columns.astype(int)]


class LensPlane(NamedTuple):
    """What the halos' redshift fixes, in Mpc and solar masses."""

    z: float
    arcsec: float  # the length that one spans
    sigma_crit: float  # the surface density that gives the average source a convergence of 1
    rho_crit: float
    rho_matter: float
    h70: float  # H₀ / 70


@dataclass(frozen=True)
class Depth:
    """What follows from the galaxies' distances. By default, all are alike and see only halos."""

    efficiency: Any = 1.0  # how strongly each galaxy is lensed, relative to the average one
    spread: float = 0.0  # the relative scatter of the true efficiencies about those
    cosmic_shear: Array = dataclasses.field(default_factory=lambda: np.zeros(0))  # its `power`
    plane: LensPlane | None = None


class Centre(NamedTuple):
    """Where a halo is listed. Its true place is Gaussian about there, with the deviation `error`
    along each axis or, in the share of cases that the centre is wrong, with `wrong_error`.
    """

    position: complex
    error: float
    wrong_share: float = 0.0
    wrong_error: float = 1.0
    plane: LensPlane | None = None  # a neighbour's, for the sky's efficiencies

    @property
    def reach(self) -> float:
        """The halo lies no further from there, along either axis."""
        return max(5 * self.error, 4 * self.wrong_error if self.wrong_share else 0)


class Neighbourhood(NamedTuple):
    """Where a sky's halos are known to be: within `reach` of these positions."""

    positions: tuple[complex, ...]
    reach: float

    def distances(self, xs: Array, ys: Array) -> Array:
        """From each position to each point of a grid: [position, y, x]."""
        return np.abs(xs + 1j * ys[:, None] - np.array(self.positions)[:, None, None])

    @property
    def footprint(self) -> Footprint:
        box = Footprint.about(self.positions, self.reach)
        return Footprint(*box.box, self.distances(*box.centres(32, 32)).min(0) < self.reach)


@dataclass(frozen=True)
class Sky:
    """Galaxies on a plane, with complex shapes e = e1 + i·e2. Each array has one value a galaxy."""

    id: str
    x: Array
    y: Array
    e: Array
    weight: Array
    footprint: Footprint
    notes: tuple[str, ...] = ()  # how its file was read, for the user
    source: Any = dataclasses.field(default=None, repr=False)  # for the API to read it again
    depth: Depth = dataclasses.field(default=Depth(), repr=False)
    centres: tuple[Centre, ...] = ()  # a target's, and then those of its neighbours
    neighbourhood: Neighbourhood | None = None
    blur: Any = 0.0  # of a galaxy that stands for several: their mean squared distance from it
    genuine: Any = 1.0  # below 1 in a clump or a row of detections; the weights hold its square
    boost: Any = 1.0  # what the shapes were multiplied by, to allow for a cluster's members

    unit: ClassVar[str] = "px"  # of all its lengths

    def __len__(self) -> int:
        return len(self.x)

    @property
    def spacing(self) -> float:
        """The typical distance between neighbouring galaxies."""
        return math.sqrt(self.footprint.area / len(self))

    @property
    def filter_core(self) -> float:
        """The core radius of a matched filter that suits this sky's depth."""
        return 0.6 * self.spacing  # about 110 px at the competition's depth

    @property
    def noise_level(self) -> float:
        """The shapes' standard deviation in each component, for a galaxy of weight 1."""
        count = len(self) * float(np.mean(self.genuine**2))
        return float(np.sqrt(np.vdot(self.e, self.weight * self.e).real / (2 * count)) + 1e-12)

    @property
    def shear_weight(self) -> Array:
        """How much each galaxy tells of the shear that the average one feels."""
        return self.weight * self.depth.efficiency**2

    def with_shapes(self, e: Array) -> Self:
        return dataclasses.replace(self, e=e)

    def with_weights(self, weight: Array) -> Self:
        return dataclasses.replace(self, weight=weight)

    def select(self, galaxies: Array) -> Self:
        """These galaxies, given as a mask or as indices, in the same footprint."""

        def selected(holder: Any) -> dict[str, Any]:
            return {k: v[galaxies] for k, v in vars(holder).items() if k in _OF_EACH and np.ndim(v)}

        depth = dataclasses.replace(self.depth, **selected(self.depth))
        return dataclasses.replace(self, depth=depth, **selected(self))


@dataclass(frozen=True)
class Truth:
    """A sky's halos as complex x + iy, heaviest first, and their mass-weighted centre."""

    positions: Array
    reference: complex
    file: str = dataclasses.field(default="", compare=False)  # that it was read from


Labelled = list[tuple[Sky, Truth]]
