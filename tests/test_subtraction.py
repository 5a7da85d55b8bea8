import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from support import complex_uniform, darkworlds, labelled_skies, sky_at, table

from darkworlds_cli import api
from darkworlds_cli.methods.subtraction import counting, rounds
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.solving.solver import Solver


def test_the_original_reproduces_its_authors_output(real_data, tmp_path):
    for path in real_data.glob("kaggle/Train_Skies/*.csv"):  # their loader lost the last galaxy
        (tmp_path / path.name).write_text("\n".join(path.read_text().splitlines()[:-1]))
    darkworlds(
        "subtract", tmp_path, "--halos", 3, "-c", "subtraction-original", "-o", tmp_path / "run"
    )
    found, expected = (
        table(tmp_path / "run", "rounds"),
        pd.read_csv(real_data / "reference/subtraction_five_halos.csv"),
    )
    assert list(found.sky[::5]) == list(expected.SkyId)
    np.testing.assert_array_equal(
        found[["x", "y"]].to_numpy().reshape(-1, 10), expected.iloc[:, 1:11]
    )
    np.testing.assert_allclose(
        found.strength.to_numpy().reshape(-1, 5), expected.iloc[:, 11:], atol=1e-4
    )


def test_the_original_follows_its_four_steps():
    sky = labelled_skies(3, seed=0, galaxies=300)[2][0]
    grid = (np.arange(0, 4200, 70) + 1j * np.arange(0, 4200, 70)[:, None]).ravel()
    offsets = sky.x + 1j * sky.y - grid[:, None]
    pattern, e, taken = -((offsets / abs(offsets)) ** 2), sky.e, []
    for found in api.Finder("subtraction-original").locate(sky, 1).rounds:
        signal = (e * pattern.conj()).real.mean(1)
        signal[taken] = -np.inf
        taken.append(best := signal.argmax())
        m = signal[best] / (1 / abs(offsets[best])).mean()
        e = e - m * pattern[best] / abs(offsets[best])
        assert found == pytest.approx((grid[best].real, grid[best].imag, m))


def test_rounds_csv_holds_what_each_round_subtracted(simulated, tmp_path):
    """So taking each row's halo from the shapes leaves the signal that the next row found."""
    darkworlds("subtract", simulated / "Train_Skies", "-o", tmp_path)
    found, halos = table(tmp_path, "rounds"), table(tmp_path, "halos")
    fraction, run = load_model("subtraction", "subtraction").fraction, api.open_run(tmp_path)
    assert fraction != 1
    for name, rows in found.groupby("sky"):
        sky = api.read_sky(simulated / f"Train_Skies/Training_{name}.csv")
        e = sky.e
        for row, taken in zip(rows.itertuples(), run.answer(name).subtracted, strict=True):
            offsets = sky.x - row.x + 1j * (sky.y - row.y)
            pattern = -((offsets / abs(offsets)) ** 2) / np.hypot(abs(offsets), taken.core)
            best = np.vdot(pattern, e).real / np.vdot(pattern, pattern).real
            assert row.strength == pytest.approx(fraction * best, rel=1e-4)
            e = e - row.strength * pattern
    both = halos.merge(found, left_on=["sky", "halo"], right_on=["sky", "round"])
    assert np.hypot(both.x_x - both.x_y, both.y_x - both.y_y).max() > 100  # answers are refitted


def test_the_improved_method_beats_the_original():
    labelled = labelled_skies(150, seed=1)
    errors = [
        api.score(
            [finder.locate(sky, len(t.positions)) for sky, t in labelled], [t for _, t in labelled]
        )["F"]
        for finder in (api.Finder("subtraction"), api.Finder("subtraction-original"))
    ]
    assert errors[0] < errors[1] - 30


def lone_halo(centre):
    places = 4200 * complex_uniform(np.random.default_rng(2), 600)
    offsets = places - centre
    return sky_at(places, -100 * (offsets / abs(offsets)) ** 2 / np.hypot(abs(offsets), 200))


def test_a_fraction_leaves_the_rest_and_the_edge_rejects_peaks():
    sky, settings = lone_halo(2000 + 2000j), load_config("subtraction").subtraction
    first, second = rounds.find_clumps(sky, settings, 0.5, 2)
    assert abs(first.position - (2000 + 2000j)) < 20
    assert first.strength == pytest.approx(100, rel=0.03)
    assert second.strength == pytest.approx(50, rel=0.25)

    sky = lone_halo(60 + 2000j)
    for edge, is_found in ((0, True), (0.1, False)):
        answer = api.Finder("subtraction", subtraction={"edge": edge}).locate(sky, 1)
        assert (answer.halos[0].x < 419) == is_found


@pytest.mark.parametrize(
    ("ratios", "count"),
    [
        ([1.0, 0.3, 0.3, 0.3], 1),
        ([0.3, 0.95, 0.5, 1], 1),
        ([0.3, 0.5, 1.05, 1], 2),
        ([0.3, 0.5, 0.5, 1], 3),
        ([0.3] * 4, 3),
    ],
)
def test_the_ratio_rule(ratios, count):
    assert counting.ratio_rule(np.array(ratios), (0.1,), np.array([1, 2, 3])) == count


def test_the_count_prior_undoes_a_lopsided_training_set():
    counts, prior = np.array([1] * 89 + [2] * 9), {1: 0.5, 2: 0.5}
    everyone = np.ones(len(counts), bool)
    assert counting.vote_shares(everyone, counts, prior, reweigh=False) == pytest.approx([0.9, 0.1])
    assert counting.vote_shares(everyone, counts, prior, reweigh=True) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("rule", ["ratio", "neighbours"])
def test_trained_counting_is_right_when_the_halos_are_plain_to_see(rule):
    salimans = load_model("salimans-start", "bayesian")
    clear = replace(salimans, shapes=replace(salimans.shapes, sigma=0.03))
    config = load_config(
        "subtraction", {"subtraction.counting": rule, "subtraction.main_cores": [200, 280]}
    )
    start = load_model("subtraction-start", "subtraction")
    solver = Solver(config, Solver(config, start).train(labelled_skies(120, 3, clear)).model)
    held_out = labelled_skies(90, 4, clear)
    assert (
        np.mean([len(solver.solve(sky, None).halos) == len(t.positions) for sky, t in held_out])
        > 0.5
    )
