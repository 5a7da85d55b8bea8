"""A lens is one halo as the physics sees it: a position, a profile and that profile's scales."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from darkworlds_cli.sky import Array

# Compiled code and run folders hold a lens as a row of these numbers.
LENS_COLUMNS = ("x", "y", "strength", "radius", "a", "b", "mass", "profile")
X, Y, STRENGTH, RADIUS, A, B, MASS, PROFILE = range(len(LENS_COLUMNS))
NFW = 1  # the index of the profile that matched filters look for


def _column(index: int, meaning: str) -> Any:
    return property(lambda self: self.values[..., index], doc=meaning)


@dataclass(frozen=True)
class Lenses:
    """An array of lenses, of any shape, whose columns have names. Indexing picks lenses."""

    values: Array  # [..., LENS_COLUMNS]

    x = _column(X, "In the sky's unit of length.")
    y = _column(Y, "In the sky's unit of length.")
    strength = _column(STRENGTH, "A length: the convergence and shear go as strength / radius.")
    radius = _column(RADIUS, "The profile's scale radius or core.")
    a = _column(A, "The potential's ellipticity along the axes.")
    b = _column(B, "The potential's ellipticity along the diagonals.")
    mass = _column(MASS, "In the model's own unit. For a catalogue, M200 in solar masses, or NaN.")
    profile = _column(PROFILE, "An index into `lensing.profiles.PROFILES`, or that of a table.")

    @classmethod
    def zeros(cls, *shape: int) -> "Lenses":
        return cls(np.zeros((*shape, len(LENS_COLUMNS))))

    @property
    def positions(self) -> Array:
        """As complex x + iy."""
        return self.x + 1j * self.y

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> "Lenses":
        return Lenses(self.values[index])

    def typical(self) -> "Lenses":
        """Of draws [draw, halo]: each halo's medians, among those of the commonest profile."""
        profiles, counts = np.unique(self.profile[:, :1], return_counts=True)
        is_usual = (self.profile[:, :1] == profiles[counts == counts.max(initial=0)][:1]).all(1)
        return Lenses(np.median(self.values[is_usual], axis=0).astype(float))

    def reshape(self, *shape: int) -> "Lenses":
        return Lenses(self.values.reshape(*shape, len(LENS_COLUMNS)))
