"""Targets that are weighed together."""

import json

import clusters
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats
from support import complex_normal, complex_uniform, darkworlds, refused, refused_unchanged, table

from darkworlds_cli import api
from darkworlds_cli.catalogues.clusters.shear_profiles import edges_in_mpc
from darkworlds_cli.catalogues.samples.likelihood import curves
from darkworlds_cli.catalogues.samples.population import MASSES, fit_population
from darkworlds_cli.catalogues.samples.stacked_profile import StackedProfile
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.catalogues.surveys.mass_function import masses_above, number_density
from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.lensing.distributions import LogNormal, PowerLaw, Z

COSMOLOGY = Cosmology(None, None, 70.0, 0.3)
BINS = "--by", "richness", "--bins", "10,30"
PLACES = 700 * (np.arange(4)[:, None] + 1j * np.arange(4) - 1.5 - 1.5j).ravel()
RICHNESS = np.geomspace(12, 80, len(PLACES))
TRUE = 2e14 * (RICHNESS / np.median(RICHNESS)) ** 1.2


def signal(m200):
    return (m200 / 1e14) ** 0.8


@pytest.mark.parametrize("prior", [PowerLaw(0.001, 60, 0.8), LogNormal(0.5, 1.0)])
@pytest.mark.parametrize("measured", [-0.5, 1.0, 6.0])
def test_the_prior_is_divided_out_of_the_draws(prior, measured):
    rng, masses = np.random.default_rng(0), 1e14 * prior.table()
    tried = np.interp(rng.standard_normal(400_000), Z, masses)
    is_wrong = rng.random(len(tried)) < 0.25

    def likelihood(m200, wrong):
        return stats.norm.pdf(measured, np.where(wrong, 0.7, 1) * signal(m200), 0.8)

    kept = rng.random(len(tried)) < 2 * likelihood(tried, is_wrong)
    right, wrong = curves(tried[kept], 1.0 * is_wrong[kept], 0.25, masses)
    at = np.quantile(tried[kept], [0.1, 0.5, 0.8])
    found = np.array([right(at), wrong(at)]) - np.log([likelihood(at, 0), likelihood(at, 1)])
    assert np.ptp(found) < 0.3


def gaussian_likelihoods(rng, m200, noise, is_wrong=False):
    """A wrong centre also shows in a second datum, which is 0 or 1.5 with a noise of 1."""
    measured = signal(m200) + noise * rng.standard_normal(len(m200))
    hint = 1.5 * is_wrong + rng.standard_normal(len(m200))
    of_mass = stats.norm.pdf(measured[:, None], signal(MASSES), noise) + 1e-80
    return of_mass[:, None] * stats.norm.pdf(hint[:, None, None], [[0], [1.5]])


def test_the_relation_and_the_share_of_wrong_centres_are_found():
    rng = np.random.default_rng(1)
    x, is_wrong = rng.normal(0, 0.5, 1500), rng.random(1500) < 0.4
    m200 = 1.5e14 * np.exp(1.3 * x + 0.5 * rng.standard_normal(len(x)))
    fit = fit_population(gaussian_likelihoods(rng, m200, 0.6, is_wrong), x, rng)
    truths = {"amplitude": 1.5e14, "slope": 1.3, "scatter": 0.5, "wrong_share": 0.4}
    for name, truth in (truths | {"m200": m200.mean()}).items():
        assert abs(fit.draws[name].mean() - truth) < 3 * fit.draws[name].std() < 0.2 * truth, name
    means = fit.posteriors @ MASSES
    assert means.mean() == pytest.approx(fit.draws["m200"].mean(), rel=0.005)
    assert np.std(np.log(means / m200)) < 0.42 and fit.converged


def test_the_mean_mass_agrees_with_a_grid_integral():
    rng = np.random.default_rng(2)
    likelihood = gaussian_likelihoods(rng, 2e14 * rng.lognormal(0, 0.4, 6), 0.7)[:, [0, 0]]
    u, scatter = np.linspace(0.02, 6, 150)[:, None, None], np.linspace(0.06, 2, 60)[:, None]
    masses = stats.norm.pdf(np.log(MASSES / 1e14), np.log(u) / 0.8 - scatter**2 / 2, scatter)
    evidence = masses @ likelihood[:, 0].T
    posterior = evidence.prod(2) * stats.norm.pdf(scatter[:, 0], 0, 0.6)
    first, second = (masses * MASSES**power @ likelihood[:, 0].T / evidence for power in (1, 2))
    mean = np.average(first.mean(2), weights=posterior)
    square = np.average(first.mean(2) ** 2 + (second - first**2).sum(2) / 36, weights=posterior)
    draws = fit_population(likelihood, None, rng).draws["m200"]
    assert draws.mean() == pytest.approx(mean, rel=0.03)
    assert draws.std() == pytest.approx(np.sqrt(square - mean**2), rel=0.12)


