"""Calibration, convergence and training."""

import gc
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.signal import lfilter
from support import PHYSICAL, complex_normal, darkworlds, labelled_skies, table

from darkworlds_cli import api
from darkworlds_cli.competition.score import Outcome, resamples
from darkworlds_cli.formats.yaml_files import read_yaml
from darkworlds_cli.lensing.distributions import Uniform
from darkworlds_cli.lensing.population import Family, Role
from darkworlds_cli.lensing.prior import FAMILY, Prior
from darkworlds_cli.methods.bayesian import diagnostics
from darkworlds_cli.methods.bayesian.training.labelled import (
    LabelledSkies,
    mass_ratios,
    place,
    tabled_signals,
)
from darkworlds_cli.methods.bayesian.training.parameters import FreeParameters
from darkworlds_cli.methods.bayesian.training.population import TrainingChain, run_chain
from darkworlds_cli.runs import records
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.sky import Truth
from darkworlds_cli.solving.solver import Solver


def autoregressive(rng, steps, walkers, memory):
    return lfilter([1], [1, -memory], rng.standard_normal((steps, walkers, 1)), axis=0)


def test_effective_size_of_an_autoregressive_series():
    draws = autoregressive(np.random.default_rng(0), 5000, 12, 0.8)
    assert diagnostics.effective_size(draws)[0] == pytest.approx(60_000 * 0.2 / 1.8, rel=0.1)


@given(st.integers(0, 10**6), st.integers(10, 300), st.integers(2, 6), st.floats(-0.6, 0.99))
def test_the_diagnostics_are_arvizs(seed, steps, walkers, memory):
    arviz = pytest.importorskip("arviz_stats.base").array_stats
    rng = np.random.default_rng(seed)
    smooth = autoregressive(rng, steps, walkers, memory) + 0.2 * rng.standard_normal((walkers, 1))
    draws = np.concatenate([smooth, np.exp(3 * smooth), np.round(3 * smooth)], axis=2)
    found, chains = diagnostics.convergence(draws, walkers), draws.T
    np.testing.assert_allclose(found.rhat, arviz.rhat(chains, method="rank"), rtol=1e-6)
    np.testing.assert_allclose(found.bulk_ess, arviz.ess(chains, method="bulk"), rtol=1e-6)
    tails = arviz.ess(chains, method="tail", prob=(0.05, 0.95))
    np.testing.assert_allclose(found.tail_ess, tails, rtol=1e-6)


def test_the_diagnostics_drop_the_last_bits_that_compilations_differ_in():
    draws = autoregressive(np.random.default_rng(0), 100, 4, 0.5)
    nudged = draws * (1 + 1e-13)
    assert diagnostics.effective_size(nudged) == diagnostics.effective_size(draws)
    found = np.array(diagnostics.convergence(draws, 4))
    assert (found == found.round(7)).all()


@pytest.mark.parametrize("walkers", [1, 3])
def test_rhat_sees_one_ensemble_apart_or_too_narrow_and_ignores_constants(walkers):
    draws = np.random.default_rng(0).standard_normal((400, 4 * walkers, 4))
    draws[:, :walkers, 1] += 2
    draws[:, :walkers, 2] /= 100
    draws[..., 3] = 7
    mixed, apart, narrow, constant = diagnostics.convergence(draws, ensembles=4).rhat
    assert mixed < 1.01 < 1.25 < min(apart, narrow)
    assert constant == 1


def figures(labelled, hide_counts):
    finder, truths = api.Finder(), [truth for _, truth in labelled]
    answers = [finder.locate(sky, None if hide_counts else len(t.positions)) for sky, t in labelled]
    return Outcome(answers, [a.positions for a in answers], truths).figures(
        resamples(len(truths))
    ), answers


def test_radii_and_expected_error_are_calibrated():
    found, answers = figures(labelled_skies(450, seed=11), hide_counts=False)
    for role in ("main", "faint"):
        assert found[f"{role}_r68"][0] == pytest.approx(0.68, abs=0.07)
        assert found[f"{role}_r95"][0] == pytest.approx(0.95, abs=0.035)
    assert abs(found["F_over_expected"][0]) < 3 * found["F_over_expected"].std()
    assert np.mean([answer.converged for answer in answers]) > 0.99


