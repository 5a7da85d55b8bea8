"""The compiled float32 physics, against plain float64 formulas and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from numba import njit
from scipy import stats
from support import (
    PHYSICAL,
    complex_normal,
    complex_uniform,
    labelled_skies,
    lens,
    plain_field,
    sky_at,
)

from darkworlds_cli.catalogues.inverse_variances import with_inverse_variances
from darkworlds_cli.compiled import fastmath
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing import distributions, maps, simulator
from darkworlds_cli.lensing.likelihoods import NoiseValues, ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.sky import Footprint, Sky

ISOTHERMAL, NFW, FLAT_CORE = "isothermal", "nfw", "flat-core"
fast_log, fast_exp = njit(lambda x: fastmath.log(x)), njit(lambda x: fastmath.exp(x))


def plain_source_density(e, kappa, gamma, shapes):
    """docs/model.md's formulas, in complex float64."""
    shear = abs(gamma)
    depth = kappa + shear
    soft = np.hypot(1 - depth, shapes.spread * depth)
    k = (1 - depth + soft) / 2 + shear
    g = gamma / k
    s = (e - g) / (1 - g.conj() * e) * (gamma / shear).conj()
    along = np.hypot(shapes.sigma, shapes.spread * shear / (soft * (k + shear)))
    jacobian = ((1 - abs(g) ** 2) / abs(1 - g.conj() * e) ** 2) ** 2
    lensed = jacobian * stats.norm.pdf(s.real, 0, along) * stats.norm.pdf(s.imag, 0, shapes.sigma)
    t = np.clip((shapes.hole_edge - depth) / shapes.hole_blur, -1, 1)
    seen = 0.5 + 0.75 * t - 0.25 * t**3
    mixture = (1 - shapes.outliers) * lensed + shapes.outliers / np.pi
    return seen * mixture + (1 - seen) * shapes.leak / np.pi, seen


def compiled_likelihood(sky, lenses, shapes):
    arguments = Lenses(np.array([lenses], float)), np.array([len(lenses)]), np.array([0])
    return PackedSkies([sky]).log_likelihoods(NoiseValues.of(shapes), np.arange(3), *arguments)[0]