def stack_of(places, shape_errors, errors, settings, signal=None):
    """Of targets at z = 0.3 whose ΔΣ is 3000 times their shear."""
    edges = edges_in_mpc(settings)
    rings = [
        {"ring": index + 1, "galaxies": 9, "radius_mpc": np.sqrt(edges[index] * edges[index + 1])}
        | {"shape_error": shape_errors[index], "error": errors[index], "delta_sigma_cross": 0}
        | {"delta_sigma_error": 3000 * errors[index], "delta_sigma": signal[index] if signal else 0}
        for index in range(10)
    ]
    rows = [
        dict(zip(("ra", "dec"), clusters.on_sky(place), strict=True), z=0.3) for place in places
    ]
    return StackedProfile(rows, [rings] * len(places), COSMOLOGY, settings)


def test_overlapping_targets_share_their_galaxies_noise():
    rng, settings = np.random.default_rng(3), TargetSettings(rmin=0.3, rmax=3.0)
    galaxies = 1700 * (complex_uniform(rng, 200_000) - 0.5 - 0.5j)
    places, edges = (
        40 * complex_normal(rng, 8),
        edges_in_mpc(settings) / clusters.mpc_per_arcsec(0.3),
    )
    offsets = galaxies - places[:, None]
    inside = np.digitize(abs(offsets), edges) == np.arange(1, 11)[:, None, None]
    counts = inside.sum(2, keepdims=True)
    filters = (inside / counts * offsets / offsets.conj()).mean(1)  # [ring, galaxy]
    errors = counts.mean(1)[:, 0] ** -0.5
    found = stack_of(places, errors, errors, settings).noise_covariance() / 3000**2
    exact = (filters @ filters.conj().T).real
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    assert exact[-1, -1] > 4 * errors[-1] ** 2 / len(places)
    assert np.abs((found - exact) / scale).max() < 0.12


def test_targets_that_tile_a_field_are_never_surer_than_separate_ones():
    places, errors = 3000 * complex_uniform(np.random.default_rng(6), 3000), np.full(10, 0.1)
    found = stack_of(places, errors, errors, TargetSettings()).noise_covariance() / 3000**2
    assert np.linalg.eigvalsh(found).min() > 0.999 * 0.1**2 / len(places)


def test_cosmic_shear_ties_rings_together():
    settings, power = TargetSettings(), cosmic_shear.power_of(COSMOLOGY, np.ones(1), np.ones(1))
    edges = edges_in_mpc(settings) / clusters.mpc_per_arcsec(0.3)
    each = cosmic_shear.ring_covariance(power, edges)
    apart, errors = 30_000.0 * np.arange(4), np.sqrt(each.diagonal())
    found = stack_of(apart, np.zeros(10), errors, settings).noise_covariance() / 3000**2
    assert found == pytest.approx(each / 4, abs=0.02 * each.max() / 4)


def test_the_fit_is_an_nfw_profile_and_scatter_widens_the_errors():
    settings = TargetSettings(rmin=0.5, centre_error=0.0)
    edges, rng = edges_in_mpc(settings), np.random.default_rng(4)
    radii = np.sqrt(edges[1:] * edges[:-1]) / clusters.mpc_per_arcsec(0.3)
    kappa, gamma = clusters.nfw_field(radii + 0j, 3e14, 3.8)
    true = [*(clusters.sigma_crit(0.3, 1.0) / 1e12 * -gamma.real / (1 - kappa))]
    stack = stack_of(30_000.0 * np.arange(4), *np.full((2, 10), 1e-4), settings, true)
    alike = pd.DataFrame(stack.tables(np.full(9, 3e14), 0, rng)[0])
    varied = pd.DataFrame(stack.tables(3e14 * rng.lognormal(0, 0.5, 999), 0, rng)[0])
    assert alike.delta_sigma_fit.tolist() == pytest.approx(true, rel=0.05)
    assert (varied.delta_sigma_error / true).iloc[-1] == pytest.approx(0.23, rel=0.3)  # ≈ σ / √4
    assert alike.delta_sigma_error.iloc[-1] < varied.delta_sigma_error.iloc[-1] / 2


