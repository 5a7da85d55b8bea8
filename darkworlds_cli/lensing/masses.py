"""M200 and concentration of NFW lenses whose lengths are arcseconds."""

import numpy as np

from darkworlds_cli.sky import Array


def mass_and_concentration(
    strength: Array, radius: Array, z_lens: float, z_source: float, hubble: float, matter: float
) -> tuple[Array, Array]:
    """Solar masses within the sphere of 200 times the critical density, in flat ΛCDM."""
    from astropy import constants, units
    from astropy.cosmology import FlatLambdaCDM

    cosmology = FlatLambdaCDM(hubble, matter)
    near, far = cosmology.comoving_distance([z_lens, z_source])
    distance = near / (1 + z_lens)
    critical_sheet = constants.c**2 / (4 * np.pi * constants.G * distance * (1 - near / far))
    density = cosmology.critical_density(z_lens)
    scale = distance * np.radians(radius / 3600)
    contrast = (strength / radius * critical_sheet / (scale * density)).to_value(1)

    c = np.geomspace(0.01, 1000, 4000)
    concentration = np.interp(contrast, 200 / 3 * c**3 / (np.log1p(c) - c / (1 + c)), c)
    mass = 800 / 3 * np.pi * density * (concentration * scale) ** 3
    return mass.to_value(units.solMass), concentration