@given(st.floats(-60, 60))
def test_fast_log_and_exp(x):
    assert fast_exp(np.float32(x)) == pytest.approx(np.exp(x), rel=2e-5, abs=0)
    assert fast_log(np.float32(np.exp(x))) == pytest.approx(x, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("profile", [ISOTHERMAL, NFW])
@pytest.mark.parametrize("position", [2000 + 2200j, 90 + 1500j])
def test_source_likelihood_matches_float64(profile, position):
    radius = 1.0 if profile == ISOTHERMAL else 1400.0
    lenses = [
        lens(profile, position, 210, radius, 0.05, -0.04),
        lens(profile, 3900 + 3900j, 20, radius / 3),
    ]
    sky = simulator.observe(
        "Sky", Lenses(np.array(lenses)), PHYSICAL.shapes, 517, 4200.0, np.random.default_rng(1)
    )
    density, _ = plain_source_density(sky.e, *plain_field(sky, lenses), PHYSICAL.shapes)
    centres = np.arange(5, 4200, 10.0)
    grid = sky_at((centres + 1j * centres[:, None]).ravel())
    _, seen = plain_source_density(0, *plain_field(grid, lenses), PHYSICAL.shapes)
    holes = -len(sky) * np.log(np.mean(seen + (1 - seen) * PHYSICAL.shapes.leak))
    # The kernel takes each hole as a lone halo's circle, which is right to a few per cent.
    error = compiled_likelihood(sky, lenses, PHYSICAL.shapes) - np.log(density).sum() - holes
    assert abs(error) < 0.06 * holes + 0.02

    no_holes = replace(PHYSICAL.shapes, leak=1 - 1e-9)
    density, _ = plain_source_density(sky.e, *plain_field(sky, lenses), no_holes)
    assert compiled_likelihood(sky, lenses, no_holes) == pytest.approx(
        np.log(density).sum(), abs=0.01
    )


@pytest.mark.parametrize("kappa", [0.02, 0.2, 0.4])
def test_source_density_integrates_to_one(kappa):
    centres = np.linspace(-1, 1, 801)
    e = (centres + 1j * centres[:, None]).ravel()
    density, _ = plain_source_density(
        e[abs(e) < 1], kappa, np.complex128(0.9j * kappa), PHYSICAL.shapes
    )
    assert density.sum() * 0.0025**2 == pytest.approx(1, abs=0.01)


@given(st.integers(0, 10**6), st.integers(1, 3000))
def test_the_linear_likelihood_matches_scipy(seed, size):
    rng = np.random.default_rng(seed)
    sky = sky_at(4200 * complex_uniform(rng, size), 0.6 * complex_normal(rng, size))
    lenses = [lens(FLAT_CORE, 4200 * complex_uniform(rng, 1)[0], 100, 240)]
    residual = sky.e - plain_field(sky, lenses)[1]
    expected = stats.norm.logpdf(residual.view(float), 0, 0.3).sum()
    assert compiled_likelihood(sky, lenses, ShapeNoise("linear", 0.3)) == pytest.approx(
        expected, rel=1e-5, abs=1e-3
    )


def test_simulated_skies_are_most_likely_under_their_own_noise():
    lenses = [lens(ISOTHERMAL, 2100 + 2100j, 400, 1.0)]
    sky = simulator.observe(
        "Sky", Lenses(np.array(lenses)), PHYSICAL.shapes, 200_000, 4200.0, np.random.default_rng(2)
    )
    best = compiled_likelihood(sky, lenses, PHYSICAL.shapes)
    for name, change in {"sigma": 0.02, "spread": 0.2, "hole_edge": 0.03, "hole_blur": 0.3}.items():
        for factor in (1 - change, 1 + change):
            shapes = replace(PHYSICAL.shapes, **{name: factor * getattr(PHYSICAL.shapes, name)})
            assert compiled_likelihood(sky, lenses, shapes) < best, (name, factor)


def test_signal_map_matches_float64():
    sky = labelled_skies(1, seed=3, galaxies=2500)[0][0]
    xs, ys = sky.footprint.grid(500, 96)
    offsets = sky.x + 1j * sky.y - (xs + 1j * ys[:, None])[..., None]
    weights = 1 / np.hypot(abs(offsets), 200)
    tangential = -(sky.e * offsets.conj() / offsets).real
    expected = (weights * tangential).sum(2) / np.sqrt((weights**2).sum(2))
    np.testing.assert_allclose(maps.signal_map(sky, xs, ys, 200).snr, expected, atol=1e-5)


def test_distributions_match_scipy():
    z = slice(64, -64)
    shares = stats.norm.cdf(distributions.Z[z])
    cases = [
        (distributions.Uniform(1, 3), stats.uniform(1, 2).ppf(shares)),
        (distributions.LogUniform(40, 180), stats.loguniform(40, 180).ppf(shares)),
        (distributions.LogNormal(3, 0.5), stats.lognorm(0.5, scale=np.exp(3)).ppf(shares)),
        (
            distributions.ReciprocalNormal(0.05, 0.025),
            1 / stats.truncnorm(-2, np.inf, 0.05, 0.025).isf(shares),
        ),
    ]
    for distribution, expected in cases:
        np.testing.assert_allclose(distribution.table()[z], expected, rtol=1e-6)


def test_weights_that_only_rank_galaxies_become_inverse_variances():
    rng = np.random.default_rng(4)
    weight = rng.uniform(0.5, 1, 20_000)
    sigma = 0.25 * weight**-1.5
    x, y = rng.random((2, len(weight)))
    sky = Sky("c", x, y, sigma * complex_normal(rng, len(weight)), weight, Footprint.square(1))
    calibrated = with_inverse_variances(sky)
    is_wild = abs(sky.e) > np.maximum(3.7 * sigma, 1.2)
    np.testing.assert_allclose(calibrated.weight[~is_wild], sigma[~is_wild] ** -2, rtol=0.15)


def test_wild_shapes_and_clumps_of_detections_are_weighed_down():
    rng = np.random.default_rng(6)
    places = np.append(1000 * complex_uniform(rng, 5000), 400 + 400j + 3 * complex_normal(rng, 300))
    e = 0.25 * complex_normal(rng, len(places))
    e[0] = 6
    weight = with_inverse_variances(sky_at(places, e, 1000.0)).weight
    assert np.mean(np.isclose(weight[1:5000], 16, rtol=0.05)) > 0.95
    assert weight[0] * 6**2 < 5**2
    assert weight[5000:].sum() < 0.15 * 16 * 300


def test_a_footprint_is_the_area_that_galaxies_cover():
    places = complex_uniform(np.random.default_rng(5), 20_000)
    corner, masked_star = (
        (places.real > 0.5) & (places.imag > 0.5),
        abs(places - 0.25 - 0.25j) < 0.1,
    )
    places = places[~corner & ~masked_star]
    assert Footprint.around(places.real, places.imag).area == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("size", [16, 1040, 200_000])
def test_the_sum_of_logs_neither_overflows_nor_loses_digits(size):
    summed = njit(lambda terms: fastmath.sum_of_logs(terms))
    spread = np.exp(np.random.default_rng(0).uniform(-65, 7, size))
    for terms in (spread.astype("f4"), np.full(size, 1.41, "f4"), np.full(size, 0.71, "f4")):
        assert summed(terms) == pytest.approx(np.log(terms.astype(float)).sum(), rel=1e-9)


def test_a_typical_lens_has_one_of_its_draws_profiles():
    rows = [[lens("nfw", 0j, s, 100)] for s in (1, 2, 3)] + [[lens("flat-core", 0j, 50, 1)]] * 2
    assert Lenses(np.array(rows)).typical().values.tolist() == [lens("nfw", 0j, 2, 100)]
    assert Lenses(np.array(rows[1:])).typical().profile in ([1], [2])
    assert len(Lenses.zeros(5, 0).typical()) == 0