def test_the_fit_allows_for_wrong_centres():
    settings, rng = TargetSettings(rmin=0.2, rmax=2.0), np.random.default_rng(5)
    edges, mpc = edges_in_mpc(settings), 1 / clusters.mpc_per_arcsec(0.3)
    places = np.sqrt(edges[1:] * edges[:-1]) * mpc - 0.3 * mpc * complex_normal(rng, (20_000, 1))
    kappa, gamma = clusters.nfw_field(places, 1e14, 4.1)
    true = [*(3000 * np.mean(-gamma.real / (1 - kappa), 0))]
    stack = stack_of(30_000.0 * np.arange(400), *np.full((2, 10), 0.01), settings, true)
    fit = pd.DataFrame(stack.tables(np.full(9, 1e14), 1.0, rng)[0]).delta_sigma_fit
    assert fit.tolist() == pytest.approx(true, abs=0.12 * max(true))


def test_the_mass_function_as_a_prior():
    masses = 1e14 * masses_above(COSMOLOGY, 1e14, 0.4).table()

    def above(m200):
        grid = np.geomspace(m200, 1e16, 2000)
        return integrate.trapezoid(number_density(COSMOLOGY, grid, np.array(0.4)), np.log(grid))

    for z in (-2, 0, 2, 4):
        share = above(np.interp(z, Z, masses)) / above(1e14)
        assert share == pytest.approx(special.ndtr(-z), rel=0.02)


def listed(places=PLACES, **more):
    ra, dec = clusters.on_sky(places)
    return pd.DataFrame({"ra": ra, "dec": dec, "z": 0.3, "richness": RICHNESS} | more)


