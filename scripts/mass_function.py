"""Print the table of the halo mass function that surveys/mass_function.py holds. Needs colossus.

Usage: python scripts/mass_function.py
"""

import numpy as np
from colossus.cosmology import cosmology
from colossus.lss import mass_function

H, REDSHIFTS, MASSES = 0.7, (0.0, 0.4, 0.8, 1.2, 1.6), np.logspace(12.5, 16, 8)

cosmology.setCosmology(
    "usual", flat=True, H0=100 * H, Om0=0.3, Ob0=0.046, sigma8=0.81, ns=0.965, persistence=""
)
for z in REDSHIFTS:
    density = mass_function.massFunction(MASSES * H, z, "M", "dndlnM", "200c", "tinker08")
    print([round(float(value), 2) for value in np.log10(density * H**3)])
