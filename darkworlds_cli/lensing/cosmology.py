"""Distances and densities in flat ΛCDM. Lengths are in Mpc, and masses in solar masses."""

import functools
import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.sky import Array, LensPlane

Redshift = Annotated[float, Meta(gt=0, le=20)]

ARCSEC = math.radians(1 / 3600)
LIGHT = 299_792.458  # km/s
_STEP = 0.001
_GRAVITY = 4.300917e-9  # in Mpc (km/s)² for a solar mass


class Cosmology(Settings, frozen=True):
    """The `cosmology` section of a config."""

    z_lens: Redshift | None
    z_source: Redshift | None
    hubble: Positive  # H₀, in km/s/Mpc
    matter: Annotated[float, Meta(gt=0, le=1)]  # Ωₘ
    cosmic_shear: Annotated[float, Meta(ge=0, le=10)] = 1.0  # scales its amplitude

    def __post_init__(self) -> None:
        if self.z_lens and self.z_source and self.z_source <= self.z_lens:
            raise ValueError("z_source must be above z_lens")

    def distance(self, z: Array | float) -> Array:
        """Comoving."""
        table, place = _distance_table(self.matter), np.log1p(z) / _STEP
        below = np.minimum(place.astype(int), len(table) - 2)
        return LIGHT / self.hubble * (table[below] + (place - below) * np.diff(table)[below])

    def efficiency(self, z_lens: Array | float, z_source: Array | float) -> Array:
        """β = D_ls / D_s, to which lensing is proportional. It is 0 in front of the lens."""
        return np.maximum(1 - self.distance(z_lens) / (self.distance(z_source) + 1e-9), 0)

    def plane(self, z_lens: Any, efficiency: Any) -> LensPlane:
        """For sources of this mean β. Given arrays, it holds an array for each value."""
        distance: Any = self.distance(z_lens) / (1 + z_lens)
        today = 3 * self.hubble**2 / (8 * math.pi * _GRAVITY)
        matter = self.matter * (1 + z_lens) ** 3
        return LensPlane(
            z=z_lens,
            arcsec=distance * ARCSEC,
            sigma_crit=LIGHT**2 / (4 * math.pi * _GRAVITY * distance * efficiency),
            rho_crit=today * (matter + 1 - self.matter),
            rho_matter=today * matter,
        )


@functools.cache
def _distance_table(matter: float) -> Array:
    """The comoving distance in units of c / H₀, at each step of ln(1 + z)."""
    stretch = np.exp(_STEP * (np.arange(6000) + 0.5))
    return np.append(0, np.cumsum(_STEP * stretch / np.sqrt(matter * stretch**3 + 1 - matter)))
