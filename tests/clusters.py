"""Simulated clusters, from astropy's distances and textbook formulas. Nothing here is ours."""

import numpy as np
from astropy import constants, units
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from scipy import optimize

UNIVERSE = FlatLambdaCDM(70, 0.3)
RA, DEC = 150.0, 0.0  # on the equator, where a small field is flat
_Z = np.linspace(0, 6, 1201)
_DISTANCES = UNIVERSE.comoving_distance(_Z).value


def beta(z_lens, z):
    return np.maximum(1 - np.interp(z_lens, _Z, _DISTANCES) / np.interp(z, _Z, _DISTANCES), 0)


def mpc_per_arcsec(z):
    return UNIVERSE.angular_diameter_distance(z).value * np.radians(1 / 3600)


def critical_density(z):
    return UNIVERSE.critical_density(z).to_value("solMass / Mpc3")


def sigma_crit(z_lens, z_source):
    """In solar masses a square Mpc."""
    lens, source = (UNIVERSE.angular_diameter_distance(z) for z in (z_lens, z_source))
    between = source - lens * (1 + z_lens) / (1 + z_source)
    density = constants.c**2 / (4 * np.pi * constants.G) * source / (lens * between)
    return density.to_value(units.solMass / units.Mpc**2)


def enclosed(x):
    """An NFW halo's mass inside x scale radii, over 4π ρₛ rₛ³."""
    return np.log1p(x) - x / (1 + x)


def plain_mass(kappa_s, radius, density, z=0.3):
    """Inside the sphere of this mean density, for a radius in arcseconds and sources at z = 1."""
    scale = radius * mpc_per_arcsec(z)
    rho_s = kappa_s * sigma_crit(z, 1.0) / scale
    x = optimize.brentq(lambda x: 3 * rho_s * enclosed(x) / x**3 - density, 0.01, 100)
    return 4 * np.pi * rho_s * scale**3 * enclosed(x)


def plain_m200(kappa_s, radius):
    return plain_mass(kappa_s, radius, 200 * critical_density(0.3))


def nfw_field(offsets, m200, c200=4.0, z_lens=0.3, z=1.0):
    """κ and γ at complex offsets in arcseconds (Wright & Brainerd 2000)."""
    scale = np.cbrt(m200 / (800 / 3 * np.pi * critical_density(z_lens))) / c200
    kappa_s = m200 / (4 * np.pi * scale**2 * enclosed(c200)) / sigma_crit(z_lens, 5.0)
    kappa_s = kappa_s * beta(z_lens, z) / beta(z_lens, 5.0)
    x = abs(offsets) * mpc_per_arcsec(z_lens) / scale
    f = abs(np.arccos(1 / x + 0j) / np.sqrt(x * x - 1 + 0j))
    kappa, mean = 2 * kappa_s * (1 - f) / (x * x - 1), 4 * kappa_s * (np.log(x / 2) + f) / x**2
    return kappa, -(mean - kappa) * offsets / offsets.conj()


def on_sky(position):
    """RA and Dec, from arcseconds west + i·north."""
    return RA - np.real(position) / 3600, DEC + np.imag(position) / 3600


def position_of(halo):
    return 3600 * ((RA - halo["ra"]) + 1j * (halo["dec"] - DEC))


def field(halos, seed=0, size=6000, side=1000.0, noise=0.25, z_lens=0.3, z=None):
    """A catalogue behind halos {position: M200}, with c = 4. Without `z`, its sources are at 1."""
    rng = np.random.default_rng(seed)
    places = side * (rng.random(size) + 1j * rng.random(size) - 0.5 - 0.5j)
    kappa = gamma = np.zeros(size)
    for position, mass in halos.items():
        more = nfw_field(places - position, mass, 4.0, z_lens, 1.0 if z is None else z)
        kappa, gamma = kappa + more[0], gamma + more[1]
    e = gamma * (1 - kappa) / np.maximum((1 - kappa) ** 2, abs(gamma) ** 2)
    e = e + noise * (rng.standard_normal(size) + 1j * rng.standard_normal(size))
    ra, dec = on_sky(places)
    return Table(
        {"ra": ra, "dec": dec, "e1": e.real, "e2": e.imag} | ({} if z is None else {"z": z})
    )


def shapes(catalogue):
    return np.array(catalogue["e1"] + 1j * catalogue["e2"])


def with_shapes(catalogue, e):
    catalogue = catalogue.copy()
    catalogue["e1"], catalogue["e2"] = e.real, e.imag
    return catalogue


def saved(catalogue, path):
    path.parent.mkdir(exist_ok=True)
    catalogue.write(path, overwrite=True)
    return path
