"""How many halos there are of each mass and redshift: a survey's prior."""

import numpy as np
from scipy import interpolate

from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology
from darkworlds_cli.lensing.distributions import Distribution, LogNormal
from darkworlds_cli.lensing.population import Physical
from darkworlds_cli.sky import Array

# log₁₀ of dn / d ln M200c in a comoving Mpc³, [z, mass], from Tinker et al. (2008) with H₀ = 70,
# Ωₘ = 0.3 and σ₈ = 0.81. scripts/mass_function.py prints it.
_REDSHIFTS, _LOG_MASSES = (0.0, 0.4, 0.8, 1.2, 1.6), np.linspace(12.5, 16, 8)
_LOG_DENSITY = [
    [-3.24, -3.71, -4.22, -4.8, -5.55, -6.65, -8.61, -12.58],
    [-3.23, -3.73, -4.28, -4.94, -5.83, -7.23, -9.78, -15.04],
    [-3.26, -3.79, -4.41, -5.2, -6.33, -8.18, -11.65, -18.95],
    [-3.32, -3.91, -4.63, -5.59, -7.03, -9.48, -14.18, -24.2],
    [-3.43, -4.09, -4.93, -6.1, -7.93, -11.12, -17.35, -30.73],
]
_log_density = interpolate.RectBivariateSpline(_REDSHIFTS, _LOG_MASSES, _LOG_DENSITY)

# A halo of 1e14 solar masses at z = 0 has about this concentration, and others scale as below.
CONCENTRATION = LogNormal(mean=1.53, sd=0.33)
_MASS_POWER, _REDSHIFT_POWER = -0.085, -0.45


def abundance(cosmology: Cosmology, near: Array, far: Array, mass: Array) -> Array:
    """Halos between two redshifts, on a square arcsecond and in a unit of ln M200."""
    volume = ARCSEC**2 * (cosmology.distance(far) ** 3 - cosmology.distance(near) ** 3) / 3
    return volume * 10 ** _log_density.ev((near + far) / 2, np.log10(mass))


def usual_concentration(mass: Array, z: Array | float) -> Array:
    return np.exp(CONCENTRATION.mean) * (mass / 1e14) ** _MASS_POWER * (1 + z) ** _REDSHIFT_POWER


def physical_prior(mass: Distribution) -> Physical:
    """With these concentrations."""
    return Physical(mass, CONCENTRATION, _MASS_POWER, _REDSHIFT_POWER)
