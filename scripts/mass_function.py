"""Compare the mass function with colossus's, whose spectrum has baryon wiggles. Needs colossus.

Each row has Ωₘ, σ₈ and the largest relative error at each redshift. That is over the masses from
1e12 to 5e15 that are common enough for the visible universe to hold one such halo.

Usage: python scripts/mass_function.py
"""

import numpy as np
from colossus.cosmology.cosmology import setCosmology
from colossus.lss.mass_function import massFunction

from darkworlds_cli.catalogues.surveys.mass_function import number_density
from darkworlds_cli.lensing.cosmology import Cosmology

H, REDSHIFTS, MASSES = 0.7, (0, 0.5, 1, 2, 3, 4), np.geomspace(1e12, 5e15, 80)
UNIVERSES = (0.3, 0.81), (0.35, 0.81), (0.3, 0.7), (0.25, 0.95), (0.1, 1.2), (1.0, 0.5)
RAREST = 1e-12  # in a Mpc³

print("z:", *REDSHIFTS)
for matter, sigma8 in UNIVERSES:
    settings = {"H0": 100 * H, "Om0": matter, "Ob0": 0.046, "sigma8": sigma8, "ns": 0.965}
    setCosmology("compared", flat=True, relspecies=False, persistence="", **settings)
    cosmology, errors = Cosmology(None, None, 100 * H, matter, sigma8=sigma8), []
    for z in REDSHIFTS:
        expected = H**3 * massFunction(MASSES * H, z, "M", "dndlnM", "200c", "tinker08")
        found, is_common = number_density(cosmology, MASSES, np.array(z)), expected > RAREST
        errors.append(np.abs(found[is_common] / expected[is_common] - 1).max(initial=0))
    print(matter, sigma8, np.round(errors, 2))