def test_the_settings_say_when_to_stop_but_not_what_converged_means():
    sky = labelled_skies(1, seed=15)[0][0]
    for min_ess, converged, steps in ((1, False, 20), (10**6, True, 400)):
        sampler = {"steps": 20, "max_steps": 400, "min_ess": min_ess, "max_rhat": 5}
        found = api.Finder(bayesian={"sampler": sampler}).locate(sky, 1).diagnostics
        assert (found.converged, found.steps) == (converged, steps)


def test_counts_are_better_than_chance_and_as_sure_as_they_say():
    found, answers = figures(labelled_skies(300, seed=12), hide_counts=True)
    assert found["log_loss"][0] < 1.07
    stated = np.mean([answer.facts[f"p{len(answer.halos)}"] for answer in answers])
    assert found["count_accuracy"][0] == pytest.approx(stated, abs=0.08)


def test_a_sky_of_noise_has_no_halo_if_none_is_allowed():
    sky = labelled_skies(1, seed=13)[0][0]
    noise = 0.21 * complex_normal(np.random.default_rng(0), len(sky))
    answer = api.Finder(counts=[0, 1, 2, 3]).locate(sky.with_shapes(noise))
    assert answer.halos == ()
    assert answer.facts["p0"] > 0.7


def test_mass_ratios_come_from_the_reference_point():
    positions, masses = np.array([100 + 200j, 3000 + 900j, 1500 + 3800j]), np.array([1, 0.1, 0.03])
    centre = np.round(np.average(positions, weights=masses), 2)
    np.testing.assert_allclose(mass_ratios(Truth(positions, centre)), masses[1:], rtol=1e-3)
    assert np.isnan(mass_ratios(Truth(positions, 0j))).all()
    assert np.isnan(mass_ratios(Truth(np.array([1, 1000, 3000.0]) + 5j, 200 + 5j))).all()


@pytest.mark.parametrize("family", [0, 1])
@pytest.mark.parametrize("ratio", [np.nan, 0.2])
def test_placed_halos_with_their_weights_follow_the_prior(family, ratio):
    """Whatever the fit that places them. Here masses are uniform, so a tie only cuts them off."""
    rng, size, prior = np.random.default_rng(0), 200_000, Prior.of(PHYSICAL.usual)
    states = prior.draw(np.zeros((size, 2), complex), rng)
    states[:, FAMILY] = family
    fits = np.empty((2, size, 2, 3))
    fits[1] = 4.0, 30.0, 50.0
    fits[0, ..., 1:] = 1.0, -1.0
    fits[0, ..., 0] = 4.0 * tabled_signals(prior, 170)
    placed, logs = place(prior, fits, np.log(np.tile([np.nan, ratio], (size, 1))), states)
    lenses, weights = prior.lenses(placed), np.exp(logs - logs.max())
    main, masses = PHYSICAL.main, lenses.mass[:, 0]
    assert np.average(lenses.a[:, 0] ** 2, weights=weights) == pytest.approx(
        main.ellipticity**2, rel=0.03
    )
    grid = np.linspace(main.mass.low, main.mass.high, 10_001)
    density = np.ones_like(grid)
    if ratio > 0:
        np.testing.assert_allclose(lenses.mass[:, 1] / masses, ratio, rtol=1e-3)
        density = grid * (ratio * grid < PHYSICAL.faint.mass.high)  # that of the faint one's ln M
    expected = np.average(grid, weights=density)
    assert np.average(masses, weights=weights) == pytest.approx(expected, rel=0.01)


def test_a_finished_chain_frees_its_skies_without_the_collector():
    skies = LabelledSkies(labelled_skies(3, seed=14), use_ratios=True)
    parameters = FreeParameters(PHYSICAL, ("shapes.sigma",))
    rng = np.random.default_rng(0)
    gc.collect()
    gc.disable()
    try:
        run_chain((TrainingChain(skies, parameters, rng), 6))
        assert [found for found in gc.get_objects() if type(found) is LabelledSkies] == [skies]
    finally:
        gc.enable()


