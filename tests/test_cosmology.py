"""The mass function and cosmic shear follow the config's universe."""

import numpy as np
import pytest
from colossus.cosmology.cosmology import setCosmology
from colossus.lss.mass_function import massFunction

from darkworlds_cli.catalogues.surveys.mass_function import number_density
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology

MULTIPOLES = np.array([100, 300, 1000, 3000, 10_000])
# Ωₘ, σ₈, the sources' redshift and C(ℓ), from CAMB 2.1.0. scripts/matter_power.py prints them.
CAMB = [
    (0.3, 0.81, 0.3, [6.41e-10, 1.78e-10, 3.76e-11, 5.35e-12, 4.16e-13]),
    (0.3, 0.81, 1, [7.55e-09, 1.74e-09, 3.95e-10, 8.95e-11, 1.00e-11]),
    (0.3, 0.81, 20, [9.83e-08, 3.25e-08, 5.61e-09, 1.04e-09, 1.68e-10]),
    (0.35, 0.81, 1, [8.86e-09, 2.19e-09, 5.03e-10, 1.14e-10, 1.30e-11]),
    (0.35, 0.81, 3, [3.56e-08, 1.02e-08, 1.98e-09, 4.71e-10, 7.47e-11]),
    (0.3, 0.7, 1, [5.60e-09, 1.22e-09, 2.58e-10, 6.03e-11, 7.19e-12]),
    (0.3, 0.7, 20, [7.34e-08, 2.41e-08, 3.98e-09, 6.88e-10, 1.08e-10]),
    (0.25, 0.95, 0.3, [6.94e-10, 2.04e-10, 4.01e-11, 5.34e-12, 3.97e-13]),
    (0.25, 0.95, 3, [4.35e-08, 1.07e-08, 2.02e-09, 4.83e-10, 7.18e-11]),
]


@pytest.mark.parametrize("hubble", [70, 100])
@pytest.mark.parametrize(("matter", "sigma8", "z", "expected"), CAMB)
def test_cosmic_shear_is_cambs(hubble, matter, sigma8, z, expected):
    cosmology = Cosmology(None, None, hubble, matter, sigma8=sigma8)
    power = cosmic_shear.power_of(cosmology, np.array([z]), np.ones(1))
    found = cosmic_shear.spectrum(power, MULTIPOLES * ARCSEC) * ARCSEC**2
    np.testing.assert_allclose(found, expected, rtol=0.07)


@pytest.mark.parametrize(
    ("hubble", "matter", "sigma8"), [(70, 0.3, 0.81), (100, 0.35, 0.81), (50, 0.25, 0.95)]
)
def test_the_mass_function_is_colossuss(hubble, matter, sigma8):
    """Colossus's masses and lengths are in h units, and its spectrum has baryon wiggles."""
    settings = {"H0": 70, "Om0": matter, "Ob0": 0.046, "sigma8": sigma8, "ns": 0.965}
    setCosmology("compared", flat=True, relspecies=False, persistence="", **settings)
    cosmology, h = Cosmology(None, None, hubble, matter, sigma8=sigma8), hubble / 100
    masses = np.geomspace(1e12, 3e15, 30)
    for z in (0, 0.4, 1, 2, 4):
        expected = massFunction(masses, z, "M", "dndlnM", "200c", "tinker08")
        found = number_density(cosmology, masses / h, np.array(z)) / h**3
        exists = expected > 1e-12  # about one in the visible universe
        np.testing.assert_allclose(found[exists], expected[exists], rtol=0.06)
