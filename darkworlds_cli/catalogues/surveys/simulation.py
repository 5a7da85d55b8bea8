"""A small simulated survey: halos from the mass function, cosmic shear and shape noise."""

import io
import math

import numpy as np
from scipy import fft, ndimage

from darkworlds_cli.answer import rows_of
from darkworlds_cli.catalogues.depth import TYPICAL_Z
from darkworlds_cli.catalogues.surveys import mass_function
from darkworlds_cli.formats.astropy_formats import require_astropy
from darkworlds_cli.formats.csv_output import csv_text
from darkworlds_cli.geometry import projection
from darkworlds_cli.lenses import NFW, Lenses
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.lens_field import LensField
from darkworlds_cli.lensing.masses import nfw_scales
from darkworlds_cli.sky import Array, Footprint, Sky

DENSITY, NOISE = 30.0, 0.26  # galaxies a square arcminute, and the deviation of each component
_ORIGIN = 150.0, 2.0
_LIGHTEST = 5e13
_RICHNESS, _RICHNESS_POWER, _RICHNESS_SCATTER = 20.0, 0.8, 0.25  # at 1e14 solar masses
_PIXEL, _REACH = 20.0, 1200.0  # arcseconds: of cosmic shear's grid, and of a halo's shear


def simulate_survey(
    degrees: float, galaxies: int | None, noise: float | None, rng: np.random.Generator
) -> tuple[bytes, bytes]:
    """A square field's catalogue as FITS, and its halos as CSV, heaviest first."""
    require_astropy()
    from astropy.table import Table

    cosmology, side = Cosmology(None, None, 70.0, 0.3), 3600 * degrees
    size = galaxies or round(DENSITY * (side / 60) ** 2)
    x, y = side * (rng.random((2, size)) - 0.5)
    x.sort()
    z = np.interp(rng.random(size), np.linspace(0, 1, len(TYPICAL_Z)), TYPICAL_Z)
    halos = _halos(cosmology, side, rng)
    field = _cast(halos, x, y, z, cosmology)
    e = field.mean_shapes() + _cosmic_shear(x, y, z, side, cosmology, rng)
    e += (noise or NOISE) * (rng.standard_normal(size) + 1j * rng.standard_normal(size))

    ra, dec = projection.deproject(x, y, _ORIGIN)
    e /= projection.project(ra, dec, np.ones(size), _ORIGIN)[2]
    floats = {"e1": e.real, "e2": e.imag, "z": z}
    table = Table({"ra": ra, "dec": dec} | {k: v.astype(np.float32) for k, v in floats.items()})
    table.write(stream := io.BytesIO(), format="fits")
    halos["ra"], halos["dec"] = projection.deproject(halos["x"], halos["y"], _ORIGIN)
    usual = _RICHNESS * (halos["m200"] / 1e14) ** _RICHNESS_POWER
    halos["richness"] = usual * rng.lognormal(0, _RICHNESS_SCATTER, len(usual))
    columns = ["ra", "dec", "z", "m200", "c200", "richness"]
    rows = sorted(rows_of(halos), key=lambda row: -row["m200"])
    return stream.getvalue(), csv_text(columns, rows).encode()


def _halos(cosmology: Cosmology, side: float, rng: np.random.Generator) -> dict[str, Array]:
    z_step, mass_step = 0.05, 0.1
    near, mass = np.meshgrid(
        np.arange(0.05, 1.2, z_step), _LIGHTEST * np.exp(mass_step * (np.arange(40) + 0.5))
    )
    expected = mass_function.abundance(cosmology, near, near + z_step, mass) * mass_step * side**2
    kinds = np.repeat(np.arange(mass.size), rng.poisson(expected.ravel()))
    across, up, farther, heavier = rng.random((4, len(kinds))) - 0.5
    z = near.ravel()[kinds] + z_step * (farther + 0.5)
    m200 = mass.ravel()[kinds] * np.exp(mass_step * heavier)
    c200 = mass_function.random_concentration(cosmology, m200, z, rng)
    return {"x": side * across, "y": side * up, "z": z, "m200": m200, "c200": c200}


def _cast(halos: dict[str, Array], x: Array, y: Array, z: Array, cosmology: Cosmology) -> LensField:
    """The galaxies are in order of x."""
    lenses = Lenses.zeros(len(halos["z"]))
    lenses.x[:], lenses.y[:], lenses.profile[:] = halos["x"], halos["y"], NFW
    planes = cosmology.plane(halos["z"], 1.0)
    lenses.strength[:], lenses.radius[:] = nfw_scales(halos["m200"], halos["c200"], planes)
    total = LensField(np.zeros(len(x)), np.zeros(len(x), complex))
    for index, z_lens in enumerate(halos["z"]):
        near = np.arange(*np.searchsorted(x, lenses.x[index] + _REACH * np.array([-1, 1])))
        near = near[np.hypot(x[near] - lenses.x[index], y[near] - lenses.y[index]) < _REACH]
        blank = np.zeros(len(near))
        sky = Sky("", x[near], y[near], blank, blank, Footprint.square(1))
        efficiency = cosmology.efficiency(z_lens, z[near])
        for whole, part in zip(total, LensField.of(sky, lenses[index : index + 1]), strict=True):
            whole[near] += efficiency * part
    return total


def _cosmic_shear(
    x: Array, y: Array, z: Array, side: float, cosmology: Cosmology, rng: np.random.Generator
) -> Array:
    """One Gaussian field, which each galaxy feels in proportion to its redshift."""
    pixels = fft.next_fast_len(math.ceil(1.5 * side / _PIXEL))
    k = math.tau * fft.fftfreq(pixels, _PIXEL)
    k = k + 1j * k[:, None]
    power = cosmic_shear.power_of(cosmology, np.ones(1), np.full(1, mass_function.DIFFUSE))
    kappa = fft.fft2(rng.standard_normal(k.shape)) * np.sqrt(cosmic_shear.spectrum(power, abs(k)))
    shear = fft.ifft2(kappa * k**2 / (abs(k) ** 2 + 1e-30)) / _PIXEL
    return z * ndimage.map_coordinates(shear, (np.array([y, x]) + side / 2) / _PIXEL, order=1)
