"""Between a lens, which is measured in arcseconds, and a halo's mass and concentration.

M200 is the mass inside the radius r200, within which the mean density is 200 times the critical
one. So M200 = (4π/3) 200 ρ_crit r200³, and the concentration c200 is r200 over the scale radius.
"""

import math

import numpy as np

from darkworlds_cli.lenses import NFW, Lenses
from darkworlds_cli.lensing.profiles import Profile, load_profile
from darkworlds_cli.sky import Array, LensPlane


def masses(lenses: Lenses, profile: Profile, plane: LensPlane) -> dict[str, Array]:
    """m200, m500, m200m (200 times the mean density of matter), r200 in Mpc, and c200.

    An elliptical halo has those of the round one whose contours of κ have the same areas.
    """
    assert profile.concentration is not None
    strength, radius = lenses.strength.astype(float), lenses.radius.astype(float)
    # To second order in the potential's ellipticity, and where κ falls as 1 / r.
    strength *= 1 + (lenses.a**2 + lenses.b**2) / 2
    scale = radius * plane.arcsec
    density = strength / radius * plane.sigma_crit / scale
    means = {
        "m200": 200 * plane.rho_crit,
        "m500": 500 * plane.rho_crit,
        "m200m": 200 * plane.rho_matter,
    }
    radii = {name: scale * profile.concentration(200 * density / m) for name, m in means.items()}
    found = {name: 4 / 3 * math.pi * means[name] * r**3 for name, r in radii.items()}
    return found | {"r200": radii["m200"], "c200": radii["m200"] / scale}


def known_masses(lenses: Lenses, plane: LensPlane | None) -> dict[str, Array]:
    """There are none without a plane, or unless the lenses share a profile that has an M200."""
    indices = np.unique(lenses.profile[np.isfinite(lenses.profile)]).astype(int)
    if plane is None or len(indices) != 1:
        return {}
    profile = load_profile(indices[0])
    return masses(lenses, profile, plane) if profile.concentration else {}


def axis_ratio(lenses: Lenses) -> Array:
    """Of the contours of κ, which are flatter than the potential's.

    An NFW halo's grow flatter outwards, so its ratio is that at the scale radius.
    """
    ellipticity = np.hypot(lenses.a, lenses.b)
    return ((1 - ellipticity) / (1 + ellipticity)) ** np.where(lenses.profile == NFW, 1.2, 1.5)


def nfw_scales(m200: Array, c200: Array, plane: LensPlane) -> tuple[Array, Array]:
    """The strength and the radius of a round NFW halo, in arcseconds."""
    scale = np.cbrt(m200 / (800 / 3 * math.pi * plane.rho_crit)) / c200
    kappa = m200 / (4 * math.pi * scale**2 * (np.log1p(c200) - c200 / (1 + c200)))
    radius = scale / plane.arcsec
    return kappa / plane.sigma_crit * radius, radius
