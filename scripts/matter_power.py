"""Print the table of the matter power spectrum that lensing/cosmic_shear.py holds. Needs camb.

Usage: python scripts/matter_power.py
"""

import camb
import numpy as np

REDSHIFTS, WAVENUMBERS = (0.0, 0.5, 1.0, 2.0, 4.0), np.logspace(-3, 3, 13)

settings = camb.set_params(H0=70, ombh2=0.0224, omch2=0.1240, ns=0.965, As=2.0e-9)
power = camb.get_matter_power_interpolator(
    settings, zmax=4.1, kmax=50, hubble_units=False, k_hunit=False, extrap_kmax=2e3
)
for z in REDSHIFTS:
    print([round(float(value), 2) for value in np.log10(power.P(z, WAVENUMBERS))])
settings.set_matter_power(redshifts=[0])
print("sigma8", camb.get_results(settings).get_sigma8_0())
