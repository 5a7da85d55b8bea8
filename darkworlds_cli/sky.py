"""The values that everything passes around."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray
Row = dict[str, Any]


@dataclass(frozen=True)
class Field:
    """Where halos may lie: the `covered` cells, indexed [y, x], of a rectangle."""

    left: float
    bottom: float
    width: float
    height: float
    covered: Array

    @classmethod
    def square(cls, side: float) -> "Field":
        return cls(0.0, 0.0, side, side, np.ones((1, 1), bool))

    @classmethod
    def around(cls, x: Array, y: Array) -> "Field":
        """The area that galaxies cover. Gaps with galaxies on all four sides count as covered."""
        width, height = float(np.ptp(x)), float(np.ptp(y))
        cell = math.sqrt(width * height * 10 / len(x))  # ten galaxies: seldom empty by chance
        shape = [min(math.ceil(side / cell), 256) for side in (height, width)]
        seen = np.histogram2d(y, x, shape)[0] > 0
        covered = np.ones_like(seen)
        for axis in (0, 1):
            covered &= np.logical_or.accumulate(seen, axis)
            covered &= np.flip(np.logical_or.accumulate(np.flip(seen, axis), axis), axis)
        return cls(float(x.min()), float(y.min()), width, height, covered)

    @property
    def box(self) -> tuple[float, float, float, float]:
        return float(self.left), float(self.bottom), float(self.width), float(self.height)

    @property
    def area(self) -> float:
        return self.width * self.height * np.count_nonzero(self.covered) / self.covered.size

    def grid(self, cell: float, most: int) -> tuple[Array, Array]:
        """The x and y of cell centres, about `cell` apart but with at most `most` a side."""
        cell = max(cell, max(self.width, self.height) / most)
        nx, ny = (max(2, round(side / cell)) for side in (self.width, self.height))
        return (
            self.left + (np.arange(nx) + 0.5) * self.width / nx,
            self.bottom + (np.arange(ny) + 0.5) * self.height / ny,
        )

    def covers(self, xs: Array, ys: Array) -> Array:
        """Which points of a grid are covered, indexed [y, x]."""
        ny, nx = self.covered.shape
        rows = np.minimum(((ys - self.bottom) * (ny / self.height)).astype(int), ny - 1)
        columns = np.minimum(((xs - self.left) * (nx / self.width)).astype(int), nx - 1)
        return self.covered[rows][:, columns]


@dataclass(frozen=True)
class Sky:
    """Galaxies with complex shapes e = e1 + i·e2.

    A catalogue's `origin` is the (RA, Dec) of x = y = 0, and its lengths are arcseconds.
    """

    id: str
    x: Array
    y: Array
    e: Array
    weight: Array
    field: Field
    origin: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.x)

    @property
    def spacing(self) -> float:
        """The typical distance between neighbouring galaxies."""
        return math.sqrt(self.field.area / len(self))

    def with_shapes(self, e: Array) -> "Sky":
        return dataclasses.replace(self, e=e)


@dataclass(frozen=True)
class Truth:
    """A sky's halos as complex x + iy, heaviest first, and their mass-weighted centre."""

    positions: Array
    reference: complex


Labelled = list[tuple[Sky, Truth]]


@dataclass
class Answer:
    """What a method found in one sky.

    `halos` are its rows of halos.csv and `facts` its row of skies.csv. `tables` holds any other
    rows by name, and `arrays` the draws.
    """

    halos: list[Row]
    facts: Row
    tables: dict[str, list[Row]] = dataclasses.field(default_factory=dict)
    arrays: dict[str, Array] = dataclasses.field(default_factory=dict)

    @property
    def positions(self) -> Array:
        return np.array([complex(halo["x"], halo["y"]) for halo in self.halos], complex)

    def matched_draws(self) -> Array:
        """The draws that have the answer's count, as [draw, halo, lens] in the answer's order."""
        draws = self.arrays["draws"]
        draws = draws.reshape(-1, *draws.shape[2:])
        counts = np.isfinite(draws[..., 0]).sum(1)
        return draws[counts == len(self.halos), : len(self.halos)]


@dataclass(frozen=True)
class Training:
    """A trained model, with a row for each fitted value and facts about the fit."""

    model: Any
    summary: list[Row]
    facts: Row
