"""Cosmic shear, and the likelihood and the filter that allow for it."""

import dataclasses

import numpy as np
import pytest
from clusters import nfw_field
from scipy import fft, special, stats
from support import complex_normal, complex_uniform, lens, plain_field, sky_at

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology
from darkworlds_cli.lensing.likelihoods import ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.lensing.likelihoods.measured import LIKELIHOOD
from darkworlds_cli.lensing.matched_filter import MatchedFilter
from darkworlds_cli.lensing.shear_grid import ShearGrid
from darkworlds_cli.sky import Centre, Depth

POWER = cosmic_shear.power_of(Cosmology(None, None, 70, 0.3), np.ones(1), np.ones(1))
K = np.geomspace(1e-6, 3, 60_000)


def hankel(values):
    """∫ k dk C(k) values / 2π."""
    return values @ (K**2 * cosmic_shear.spectrum(POWER, K)) * np.log(K[1] / K[0]) / (2 * np.pi)


def gaussian_shears(places, rng, count, pixel=12.0, cells=384):
    """Random fields with that spectrum, at the places."""
    k = 2 * np.pi * fft.fftfreq(cells, pixel)
    k = k + 1j * k[:, None] + 1e-12
    scale = np.sqrt(cosmic_shear.spectrum(POWER, abs(k))) / pixel * k / k.conj()
    scale, rows, columns = scale.astype("c8"), places.imag // pixel, places.real // pixel
    for _ in range(count):
        modes = fft.fft2(rng.standard_normal((cells, cells), np.float32)) * scale
        yield fft.ifft2(modes)[rows.astype(int), columns.astype(int)].astype(complex)


def fitted_to(sky):
    return LIKELIHOOD.fit(sky, ShapeNoise("measured"), 2)


def log_likelihoods(fitted, rows):
    """With each of these lenses alone."""
    ones = np.ones(len(rows), int)
    lenses = Lenses(np.array(rows, float)[:, None])
    return PackedSkies([fitted.sky]).log_likelihoods(
        fitted.noise, np.arange(3), lenses, ones, 0 * ones
    )


def reduced_shear(sky, row, efficiency=1.0):
    kappa, gamma = plain_field(sky, [row])
    g = efficiency * gamma / (1 - efficiency * kappa)
    return g / np.maximum(abs(g) ** 2, 1)


def shared_covariance(places, blur=0.0):
    """Of cosmic shear and the offset, between (e1, e2) pairs."""
    shear = cosmic_shear.covariance(POWER, places, blur + np.zeros(len(places)))
    return (shear + 0.2**2 * np.eye(2)[:, None]).reshape(2 * len(places), -1)


def test_the_spectrum_is_cambs():
    """From CAMB 2.0.5's lensing window at z = 1, with Ωₘ = 0.3 and σ₈ = 0.81."""
    multipoles = np.array([100, 300, 1000, 3000])
    found = cosmic_shear.spectrum(POWER, multipoles * ARCSEC) * ARCSEC**2
    np.testing.assert_allclose(found, [7.58e-9, 1.77e-9, 4.03e-10, 9.11e-11], rtol=0.12)


@pytest.mark.parametrize("scale", [0, 2])
def test_the_setting_scales_the_amplitude(scale):
    power = cosmic_shear.power_of(Cosmology(None, None, 70, 0.3, scale), np.ones(1), np.ones(1))
    expected = scale**2 * cosmic_shear.spectrum(POWER, K[:30_000])
    np.testing.assert_allclose(cosmic_shear.spectrum(power, K[:30_000]), expected, rtol=1e-6)


@pytest.mark.parametrize("gap", [0.2, 30j, 200 + 90j, -900 + 2000j])
@pytest.mark.parametrize("blur", [0, 40**2])
def test_the_covariance_is_the_spectrums_hankel_transform(gap, blur):
    window = np.exp(-(K**2) * blur / 2)  # two Gaussians, of variance blur / 2 along each axis
    plus, minus = (hankel(special.jv(order, K * abs(gap)) * window) for order in (0, 4))
    turned = minus * np.exp(4j * np.angle(gap))
    expected = np.array([[plus + turned.real, turned.imag], [turned.imag, plus - turned.real]]) / 2
    found = cosmic_shear.covariance(POWER, np.array([0j, gap]), np.full(2, blur))[0, :, 1]
    np.testing.assert_allclose(found, expected, atol=1e-3 * plus)


