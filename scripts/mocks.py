"""Shear catalogues with a known truth, made without darkworlds.

Needs galsim, camb, colossus, astropy and scipy.

    python scripts/mocks.py cluster OUT --fields 50 --mass 5e14   30' fields, one cluster each
    python scripts/mocks.py blank OUT --fields 50                 the same with no cluster
    python scripts/mocks.py survey OUT --degrees 5                a masked square of many clusters

OUT gets catalogues/*.fits with ra, dec, e1, e2, z (photometric), and truth.csv.
Shapes refer to +x west and +y north. Masses are M200c in solar masses, for H0 = 70 and Om = 0.3.
"""

import argparse
import functools
import itertools
import warnings
from pathlib import Path

import camb
import galsim
import numpy as np
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from astropy.wcs import WCS
from colossus.cosmology import cosmology
from colossus.lss import mass_function
from scipy import ndimage, spatial

warnings.filterwarnings("ignore", module="galsim")

H, MATTER, SIGMA8 = 0.7, 0.3, 0.8
REDSHIFTS = np.linspace(0, 4, 801)
DISTANCES = FlatLambdaCDM(100 * H, MATTER).comoving_distance(REDSHIFTS).value
SLABS = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.1, 1.5, 2.2])


def distance(z):
    return np.interp(z, REDSHIFTS, DISTANCES)


def efficiency(z_lens, z_source):
    """D_ls / D_s, which is 0 for a source in front of the lens."""
    return np.maximum(1 - distance(z_lens) / distance(z_source), 0)


@functools.cache
def matter_power():
    """Halofit's P(z, k), in Mpc."""
    settings = camb.set_params(
        H0=100 * H, ombh2=0.0224, omch2=MATTER * H * H - 0.0230, ns=0.96, As=2.0e-9
    )
    return camb.get_matter_power_interpolator(
        settings,
        zs=np.linspace(0, 2.3, 12),
        kmax=20,
        hubble_units=False,
        k_hunit=False,
        extrap_kmax=5e3,
    )


@functools.cache
def slab_power(slab):
    """Multipoles, and one slab's convergence power at them for sources infinitely far (Limber)."""
    near, far = SLABS[slab : slab + 2]
    z, ells = (near + far) / 2, np.geomspace(5, 3e5, 100)
    strength = 1.5 * MATTER * (H / 2997.92) ** 2 * (1 + z)
    return ells, strength**2 * (distance(far) - distance(near)) * matter_power().P(
        z, ells / distance(z)
    )


def cosmic_shear(x, y, z, side, rng, share=1.0):
    """Gaussian large-scale structure at each galaxy, with `share` of the full power."""
    box = side + 3600
    cells = int(box / (12 if side < 4000 else 20)) // 2 * 2
    waves = 2 * np.pi * np.fft.fftfreq(cells, np.radians(box / cells / 3600))
    ell = waves + 1j * waves[:, None]
    ell[0, 0] = 1e-9
    places = [(y / box + 0.5) * cells, (x / box + 0.5) * cells]
    kappa, gamma = np.zeros(len(x)), np.zeros(len(x), complex)
    for slab in range(len(SLABS) - 1):
        power = share * np.interp(abs(ell), *slab_power(slab), left=0)
        modes = (
            np.fft.fft2(rng.standard_normal((cells, cells)))
            * np.sqrt(power)
            * cells
            / np.radians(box / 3600)
        )
        weight = efficiency(SLABS[slab : slab + 2].mean(), z)
        kappa += weight * ndimage.map_coordinates(np.fft.ifft2(modes).real, places, order=1)
        gamma += weight * ndimage.map_coordinates(
            np.fft.ifft2(modes * ell / ell.conj()), places, order=1
        )
    return kappa, gamma


def concentration(mass, z, rng):
    """Duffy et al. (2008), with a scatter of 0.3 in its logarithm."""
    return (
        5.71
        * (mass * H / 2e12) ** -0.084
        * (1 + z) ** -0.47
        * np.exp(0.3 * rng.standard_normal(np.shape(mass)))
    )


