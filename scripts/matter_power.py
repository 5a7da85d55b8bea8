"""Compare cosmic shear's spectrum with CAMB's. Needs camb.

Each row has Ωₘ, σ₈, the sources' redshift and CAMB's C(ℓ), as tests/test_cosmology.py holds them.
The package's C(ℓ) over CAMB's follows. CAMB uses HMcode, which is independent of halofit.

Usage: python scripts/matter_power.py
"""

import camb
import numpy as np

from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import ARCSEC, LIGHT, Cosmology

H, BARYONS, MULTIPOLES = 0.7, 0.046, np.array([100, 300, 1000, 3000, 10_000])
UNIVERSES = (0.3, 0.81), (0.35, 0.81), (0.3, 0.7), (0.25, 0.95), (0.1, 1.2), (1.0, 0.5)


def camb_results(matter, sigma8):
    def results(amplitude):
        settings = camb.set_params(
            H0=100 * H,
            ombh2=BARYONS * H**2,
            omch2=(matter - BARYONS) * H**2,
            mnu=0,
            WantCls=False,
            DoLensing=False,
            ns=0.965,
            As=amplitude,
            halofit_version="mead2020",
            nonlinear=True,
            redshifts=np.expm1(np.linspace(np.log(21), 0, 30)),
            kmax=50,
        )
        return camb.get_results(settings)

    return results(2e-9 * (sigma8 / results(2e-9).get_sigma8_0()) ** 2)


def limber(results, matter, z_source):
    power = results.get_matter_power_interpolator(
        hubble_units=False, k_hunit=False, extrap_kmax=1e5
    )
    far = results.comoving_radial_distance(z_source)
    chi = far * (np.arange(500) + 0.5) / 500
    z = results.redshift_at_comoving_radial_distance(chi)
    kernel = 1.5 * matter * (100 * H / LIGHT) ** 2 * (1 + z) * (1 - chi / far)
    return [far * np.mean(kernel**2 * power.P(z, ell / chi, grid=False)) for ell in MULTIPOLES]


for matter, sigma8 in UNIVERSES:
    results = camb_results(matter, sigma8)
    cosmology = Cosmology(None, None, 100 * H, matter, sigma8=sigma8)
    for z in (0.3, 1, 3, 20):
        expected = limber(results, matter, z)
        power = cosmic_shear.power_of(cosmology, np.array([z]), np.ones(1))
        ratios = cosmic_shear.spectrum(power, MULTIPOLES * ARCSEC) * ARCSEC**2 / expected
        values = ", ".join(f"{value:.2e}" for value in expected)
        print(f"({matter}, {sigma8}, {z}, [{values}]),", ratios.round(2))