def test_the_rings_covariance_is_that_of_points_in_them():
    edges, rng = np.array([30.0, 70, 150, 300]), np.random.default_rng(0)
    squares = np.linspace(edges[:-1] ** 2, edges[1:] ** 2, 601)[1::2].T
    turns = np.exp(2j * np.pi * (0.618034 * np.arange(300) + rng.random((3, 1))))
    tangential = np.stack([(turns**2).real, (turns**2).imag], axis=2) / 300
    points = cosmic_shear.covariance(POWER, (np.sqrt(squares) * turns).ravel(), np.zeros(900))
    points = points.reshape(3, 300, 2, 3, 300, 2)
    expected = np.einsum("aic,aicbjd,bjd->ab", tangential, points, tangential)
    found = cosmic_shear.ring_covariance(POWER, edges)
    np.testing.assert_allclose(found, expected, rtol=0.03, atol=0.01 * found.max())


def test_the_likelihood_is_scipys_multivariate_normal_on_the_cells():
    rng, size = np.random.default_rng(1), 3000
    depth = Depth(rng.uniform(-0.3, 2, size).clip(0), 0.2, POWER)
    sky = sky_at(900 * complex_uniform(rng, size), 0.1 + 0.3 * complex_normal(rng, size), 900.0)
    sky = dataclasses.replace(sky, depth=depth, weight=rng.uniform(0.5, 2, size))
    rows = [lens("nfw", 400 + 500j, 25, 90, 0.1, -0.05), lens("nfw", 700 + 100j, 5, 200)]
    fitted = fitted_to(sky.with_shapes(sky.e + reduced_shear(sky, rows[0], depth.efficiency)))
    # Without their blur, the cells are plain galaxies.
    cells, patches = dataclasses.replace(fitted.sky, blur=0.0), fitted.sky.patches
    beta = cells.depth.efficiency
    patch = np.searchsorted(cells.patch_ends, np.arange(len(cells)), "right")
    response = np.kron(np.eye(len(patches))[patch] * beta[:, None], np.eye(2))
    shared = shared_covariance(patches.x + 1j * patches.y, patches.blur)
    covariance = np.diag(np.repeat(1 / cells.weight, 2)) + response @ shared @ response.T
    normal = stats.multivariate_normal(cov=covariance)
    means = [np.mean([reduced_shear(cells, r, s * beta) for s in (0.8, 1.2)], 0) for r in rows]
    expected = normal.logpdf((cells.e - np.array(means)).view(float))
    found = log_likelihoods(fitted._replace(sky=cells), rows)
    assert expected[0] > expected[1] + 20
    assert found[0] - found[1] == pytest.approx(expected[0] - expected[1], abs=0.02)


@pytest.mark.parametrize("is_target", [True, False])
def test_cells_give_nearly_the_likelihood_of_all_the_galaxies(is_target):
    """The field is small, so that the galaxies' whole covariance can be inverted."""
    rng, size, noise, centre = np.random.default_rng(2), 1000, 0.25, 210 + 190j
    places = 400 * complex_uniform(rng, 2 * size)
    places = places[abs(places - centre) > 25][:size]  # a galaxy by the critical curve is erratic
    sky = dataclasses.replace(sky_at(places, side=400.0), depth=Depth(cosmic_shear=POWER))
    rows = [lens("nfw", centre, strength, 80) for strength in (1e-6, 9, 12, 15)]
    means = np.array([reduced_shear(sky, row) for row in rows])
    e = means[2] + next(gaussian_shears(places, rng, 1, 5.0)) + noise * complex_normal(rng, size)
    sky = dataclasses.replace(sky, e=e, centres=(Centre(centre, 5),) if is_target else ())
    covariance = sky.noise_level**2 * np.eye(2 * size) + shared_covariance(places)
    residuals = (e - means).view(float).T
    exact = -np.sum(residuals * np.linalg.solve(covariance, residuals), axis=0) / 2
    found = log_likelihoods(fitted_to(sky), rows)

    def best_and_error(values):
        curvature, slope, _ = np.polyfit([9, 12, 15], values[1:], 2)
        return -slope / (2 * curvature), (-2 * curvature) ** -0.5

    (best, error), (exact_best, exact_error) = best_and_error(found), best_and_error(exact)
    assert error == pytest.approx(exact_error, rel=0.1)
    assert best == pytest.approx(exact_best, abs=0.6 * exact_error)
    assert found[2] - found[0] == pytest.approx(exact[2] - exact[0], abs=0.6 * 12 / exact_error)
    # The constant is right too, up to the cosmic shear within a patch.
    exact -= np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    assert found[2] == pytest.approx(exact[2], abs=8)