def halo_shear(x, y, z, halos, reach):
    kappa, gamma = np.zeros(len(x)), np.zeros(len(x), complex)
    tree = spatial.cKDTree(np.c_[x, y], balanced_tree=False)
    for halo in halos:
        near = np.array(tree.query_ball_point([halo["x"], halo["y"]], reach(halo)), int)
        lens = galsim.NFWHalo(
            halo["m200"] * H, halo["c200"], halo["z"], galsim.PositionD(halo["x"], halo["y"])
        )
        scale = efficiency(halo["z"], z[near]) / efficiency(halo["z"], 3.0)
        g1, g2 = lens.getShear((x[near], y[near]), 3.0, reduced=False)
        kappa[near] += scale * lens.getConvergence((x[near], y[near]), 3.0)
        gamma[near] += scale * (g1 + 1j * g2)
    return kappa, gamma


def flattening(x, y, z, halo, ratio, side, rng):
    """What to add to a round halo's field to give its convergence that axis ratio, at any angle."""
    cells, lens = 1024, galsim.NFWHalo(halo["m200"] * H, halo["c200"], halo["z"])
    steps = (np.arange(cells) - cells / 2 + 0.5) * 3 * side / cells
    offset = (steps + 1j * steps[:, None]) * np.exp(1j * rng.uniform(0, np.pi))
    radii = np.geomspace(0.05, 9 * side, 400)
    profile = lens.getConvergence((radii, 0 * radii), 3.0) / efficiency(halo["z"], 3.0)
    stretched = np.hypot(offset.real * ratio**0.5, offset.imag / ratio**0.5)
    kappa = np.interp(stretched, radii, profile) - np.interp(abs(offset), radii, profile)
    ell = np.fft.fftfreq(cells) + 1j * np.fft.fftfreq(cells)[:, None] + 1e-12
    gamma = np.fft.ifft2(np.fft.fft2(kappa) * ell / ell.conj())
    places = [
        (v - halo[name]) * cells / (3 * side) + cells / 2 - 0.5 for v, name in ((y, "y"), (x, "x"))
    ]
    return [
        efficiency(halo["z"], z) * ndimage.map_coordinates(part, places, order=1)
        for part in (kappa, gamma)
    ]


def population(side, rng):
    """Every halo above 5e13 solar masses out to z = 1.2 (Despali et al. 2016), unclustered."""
    cosmology.setCosmology(
        "mock", flat=True, H0=100 * H, Om0=MATTER, Ob0=0.046, sigma8=SIGMA8, ns=0.96, persistence=""
    )
    edges, masses, z = np.arange(0.05, 1.21, 0.05), np.geomspace(5e13, 3e15, 42), []
    middles, step, drawn = np.sqrt(masses[1:] * masses[:-1]), np.log(masses[1] / masses[0]), []
    for near, far in itertools.pairwise(edges):
        volume = (
            np.radians(side / 3600) ** 2 * (distance(far) ** 3 - distance(near) ** 3) / 3 * H**3
        )
        density = mass_function.massFunction(
            middles * H, (near + far) / 2, mdef="200c", model="despali16", q_out="dndlnM"
        )
        drawn.append(np.repeat(middles, rng.poisson(density * step * volume)))
        z.append(rng.uniform(near, far, len(drawn[-1])))
    mass, z = np.concatenate(drawn), np.concatenate(z)
    mass *= np.exp(step * rng.uniform(-0.5, 0.5, len(mass)))
    x, y = rng.uniform(-side / 2, side / 2, (2, len(mass)))
    return Table({"x": x, "y": y, "z": z, "m200": mass, "c200": concentration(mass, z, rng)})


def observe(x, y, halos, side, options, rng, reach, share=1.0):
    """Shapes and photometric redshifts. Sources follow z² exp(−(z / 0.64)^1.5), of median 0.9."""
    z = np.clip(0.64 * rng.gamma(2, size=len(x)) ** (2 / 3), 0.02, 3.9)
    kappa, gamma = halo_shear(x, y, z, halos, reach)
    if options.axis_ratio < 1 and options.kind == "cluster":
        more = flattening(x, y, z, halos[0], options.axis_ratio, side, rng)
        kappa, gamma = kappa + more[0], gamma + more[1]
    if options.structure:
        more = cosmic_shear(x, y, z, side, rng, share)
        kappa, gamma = kappa + more[0], gamma + more[1]
    g = gamma / (1 - kappa)
    g = np.where(abs(g) > 1, 1 / (g.conj() + 1e-30), g)
    source = 0.25 * (rng.standard_normal(len(x)) + 1j * rng.standard_normal(len(x)))
    source *= np.minimum(1, 0.95 / abs(source))
    e = (source + g) / (1 + g.conj() * source)
    e += 0.12 * (rng.standard_normal(len(x)) + 1j * rng.standard_normal(len(x)))
    return e, np.maximum(z + 0.04 * (1 + z) * rng.standard_normal(len(x)), 0.01)


