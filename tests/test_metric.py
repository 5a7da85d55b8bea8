import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, minimize
from support import complex_normal, complex_uniform, darkworlds

from darkworlds_cli.competition.labels import read_submission
from darkworlds_cli.competition.score import measure
from darkworlds_cli.competition.submission import decide_jointly, shift_options
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.geometry.medians import matched_medians
from darkworlds_cli.sky import Truth


def test_the_published_test_values(real_data):
    arguments = (
        real_data / "reference/subtraction_five_halos.csv",
        "--truth",
        real_data / "kaggle/Training_halos.csv",
    )
    score = json.loads(darkworlds("score", *arguments, "--json").stdout)
    assert score["F"] == pytest.approx(691.583, abs=5e-4)
    assert (score["G"], score["score"]) == pytest.approx((0.15866, 0.85024), abs=5e-6)


def test_every_benchmark_header_is_read(real_data):
    paths = list(real_data.glob("kaggle/*enchmark.csv"))
    assert len(paths) == 4
    for path in paths:
        values = pd.read_csv(path, index_col=0).to_numpy()
        found = np.array(list(read_submission(Source.of(path)).values()))
        np.testing.assert_allclose(found, values[:, ::2] + 1j * values[:, 1::2])


def test_a_case_worked_by_hand():
    lone, pair = Truth(np.array([100 + 100j]), 100 + 100j), Truth(np.array([1000j, 2000j]), 1100j)
    # Errors: 30 along x; then, given in the wrong order, 60 away from the centre and 90 across.
    predictions = [np.array([130 + 100j, 9999]), np.array([2060j, 90 + 1000j, 1000j])]
    found = measure(predictions, [lone, pair]).breakdown()
    assert found["F"] == pytest.approx(60)
    assert found["G"] == pytest.approx(abs(1 + 1 + 1j) / 3)
    assert found["by_role"]["faint"]["F"] == pytest.approx(60)
    assert found["by_count"]["2"]["F"] == pytest.approx(75)


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_matching_is_the_optimal_assignment(seed, count):
    predictions, halos = 4200 * complex_uniform(np.random.default_rng(seed), (2, count))
    costs = abs(predictions[:, None] - halos)
    found = measure([predictions], [Truth(halos, halos.mean() + 1)]).distance.sum()
    assert found == pytest.approx(costs[linear_sum_assignment(costs)].sum())


@given(st.integers(0, 10**6))
def test_one_halos_decision_is_the_spatial_median(seed):
    rng = np.random.default_rng(seed)
    draws = 300 * complex_normal(rng, 300) + 1500 * (rng.random(300) < 0.3)
    best = minimize(lambda p: abs(draws - complex(*p)).mean(), [0, 0], method="Nelder-Mead").fun
    assert abs(draws - matched_medians(draws[:, None])[0][0]).mean() == pytest.approx(
        best, rel=1e-3
    )


def test_the_plain_decision_sees_through_mixed_labels():
    rng, islands = np.random.default_rng(0), np.array([500 + 500j, 2000 + 3000j, 3500 + 800j])
    draws = rng.permuted(islands + 40 * complex_normal(rng, (600, 3)), axis=1)
    answer, order = matched_medians(draws)
    np.testing.assert_allclose(np.sort(answer), islands, atol=8)
    assert abs(np.take_along_axis(draws, order, 1) - answer).max() < 250


def test_the_joint_decision_trades_a_little_distance_for_much_of_g():
    rng, masses = np.random.default_rng(1), np.array([1, 0.1])
    options, answers, truths = [], [], []
    for main in 4200 * complex_uniform(rng, 600):
        draws = np.column_stack(
            [main + 30 * complex_normal(rng, 201), 4200 * complex_uniform(rng, 201)]
        )
        truths.append(Truth(draws[0], np.average(draws[0], weights=masses)))
        answers.append(np.array([main, 2100 + 2100j]))
        options.append(
            shift_options(answers[-1], draws[1:], np.tile(masses, (200, 1)), (0, 0, 4200, 4200))
        )
    before, after = (
        measure(found, truths).summary() for found in (answers, decide_jointly(options))
    )
    assert before["G"] > 0.2
    assert after["G"] < 0.07
    assert after["F"] < before["F"] + 25


def test_with_mixed_counts_the_first_places_serve_the_fewest_halos():
    """Against a plain search, by the metric's own rule that only the first n places count."""
    rng, islands = np.random.default_rng(2), np.array([3500 + 800j, 500 + 500j, 2000 + 3000j])
    counts = rng.integers(0, 4, 60)
    draws = islands + 200 * complex_normal(rng, (60, 3))
    draws[counts == 3] = rng.permuted(draws[counts == 3], axis=1)
    draws[np.arange(3) >= counts[:, None]] = np.nan
    truths = [Truth(draw[:n], 0j) for draw, n in zip(draws, counts, strict=True)]

    def loss(places):
        return measure([places.view(complex)] * len(truths), truths).distance.mean()

    best = minimize(loss, islands.view(float), method="Powell", options={"ftol": 1e-3}).fun
    assert loss(matched_medians(draws)[0].view(float)) < 1.003 * best
