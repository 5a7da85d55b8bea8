"""Distances, masses and the priors of a real cluster, against astropy and plain formulas."""

import dataclasses

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from clusters import UNIVERSE, critical_density, mpc_per_arcsec, plain_mass, sigma_crit
from scipy import optimize, stats
from support import complex_normal, complex_uniform, lens, plain_field, sky_at

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.masses import axis_ratio, masses, nfw_scales
from darkworlds_cli.lensing.prior import Prior
from darkworlds_cli.lensing.profiles.nfw import PROFILE as NFW
from darkworlds_cli.methods.bayesian.locate import bound_warnings, locate
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.sky import Centre, Depth

COSMOLOGY, MODEL = Cosmology(None, None, 70, 0.3), load_model("cluster", "bayesian")


def plane_at(z, z_source=1.0):
    return COSMOLOGY.plane(z, float(COSMOLOGY.efficiency(z, z_source)))


@pytest.mark.parametrize(("hubble", "matter"), [(70, 0.3), (100, 1), (67, 0.1)])
def test_distances_are_astropys(hubble, matter):
    z = np.geomspace(0.005, 20, 30)
    expected = FlatLambdaCDM(hubble, matter).comoving_distance(z).value
    found = Cosmology(None, None, hubble, matter).distance(z)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize(("z", "z_source"), [(0.023, 0.7), (0.3, 1), (1.2, 1.3)])
def test_a_lens_plane_is_astropys(z, z_source):
    density = critical_density(z)
    expected = z, mpc_per_arcsec(z), sigma_crit(z, z_source), density, density * UNIVERSE.Om(z)
    assert plane_at(z, z_source) == pytest.approx((*expected, 1), rel=1e-4)
    assert not COSMOLOGY.efficiency(z, np.array([0, z / 2, z])).round(9).any()


@pytest.mark.parametrize(("z", "kappa_s", "radius"), [(0.023, 0.02, 900), (0.6, 0.3, 40)])
def test_each_mass_is_that_inside_its_own_sphere(z, kappa_s, radius):
    plane, density = plane_at(z), critical_density(z)
    found = masses(Lenses(np.array([lens("nfw", 0j, kappa_s * radius, radius)])), NFW, plane)
    for name, times in {"m200": 200, "m500": 500, "m200m": 200 * UNIVERSE.Om(z)}.items():
        assert found[name] == pytest.approx(plain_mass(kappa_s, radius, times * density, z), 2e-3)
    assert found["m200"] == pytest.approx(800 / 3 * np.pi * density * found["r200"] ** 3, 1e-3)
    assert found["c200"] == pytest.approx(found["r200"] / radius / mpc_per_arcsec(z), 1e-3)
    scales = nfw_scales(found["m200"], found["c200"], plane)
    np.testing.assert_allclose(np.ravel(scales), [kappa_s * radius, radius], rtol=2e-3)


@pytest.mark.parametrize(("a", "b"), [(0.1, 0), (-0.12, 0.12), (0, 0.25)])
def test_an_elliptical_halo_weighs_as_the_round_one_whose_contours_have_equal_areas(a, b):
    row, plane = lens("nfw", 0j, 15, 80, a, b), plane_at(0.3)
    radii, turns = np.geomspace(1, 3000, 600), np.exp(2j * np.pi * np.arange(120) / 120)
    kappa = plain_field(sky_at((turns[:, None] * radii).ravel()), [row])[0].reshape(120, -1)
    levels = np.geomspace(0.02, 0.5, 12)
    contours = np.array([np.interp(-levels, -along, radii) for along in kappa])
    equal_areas = np.sqrt(np.mean(contours**2, axis=0))

    def misfit(scales):
        return np.log(plain_field(sky_at(equal_areas + 0j), [lens("nfw", 0j, *scales)])[0] / levels)

    strength, radius = optimize.least_squares(misfit, [15, 80]).x
    expected = plain_mass(strength / radius, radius, 200 * critical_density(0.3))
    lenses = Lenses(np.array([row]))
    assert masses(lenses, NFW, plane)["m200"] == pytest.approx(expected, rel=0.03)
    contour = contours[:, np.abs(equal_areas - 80).argmin()]
    assert axis_ratio(lenses) == pytest.approx(contour.min() / contour.max(), abs=0.02)


@pytest.mark.parametrize("z", [0.03, 0.7])
def test_the_physical_prior_is_the_documented_one(z):
    plane = plane_at(z)
    prior = Prior.of(MODEL, 4.0, [plane])
    lenses = prior.lenses(prior.draw(np.zeros((20_000, 1), complex), np.random.default_rng(0)))[
        :, 0
    ]
    found = masses(lenses, NFW, plane)
    mass = found["m200"] / 1e14
    shares = np.array([0.01, 0.16, 0.5, 0.84, 0.95])
    expected = (0.001**0.8 + shares * (60**0.8 - 0.001**0.8)) ** 1.25
    np.testing.assert_allclose(np.quantile(mass, shares[1:]), expected[1:], rtol=0.06)
    assert np.mean(mass < expected[0]) == pytest.approx(0.01, abs=0.003)
    scatter = np.log(found["c200"] / (4.6 * mass**-0.085 * (1 + z) ** -0.45))
    for chosen in (mass < 5, mass > 30):
        assert (scatter[chosen].mean(), scatter[chosen].std()) == pytest.approx((0, 0.4), abs=0.03)
    assert stats.kstest(lenses.a, stats.norm(0, 0.1).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("offset", "z", "words"),
    [
        (2, 3, "mass is at the high"),
        (2, -3.5, "mass is at the low"),
        (3, 3.2, "concentration is at the high"),
    ],
)
def test_draws_that_crowd_a_priors_end_are_warned_of(offset, z, words):
    prior = Prior.of(MODEL, 4.0, [plane_at(0.3)])
    states = prior.draw(np.zeros((500, 1), complex), np.random.default_rng(1))
    states[:, 4:] *= 0.3
    assert bound_warnings(prior.lenses(states), prior, MODEL, True) == ()
    states[:, 2 + offset] += z
    (warning,) = bound_warnings(prior.lenses(states), prior, MODEL, True)
    assert words in warning


@pytest.mark.parametrize("error", [2.0, 20.0])
def test_where_shapes_say_nothing_a_targets_centre_follows_its_prior(error):
    rng = np.random.default_rng(2)
    sky = sky_at(1000 * complex_uniform(rng, 500), 30 * complex_normal(rng, 500), 1000.0)
    sky = dataclasses.replace(
        sky, centres=(Centre(400 + 550j, error),), depth=Depth(plane=plane_at(0.3))
    )
    answer = locate(sky, {1: 1.0}, MODEL, load_config("cluster").bayesian.sampler, rng, False)
    offsets = (answer.draws.positions.ravel() - 400 - 550j) / error
    assert abs(offsets.mean()) < 0.2
    assert (offsets.real.std(), offsets.imag.std()) == pytest.approx((1, 1), abs=0.12)
    assert answer.halos[0].r68 == pytest.approx(1.51 * error, rel=0.12)
