"""Distances and densities in flat ΛCDM. Lengths are in Mpc, and masses in solar masses."""

import functools
import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.sky import Array, LensPlane

ARCSEC = math.radians(1 / 3600)
LIGHT = 299_792.458  # km/s
TYPICAL_Z_LENS = 0.3  # where it is not known
_STEP = 0.001
_GRAVITY = 4.300917e-9  # in Mpc (km/s)² for a solar mass

# What a file of n(z) becomes: some equally likely redshifts for each bin.
Redshifts = Annotated[
    tuple[Annotated[tuple[float, ...], Meta(min_length=1)], ...], Meta(min_length=1)
]


class Cosmology(Settings, frozen=True):
    """The `cosmology` section of a config."""

    z_lens: Annotated[float, Meta(gt=0, le=4)] | None
    z_source: Annotated[float, Meta(gt=0, le=20)] | Redshifts | None
    hubble: Annotated[float, Meta(ge=30, le=150)]  # H₀, in km/s/Mpc
    matter: Annotated[float, Meta(ge=0.1, le=1)]  # Ωₘ
    cosmic_shear: Annotated[float, Meta(ge=0, le=10)] = 1.0  # scales its amplitude
    sigma8: Annotated[float, Meta(ge=0.5, le=1.2)] = 0.81

    def __post_init__(self) -> None:
        if self.z_lens and self.effective_z and self.effective_z <= self.z_lens:
            raise ValueError("z_source must be above z_lens")

    @property
    def effective_z(self) -> float | None:
        """`z_source`, if that is one number."""
        return None if isinstance(self.z_source, tuple) else self.z_source

    @property
    def bins(self) -> int:
        """Of `z_source`, if that is an n(z)."""
        return len(self.z_source) if isinstance(self.z_source, tuple) else 1

    @property
    def h70(self) -> float:
        """H₀ / 70. The package's own masses and lengths are divided by it, to give the user's."""
        return self.hubble / 70

    @property
    def rho_matter(self) -> float:
        """Matter's mean density today."""
        return self.matter * 3 * self.hubble**2 / (8 * math.pi * _GRAVITY)

    def matter_at(self, z: Array | float) -> Array | float:
        """Ωₘ(z)."""
        return self.matter / (self.matter + (1 - self.matter) / (1 + z) ** 3)

    def growth(self, z: Array) -> Array:
        """D(z): the size of small ripples in the density, relative to today's."""
        from scipy.special import hyp2f1  # slow to import, and reading a config does not need it

        then, now = (hyp2f1(1 / 3, 1, 11 / 6, 1 - 1 / self.matter_at(at)) for at in (z, 0))
        return then / now / (1 + z)

    def distance(self, z: Array | float) -> Array:
        """Comoving."""
        table, place = _distance_table(self.matter), np.log1p(z) / _STEP
        below = np.minimum(place.astype(int), len(table) - 2)
        hubble_lengths = table[below] + (place - below) * (table[below + 1] - table[below])
        return LIGHT / self.hubble * hubble_lengths

    def efficiency(self, z_lens: Array | float, z_source: Array | float) -> Array:
        """β = D_ls / D_s, to which lensing is proportional. It is 0 in front of the lens."""
        return np.maximum(1 - self.distance(z_lens) / (self.distance(z_source) + 1e-9), 0)

    def plane(self, z_lens: Any, efficiency: Any) -> LensPlane:
        """For sources of this mean β. Given arrays, it holds an array for each value."""
        distance: Any = self.distance(z_lens) / (1 + z_lens)
        rho_matter = self.rho_matter * (1 + z_lens) ** 3
        return LensPlane(
            z=z_lens,
            arcsec=distance * ARCSEC,
            sigma_crit=LIGHT**2 / (4 * math.pi * _GRAVITY * distance * efficiency),
            rho_crit=rho_matter / self.matter_at(z_lens),
            rho_matter=rho_matter,
            h70=self.h70,
        )


@functools.cache
def _distance_table(matter: float) -> Array:
    """The comoving distance in units of c / H₀, at each step of ln(1 + z)."""
    stretch = np.exp(_STEP * (np.arange(6000) + 0.5))
    return np.append(0, np.cumsum(_STEP * stretch / np.sqrt(matter * stretch**3 + 1 - matter)))