def test_a_deep_fields_cells_scatter_as_much_as_the_likelihood_expects():
    """Any excess would be fitted with false halos."""
    rng, size, ratios = np.random.default_rng(5), 150_000, []
    places = 1800 * complex_uniform(rng, size)
    sky = dataclasses.replace(sky_at(places, side=1800.0), depth=Depth(cosmic_shear=POWER))
    for shear in gaussian_shears(places, rng, 6):
        fitted = fitted_to(sky.with_shapes(shear + 0.27 * complex_normal(rng, size)))
        (found,) = log_likelihoods(fitted, [lens("nfw", 0j, 0, 100)])
        ratios.append((fitted.noise.constant - found) / len(fitted.sky))  # χ² over its degrees
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


def strengths_in_errors(size, side, radius, count, seed):
    """For fields of noise and cosmic shear, a faint halo's best strength over its stated error."""
    rng = np.random.default_rng(seed)
    places, centre = side * complex_uniform(rng, size), side * (0.45 + 0.55j)
    sky = dataclasses.replace(
        sky_at(places, side=side), depth=Depth(cosmic_shear=POWER), centres=(Centre(centre, 10),)
    )
    for shear in gaussian_shears(places, rng, count):
        fitted = fitted_to(sky.with_shapes(shear + 0.27 * complex_normal(rng, size)))
        less, none, more = log_likelihoods(
            fitted, [lens("nfw", centre, s, radius) for s in (-1, 0, 1)]
        )
        yield (more - less) / 2 / np.sqrt(2 * none - more - less)


def test_a_strengths_stated_error_is_its_scatter():
    assert np.std(list(strengths_in_errors(8000, 1200.0, 100, 250, 3))) == pytest.approx(
        1, abs=0.14
    )


@pytest.mark.parametrize("has_cosmic_shear", [False, True])
def test_the_matched_filters_map_has_unit_variance_on_noise(has_cosmic_shear):
    rng = np.random.default_rng(4)
    places = 1800 * complex_uniform(rng, 25_000)
    places = places[(abs(places - 600 - 700j) > 200) & (abs(places.real - 1300) > 40)]
    sigma, beta = rng.uniform(0.2, 0.4, len(places)), rng.uniform(0.3, 1.7, len(places))
    depth = Depth(beta, cosmic_shear=POWER if has_cosmic_shear else np.zeros(0))
    sky = dataclasses.replace(sky_at(places, side=1800.0), weight=sigma**-2, depth=depth)
    grid = ShearGrid.of(sky)
    matched, squares = MatchedFilter(grid), []
    for shear in gaussian_shears(places, rng, 60):
        e = has_cosmic_shear * beta * shear + sigma * complex_normal(rng, len(places))
        squares.append(matched.snr(ShearGrid.of(sky.with_shapes(e))).real ** 2)
    variance, (xs, ys) = np.mean(squares, axis=0), grid.axes
    from_the_star = abs(xs + 1j * ys[:, None] - 600 - 700j)
    by_the_mask = abs(from_the_star - 220) < 20
    for region, tolerance in ((np.s_[:], 0.04), (by_the_mask, 0.12), (np.s_[:4], 0.12)):
        assert np.sqrt(variance[region].mean()) == pytest.approx(1, abs=tolerance)
    # Deep inside a wide mask, the share of cosmic shear is underestimated.
    assert (
        0.85 < np.sqrt(variance[from_the_star < 150].mean()) < (1.45 if has_cosmic_shear else 1.15)
    )


@pytest.mark.filterwarnings("ignore:.where. used without .out.")  # inside GalSim
def test_the_tests_own_nfw_halo_is_galsims():
    galsim = pytest.importorskip("galsim")
    places = np.geomspace(3, 2000, 20) * np.exp(1j * np.arange(20))
    halo, xy = galsim.NFWHalo(0.7 * 1e15, 4, 0.3), (places.real, places.imag)
    kappa, gamma = nfw_field(places, 1e15)
    np.testing.assert_allclose(kappa, halo.getConvergence(xy, 1.0), rtol=0.01)
    np.testing.assert_allclose(
        gamma, [1, 1j] @ np.array(halo.getShear(xy, 1.0, reduced=False)), 0.01
    )
