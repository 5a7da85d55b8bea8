"""From lenses measured in arcseconds to masses, in flat ΛCDM."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from darkworlds_cli.lensing.profiles import Profile
from darkworlds_cli.settings import Positive, Settings
from darkworlds_cli.sky import Array

Redshift = Annotated[float, Meta(gt=0, le=20)]


class Cosmology(Settings, frozen=True):
    """The `cosmology` section of a config."""

    z_lens: Redshift | None
    z_source: Redshift | None
    hubble: Positive  # H₀, in km/s/Mpc
    matter: Annotated[float, Meta(gt=0, le=1)]  # Ωₘ

    def __post_init__(self) -> None:
        if (self.z_lens is None) != (self.z_source is None):
            raise ValueError("give both --z-lens and --z-source, or neither")
        if self.z_lens and self.z_source and self.z_source <= self.z_lens:
            raise ValueError("z_source must be above z_lens")

    def mass_and_concentration(
        self, profile: Profile, strength: Array, radius: Array
    ) -> tuple[Array, Array]:
        """M200c in solar masses, and c = r200 / radius, for lengths in arcseconds.

        A halo's density scale is (strength / radius) Σ_crit / (its radius in Mpc). Inside r200
        its mean density is 200 ρ_crit, so M200c = (4π/3) 200 ρ_crit r200³.
        """
        from astropy import constants, units
        from astropy.cosmology import FlatLambdaCDM

        assert self.z_lens is not None
        assert profile.concentration is not None
        cosmology = FlatLambdaCDM(self.hubble, self.matter)
        near, far = cosmology.comoving_distance([self.z_lens, self.z_source])
        distance = near / (1 + self.z_lens)
        sigma_crit = constants.c**2 / (4 * np.pi * constants.G * distance * (1 - near / far))
        rho_crit = cosmology.critical_density(self.z_lens)
        scale = distance * np.radians(radius / 3600)
        overdensity = (strength / radius * sigma_crit / (scale * rho_crit)).to_value(1)
        concentration = profile.concentration(overdensity)
        mass = 800 / 3 * np.pi * rho_crit * (concentration * scale) ** 3
        return mass.to_value(units.solMass), concentration
