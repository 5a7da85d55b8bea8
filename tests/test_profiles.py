"""Every registered profile: its compiled float32 field against its float64 formula."""

import numpy as np
import pytest
from numba import njit
from support import compiled_field, complex_normal, lens, plain_field, sky_at

from darkworlds_cli import api
from darkworlds_cli.formats.yaml_files import yaml_text
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.lens_field import Profiles, critical_radius
from darkworlds_cli.lensing.masses import masses
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.lensing.simulator import simulate
from darkworlds_cli.settings.models import load_model

pytestmark = pytest.mark.filterwarnings("ignore:'where' used without 'out'")  # inside GalSim
each_profile = pytest.mark.parametrize("name", PROFILES)
RADII = np.geomspace(0.02, 30, 400)


@each_profile
@pytest.mark.parametrize("ellipticity", [(0, 0), (0.12, -0.07)])
def test_the_compiled_field_is_the_formulas(name, ellipticity):
    sky = sky_at(50 - 20j + 100 * RADII * np.exp(1j * np.arange(len(RADII))))
    lenses = [lens(name, 50 - 20j, 30, 100, *ellipticity)]
    for found, expected in zip(compiled_field(sky, lenses), plain_field(sky, lenses), strict=True):
        np.testing.assert_allclose(found, expected, rtol=3e-3, atol=1e-6)


@each_profile
def test_the_shear_is_that_of_the_convergence(name):
    """Round mass has γₜ = −(u / 2) dκ̄/du."""
    profile = load_profile(name)
    mean, shear = profile.exact(RADII)
    slope = (profile.exact(RADII * 1.0001)[0] - profile.exact(RADII / 1.0001)[0]) / 0.0002
    if name != "flat-core":
        np.testing.assert_allclose(shear, -slope / 2, rtol=1e-3)
    else:
        assert not mean.any()


def test_flat_core_casts_no_convergence():
    field = compiled_field(sky_at(np.array([50 + 0j, 400j])), [lens("flat-core", 0j, 30, 100)])
    assert list(field.kappa) == [0, 0]
    np.testing.assert_allclose(field.mean_shapes(), [-0.3, 0.075], rtol=1e-6)


@each_profile
def test_the_critical_radius_is_where_the_mean_convergence_is_one(name):
    profile = load_profile(name)
    profiles, compiled = Profiles.of((PROFILES.index(name),)), njit(critical_radius.py_func)
    for amplitude in (0.3, 1.5, 4.0, 300.0):
        radius = compiled(profiles, np.array(lens(name, 0j, 200 * amplitude, 100)), 2.0) / 100
        mean = amplitude * profile.exact(np.array([radius or 1e-3]))[0][0]
        assert mean == pytest.approx(1, rel=0.01) if radius else mean < 1


@each_profile
def test_a_model_file_can_name_it_and_its_halo_is_found(name, tmp_path):
    values = {
        "families": {name: {"strength": 120, "radius": 250}},
        "main": {"mass": {"kind": "uniform", "low": 0.8, "high": 1.2}},
        "shapes": {"likelihood": "linear", "sigma": 0.05},
    }
    path = tmp_path / "model.yaml"
    path.write_text(yaml_text({"format": 1, "method": "bayesian", "values": values}))
    model, rng = load_model(path, "bayesian"), np.random.default_rng(0)
    sky, truth = simulate("Sky", model, 1, 1000, 4200.0, rng)
    answer = api.Finder(model=path).locate(sky, 1)
    assert abs(answer.positions[0] - truth.positions[0]) < 60
    assert set(answer.draws.profile.ravel()) == {PROFILES.index(name)}


def test_nfw_and_its_mass_agree_with_galsim():
    galsim = pytest.importorskip("galsim")
    halo = galsim.NFWHalo(0.7 * 1e15, 4, 0.3, omega_m=0.3, omega_lam=0.7)
    places = halo.rs_arcsec * np.geomspace(0.02, 30, 400) * np.exp(1j * np.arange(400))
    g1, g2 = halo.getShear((places.real, places.imag), 1.0, reduced=False)
    expected = halo.getConvergence((places.real, places.imag), 1.0)
    kappa_s = 1.5 * halo.getConvergence((halo.rs_arcsec, 0.0), 1.0)  # κ(rₛ) = 2κₛ/3

    strength = kappa_s * halo.rs_arcsec
    kappa, gamma = compiled_field(sky_at(places), [lens("nfw", 0j, strength, halo.rs_arcsec)])
    np.testing.assert_allclose(gamma, g1 + 1j * g2, rtol=1e-3)
    np.testing.assert_allclose(kappa, expected, rtol=3e-3)
    cosmology = Cosmology(0.3, 1, 70, 0.3)
    plane = cosmology.plane(0.3, cosmology.efficiency(0.3, 1))
    lenses = Lenses(np.array([lens("nfw", 0j, strength, halo.rs_arcsec)]))
    found = masses(lenses, load_profile("nfw"), plane)
    assert (found["m200"][0], found["c200"][0]) == pytest.approx((1e15, 4), rel=0.01)


def test_an_elliptical_field_is_the_second_derivative_of_its_potential():
    a, b, theta, core, step = 0.12, -0.07, 250.0, 30.0, 0.5
    places = 900 * complex_normal(np.random.default_rng(0), 50)

    def potential(z):
        return theta * np.sqrt(
            core**2 + (1 - a) * z.real**2 + (1 + a) * z.imag**2 - 2 * b * z.real * z.imag
        )

    def curvature(direction):
        return (
            potential(places + step * direction)
            - 2 * potential(places)
            + potential(places - step * direction)
        ) / step**2

    xx, yy, rising, falling = map(curvature, np.exp(1j * np.radians([0, 90, 45, -45])))
    kappa, gamma = compiled_field(sky_at(places), [lens("isothermal", 0j, theta, core, a, b)])
    np.testing.assert_allclose(kappa, (xx + yy) / 2, rtol=1e-3)
    np.testing.assert_allclose(gamma, (xx - yy) / 2 + 1j * (rising - falling) / 2, rtol=1e-3)