def to_sky(x, y, origin):
    plane = WCS(naxis=2)
    plane.wcs.ctype, plane.wcs.crval = ["RA---TAN", "DEC--TAN"], origin
    plane.wcs.crpix, plane.wcs.cdelt = [0, 0], [-1 / 3600, 1 / 3600]
    ra, dec = plane.wcs_pix2world(x, y, 1)
    north = plane.wcs_world2pix(ra, dec + 1e-4, 1)
    return ra, dec, np.exp(2j * np.arctan2(north[0] - x, north[1] - y))


def make(name, options, rng):
    is_survey = options.kind == "survey"
    side = 3600 * (options.degrees or (5 if is_survey else 0.5))
    x, y = rng.uniform(-side / 2, side / 2, (2, int(options.density * (side / 60) ** 2)))
    if is_survey:
        stars = rng.uniform(-side / 2, side / 2, (int(40 * (side / 3600) ** 2), 2))
        gaps, star = spatial.cKDTree(stars).query(np.c_[x, y])
        clear = gaps > np.minimum(40 * rng.random(len(stars)) ** -0.6, 600)[star]
        x, y, halos = x[clear], y[clear], population(side, rng)
        # The halos themselves carry about half of the small-scale power.
        e, z = observe(
            x, y, halos, side, options, rng, lambda h: 1500 * (h["m200"] / 3e14) ** (1 / 3), 0.5
        )
    else:
        place, mass = rng.uniform(-side / 4, side / 4, 2), np.array([options.mass])
        halos = Table({"x": place[:1], "y": place[1:], "z": [options.z], "m200": mass})
        halos["c200"] = concentration(mass, options.z, rng)
        halos = halos[: int(options.kind == "cluster")]
        if options.pair and len(halos):
            twin = complex(*place) + options.pair * np.exp(2j * np.pi * rng.random())
            halos.add_row(
                [twin.real, twin.imag, options.z, *mass, *concentration(mass, options.z, rng)]
            )
        e, z = observe(x, y, halos, side, options, rng, lambda h: 2 * side)
    origin = [0.5, -35.0] if is_survey else [rng.uniform(0, 360), rng.uniform(-60, 60)]
    ra, dec, turn = to_sky(x, y, origin)
    e = e * turn
    columns = {"ra": ra, "dec": dec} | {
        k: v.astype("f4") for k, v in (("e1", e.real), ("e2", e.imag), ("z", z))
    }
    Table(columns).write(options.out / "catalogues" / f"{name}.fits", overwrite=True)
    places = to_sky(np.array(halos["x"]), np.array(halos["y"]), origin) if len(halos) else ([], [])
    return [
        (name, a, d, h["z"], h["m200"], h["c200"])
        for a, d, h in zip(places[0], places[1], halos, strict=True)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["cluster", "blank", "survey"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--fields", type=int, default=1)
    parser.add_argument("--degrees", type=float, help="a field's side")
    parser.add_argument("--density", type=float, default=20, help="galaxies a square arcminute")
    parser.add_argument("--mass", type=float, default=5e14)
    parser.add_argument("--z", type=float, default=0.3, help="the cluster's redshift")
    parser.add_argument("--axis-ratio", type=float, default=1, help="of the cluster's convergence")
    parser.add_argument(
        "--no-structure", dest="structure", action="store_false", help="leave out cosmic shear"
    )
    parser.add_argument("--pair", type=float, help="add a second cluster this many arcsec away")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    (options.out / "catalogues").mkdir(parents=True, exist_ok=True)
    rows = [
        row
        for n in range(options.fields)
        for row in make(f"field{n}", options, np.random.default_rng([options.seed, n]))
    ]
    lines = ["sky,ra,dec,z,m200,c200", *(",".join(map(str, row)) for row in rows)]
    (options.out / "truth.csv").write_text("\n".join(lines) + "\n")