def infer(folder, targets, run, *options, **status):
    targets.to_csv(folder / f"{run}.csv", index=False)
    arguments = folder / "field.fits", "--targets", folder / f"{run}.csv", "--z-source", 1
    return darkworlds("infer", *arguments, "--rmax", 1.5, "-o", folder / run, *options, **status)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a run of the listed targets, and its stack."""
    folder = tmp_path_factory.mktemp("sample")
    field = clusters.field(dict(zip(PLACES, TRUE, strict=True)), size=50_000, side=3000, noise=0.2)
    clusters.saved(field, folder / "field.fits")
    extras = {"m200": TRUE, "id": [f"{n:03}" for n in range(16)], "note": "=1+1", "flux": -1.5}
    extras["@sum"] = 1
    (folder / "printed").write_text(infer(folder, listed(**extras), "run").stdout, "utf-8")
    darkworlds("stack", folder / "run", *BINS, "-o", folder / "stack")
    return folder


def test_infer_gives_the_mean_mass_and_keeps_the_lists_columns(folder):
    mean, halos = table(folder / "run", "sample").iloc[0], table(folder / "run", "halos")
    assert abs(mean.m200 - TRUE.mean()) < 1.5 * (mean.m200_high - mean.m200_low) < 1e14
    assert f" {mean.m200 / 1e14:.2f} " in (folder / "printed").read_text("utf-8").split("mean")[-1]
    assert halos.listed_m200.tolist() == pytest.approx(TRUE) and (halos.flux == -1.5).all()
    assert ",007,'=1+1," in (text := (folder / "run/halos.csv").read_text()) and ",'@sum" in text


def test_stack_finds_the_relation_and_weighs_each_bin(folder):
    relation = pd.read_csv(folder / "stack/relation.csv", index_col="parameter")
    assert relation.value["pivot"] == pytest.approx(np.median(RICHNESS))
    for name, truth in {"amplitude": 2e14, "slope": 1.2}.items():
        value, low, high = relation.loc[name]
        assert abs(value - truth) < 1.5 * (high - low) < truth
    bins, halos = table(folder / "stack", "sample"), table(folder / "stack", "halos")
    assert bins.targets.tolist() == [8, 8] and bins.high.isna().tolist() == [False, True]
    assert bins.m200.tolist() == pytest.approx([TRUE[:8].mean(), TRUE[8:].mean()], rel=0.35)
    assert np.log(halos.m200 / TRUE).std() < np.log(halos.m200_alone / TRUE).std() / 2
    rings, pairs = table(folder / "stack", "stacked_profile"), table(folder / "stack", "covariance")
    variances = pairs.covariance[pairs.ring == pairs.other_ring]
    assert variances.tolist() == pytest.approx((rings.delta_sigma_error**2).tolist())
    assert rings.chi2.between(2, 25).all()


def test_the_api_stacks_as_the_command_does(folder):
    finder = api.Finder("cluster", jobs=1, z_source=1, targets={"rmax": 1.5})
    answer = finder.locate(finder.read_sky(folder / "field.fits"), targets=listed())
    for stack in (
        finder.stack(answer, "richness", [10, 30]),
        api.open_run(folder / "run").stack("richness", [10, 30]),
    ):
        found, written = stack.table("sample"), table(folder / "stack", "sample")
        assert found.m200.tolist() == pytest.approx(written.m200.tolist(), rel=1e-6)
    assert len(stack.plot().axes) == 2 and stack.plot("relation").axes[0].get_xlabel() == "richness"
    with pytest.raises(InputError, match="no column Richness"):
        finder.stack(answer, "Richness")


def test_the_report_shows_the_bins_and_the_relation(folder):
    darkworlds("report", folder / "stack", "-o", page := folder / "stack.html")
    data = json.loads(page.read_text("utf-8").split('/json">')[1].split("</script>")[0])["sample"]
    assert [title for title, _ in data["stacks"]][1] == "Stack of 8: richness 30 or more"
    assert len(data["points"]) == 2 and data["band"][-1]["m200"] > 3 * data["band"][0]["m200"]
    darkworlds("report", folder / "stack", "--figure", "relation", "-o", folder / "relation.pdf")
    assert "stack --by" in refused(
        "report", folder / "run", "--figure", "relation", "-o", folder / "no.png"
    )


def test_blank_sky_gets_an_upper_limit(tmp_path):
    clusters.saved(clusters.field({}, size=50_000, side=3000, noise=0.2), tmp_path / "field.fits")
    assert "(95%)" in infer(tmp_path, listed(), "run").stdout.split("mean M200")[1]
    mean = table(tmp_path / "run", "sample").iloc[0]
    assert mean.m200_low == 0 and mean.m200_upper95 < 3e13
    rings = table(tmp_path / "run", "stacked_profile")
    assert (rings.delta_sigma_fit.abs() < 2.5 * rings.delta_sigma_fit_error).all()
    darkworlds("stack", tmp_path / "run", *BINS, "-o", tmp_path / "stack")
    assert table(tmp_path / "stack", "relation").value.isna().tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bins", "20"], "--bins needs --by"),
        (["--by", "richness", "--bins", "30,20"], "rising"),
        (["--by", "richness", "--bins", "20,nan"], "rising"),
        (["--by", "snr"], "no column snr"),
        (["--by", "note"], "not numbers"),
        (["--by", "flux"], "no logarithm"),
        (["--by", "z"], "does not vary"),
    ],
)
def test_a_bad_option_leaves_the_earlier_stack(folder, options, message):
    stack = folder / "stack"
    assert message in refused_unchanged(stack, "stack", folder / "run", *options, "-o", stack)


def test_stack_replaces_only_its_own_files(folder, tmp_path):
    run = folder / "run"
    assert "holds a run" in refused_unchanged(run, "stack", run, "-o", run)
    (tmp_path / "sample.csv").write_text("mine")
    assert "something else" in refused_unchanged(tmp_path, "stack", run, "-o", tmp_path)
    darkworlds("stack", run, "--by", "richness", "--bins", "20,500", "-o", own := tmp_path / "own")
    assert table(own, "sample").targets.tolist() == [(RICHNESS >= 20).sum(), 0]
    darkworlds("stack", run, "-o", own)
    assert not (own / "relation.csv").exists()
    assert (own / "sample.csv").read_text() == (run / "sample.csv").read_text()


def test_a_new_column_refits_nothing_and_its_gaps_are_told(folder):
    infer(folder, listed(), "again")
    again = infer(folder, listed(light=[np.nan, *RICHNESS[1:]]), "again")
    assert "16 of 16 tiles or targets are already done" in again.stderr
    said = darkworlds("stack", folder / "again", "--by", "light", "-o", folder / "light").stderr
    assert "with no light: target 1 of field" in said
    assert table(folder / "light", "halos").m200.isna().tolist() == [True] + [False] * 15


def test_candidates_need_a_prior_and_take_the_mass_function(folder):
    candidates = listed(probability=0.5)[:2]
    assert "targets.prior" in infer(folder, candidates, "peaks", status=2).stderr
    (config := folder / "peaks.yaml").write_text("preset: cluster\ntargets: {prior: mass-function}")
    infer(folder, candidates, "peaks", "-c", config)
    halos = table(folder / "peaks", "halos")
    assert (halos.m200_low > 0.97e14).all() and (halos.m200 < 1.6e14).all()
    assert halos.warnings.isna().all()
    assert "too heavy" in refused("stack", folder / "peaks", "-o", folder / "none")