def test_training_recovers_the_simulated_values_from_far_away():
    config = load_config()
    start = replace(
        PHYSICAL,
        families={"isothermal": Family(0.2, 120, 0.4), "nfw": Family(0.8, 400, 0.9, 600, 0.1)},
        main=Role(Uniform(0.4, PHYSICAL.main.mass.high), ellipticity=0.02),
        faint=Role(Uniform(0.03, 0.05)),
        shapes=replace(PHYSICAL.shapes, sigma=0.3, spread=0.1, hole_edge=0.9),
    )
    training = Solver(config, start).train(labelled_skies(150, seed=14, galaxies=400))
    true_values = FreeParameters(PHYSICAL, config.bayesian.training.fit)
    true_values = true_values.named(true_values.start)
    errors = {
        row["parameter"]: (row["mean"] - true_values[row["parameter"]]) / row["sd"]
        for row in training.summary
    }
    assert training.facts["rhat"] <= 1.05
    assert max(map(abs, errors.values())) < 3.5, errors
    assert training.model.families["isothermal"].strength == pytest.approx(
        PHYSICAL.families["isothermal"].strength, rel=0.08
    )


PUBLISHED = {
    "stage one": (
        {"rmax": (0.0531, 0.0280), "lm": (3.850, 0.292), "sig2": (0.04502, 0.00243)},
        85.42,
    ),
    "Sky1": ({"x": (1046.2, 43.1), "y": (1090.8, 64.7), "lm": (3.880, 0.201)}, 88.06),
    "Sky2": ({"x": (3457.5, 27.8), "y": (1886.2, 24.6), "lm": (3.874, 0.167)}, 147.50),
}


def test_two_stage_gives_the_published_values(real_data, tmp_path):
    def check(name, summary, facts):
        values, log_evidence = PUBLISHED[name]
        means = {row["parameter"]: row["mean"] for row in summary}
        for key, (mean, sd) in values.items():
            assert means[key] == pytest.approx(mean, abs=sd / 4), (name, key)
        assert facts["log_evidence"] == pytest.approx(log_evidence, abs=0.5)

    skies, model = real_data / "kaggle/Train_Skies", tmp_path / "model.yaml"
    truth = real_data / "kaggle/Training_halos.csv"
    darkworlds(
        "train", skies / "Training_Sky1.csv", "--truth", truth, "-c", "two-stage", "-o", model
    )
    check("stage one", read_yaml(model)["summary"], read_yaml(model)["training"])
    for sky in ("Sky1", "Sky2"):
        darkworlds(
            "infer",
            skies / f"Training_{sky}.csv",
            "-c",
            "two-stage",
            "--model",
            model,
            "-o",
            tmp_path / sky,
        )
        record = records.read(tmp_path / sky / f"draws/{sky}.npz").record
        check(sky, record.tables["summary"], record.facts)


def test_the_real_training_skies_are_solved_well(real_data, tmp_path):
    kaggle, submission = real_data / "kaggle", tmp_path / "submission.csv"
    darkworlds("infer", kaggle / "Train_Skies", "-o", tmp_path / "run")
    darkworlds("submit", tmp_path / "run", "-o", submission)
    score = json.loads(
        darkworlds("score", submission, "--truth", kaggle / "Training_halos.csv", "--json").stdout
    )
    assert score["score"] < 0.65
    assert len(table(tmp_path / "run", "halos")) == 480
    assert (table(tmp_path / "run", "skies").status == "ok").mean() >= 0.99


def test_hidden_counts_cost_the_real_submission_little(real_data, tmp_path):
    kaggle, submission = real_data / "kaggle", tmp_path / "submission.csv"
    darkworlds(
        "infer",
        kaggle / "Train_Skies",
        "--halos",
        "auto",
        "--effort",
        "quick",
        "-o",
        tmp_path / "run",
    )
    darkworlds("submit", tmp_path / "run", "-o", submission)
    printed = darkworlds(
        "score", submission, "--truth", kaggle / "Training_halos.csv", "--json"
    ).stdout
    assert json.loads(printed)["score"] < 0.7
