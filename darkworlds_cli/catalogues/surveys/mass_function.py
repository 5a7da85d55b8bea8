"""How many halos there are of each mass and redshift: a survey's prior."""

import math

import numpy as np

from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology
from darkworlds_cli.lensing.distributions import Distribution, LogNormal, Tabulated
from darkworlds_cli.lensing.matter_power import LOG_RADII, log_variance
from darkworlds_cli.lensing.population import Physical
from darkworlds_cli.sky import Array

# Tinker et al. (2008, table 2): A, a, b and c today, for halos of these times the mean density.
_OVERDENSITIES = 200, 300, 400, 600, 800, 1200, 1600, 2400
_TINKER = [
    [0.186, 0.200, 0.212, 0.218, 0.248, 0.255, 0.260, 0.260],
    [1.47, 1.52, 1.56, 1.61, 1.87, 2.13, 2.30, 2.53],
    [2.57, 2.25, 2.05, 1.87, 1.59, 1.51, 1.46, 1.44],
    [1.19, 1.27, 1.34, 1.45, 1.58, 1.80, 1.97, 2.24],
]

# A halo of 1e14 solar masses / h70 at z = 0 has about this concentration. Others scale as below.
CONCENTRATION = LogNormal(mean=1.53, sd=0.33)
_MASS_POWER, _REDSHIFT_POWER = -0.085, -0.45
DIFFUSE = 0.7  # of cosmic shear's amplitude. A survey's heavy halos make the rest


def abundance(cosmology: Cosmology, near: Array, far: Array, mass: Array) -> Array:
    """Halos between two redshifts, on a square arcsecond and in a unit of ln M200."""
    volume = ARCSEC**2 * (cosmology.distance(far) ** 3 - cosmology.distance(near) ** 3) / 3
    return volume * number_density(cosmology, mass, (near + far) / 2)


def number_density(cosmology: Cosmology, mass: Array, z: Array) -> Array:
    """dn / d ln M200 = f(σ) (ρₘ / M) |d ln σ / d ln M|, in a comoving Mpc³.

    σ is that of the linear density in spheres that hold the mass M, and f is Tinker's
    A ((σ / b)^−a + 1) exp(−c / σ²), which changes with redshift by his equations 5 to 8.
    """
    volume, today = mass / cosmology.rho_matter, log_variance(cosmology)
    log_radius = np.log(cosmology.h70 * np.cbrt(volume * 3 / (4 * math.pi)))
    sigma = cosmology.growth(z) * np.exp(np.interp(log_radius, LOG_RADII, today) / 2)
    slope = np.interp(log_radius, LOG_RADII, np.gradient(today, LOG_RADII)) / 6
    overdensity = 200 / cosmology.matter_at(z)
    height, a, b, c = (np.interp(overdensity, _OVERDENSITIES, row) for row in _TINKER)
    alpha = 10 ** -((0.75 / np.log10(overdensity / 75)) ** 1.2)
    height, a, b = height * (1 + z) ** -0.14, a * (1 + z) ** -0.06, b * (1 + z) ** -alpha
    return height * ((sigma / b) ** -a + 1) * np.exp(-c / sigma**2) * -slope / volume


def masses_above(cosmology: Cosmology, lightest: float, z: float) -> Tabulated:
    """Of the halos at one redshift, in 1e14 solar masses / h70."""
    edges = np.geomspace(lightest, 1e16 / cosmology.h70, 400)
    odds = number_density(cosmology, np.sqrt(edges[1:] * edges[:-1]), np.array(z))
    return Tabulated.of(edges * cosmology.h70 / 1e14, odds + 1e-300)


def usual_concentration(cosmology: Cosmology, mass: Array, z: Array | float) -> Array:
    scaling = (mass * cosmology.h70 / 1e14) ** _MASS_POWER * (1 + z) ** _REDSHIFT_POWER
    return np.exp(CONCENTRATION.mean) * scaling


def random_concentration(
    cosmology: Cosmology, mass: Array, z: Array, rng: np.random.Generator
) -> Array:
    return usual_concentration(cosmology, mass, z) * rng.lognormal(0, CONCENTRATION.sd, z.shape)


def physical_prior(mass: Distribution) -> Physical:
    """With these concentrations."""
    return Physical(mass, CONCENTRATION, _MASS_POWER, _REDSHIFT_POWER)
