"""Skies unlike the competition's get the right answer, or stop with the setting named."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from support import PHYSICAL, darkworlds, labelled_skies, refused, table

from darkworlds_cli import api
from darkworlds_cli.competition.score import coverage
from darkworlds_cli.lensing.distributions import Uniform
from darkworlds_cli.lensing.simulator import simulate

STRONG_PAIRS = replace(PHYSICAL, main=replace(PHYSICAL.main, mass=Uniform(0.5, 1.1)), faint=None)


def edit_skies(data, change):
    for path in data.glob("*_Skies/*.csv"):
        sky = pd.read_csv(path)
        sky.assign(**{name: factor * sky[name] for name, factor in change.items()}).to_csv(
            path, index=False
        )


def held(answers, labelled, radius):
    found = coverage(answers, [truth for _, truth in labelled])
    return np.concatenate(
        [covered for name, (covered, _) in found.items() if radius in name]
    ).mean()


@pytest.mark.parametrize("sigma", [0.12, 0.32])
def test_each_skys_noise_is_fitted(sigma):
    labelled = labelled_skies(
        120, 40, replace(PHYSICAL, shapes=replace(PHYSICAL.shapes, sigma=sigma))
    )
    finder = api.Finder()
    answers = [finder.locate(sky, len(truth.positions)) for sky, truth in labelled]
    assert held(answers, labelled, "r68") == pytest.approx(0.68, abs=0.09)
    assert np.mean([finder.locate(sky).count_probabilities[3] for sky, _ in labelled[:36:3]]) < 0.36


def test_two_strong_halos_are_both_found_and_counted():
    rng, finder = np.random.default_rng(41), api.Finder()
    labelled = [simulate(f"Sky{i}", STRONG_PAIRS, 2, 500, 4200.0, rng) for i in range(20)]
    assert held([finder.locate(sky, 2) for sky, _ in labelled], labelled, "r95") > 0.85
    assert np.mean([len(finder.locate(sky).halos) == 2 for sky, _ in labelled]) >= 0.8


def test_blank_skies_are_simulated_counted_scored_and_reported(tmp_path):
    data, truth = tmp_path / "data", ("--truth", tmp_path / "data/Training_halos.csv")
    darkworlds("simulate", "-o", data, "--skies", 30, "--counts", "0,0,2", "--comparable")
    darkworlds("run", data, "--model", "bayesian", "--halos", "auto", "-o", tmp_path / "run")
    counts = table(tmp_path / "run/train", "skies").halos.to_numpy().reshape(-1, 3)
    assert (counts[:, :2] == 0).mean() >= 0.7
    assert json.loads((tmp_path / "run/score.json").read_text())["halos"] == 20
    darkworlds("evaluate", data, *truth, "-c", "subtraction", "--folds", 2)


def test_the_prior_of_a_blank_sky_does_not_depend_on_its_noise():
    """At noise 0.35 the data say less, but a prior that fell with it made P(0) about 0.4."""
    noisy = replace(PHYSICAL, shapes=replace(PHYSICAL.shapes, sigma=0.35))
    rng, finder = np.random.default_rng(43), api.Finder()
    skies = [simulate(f"Sky{i}", noisy, 0, 500, 4200.0, rng)[0] for i in range(20)]
    assert np.mean([finder.locate(sky).count_probabilities[0] for sky in skies]) > 0.3


def test_a_gap_in_the_counts_is_crossed():
    finder, labelled = api.Finder(counts=[1, 3]), labelled_skies(90, 42)
    p3 = np.array([finder.locate(sky).count_probabilities[3] for sky, _ in labelled[2::3]])
    assert 0.5 < p3.mean() < 0.8


def test_a_smaller_field_stops_and_the_advice_works(tmp_path):
    darkworlds("simulate", "-o", tmp_path / "data", "--skies", 6, "--field", 2000, "--noise", 0.15)
    command = "infer", tmp_path / "data", "-o", tmp_path / "run", "--overwrite"
    said = refused(*command)
    assert "input.field is 4200" in said
    for advice in re.findall(r"--field (\w+)", said):
        darkworlds(*command, "--field", advice)
        assert table(tmp_path / "run", "halos")[["x", "y"]].max(axis=None) < 2000
    assert re.findall(r"--field (\w+)", said) == ["2000", "auto"]


@pytest.mark.parametrize("command", ["infer", "subtract"])
@pytest.mark.parametrize("options", [(), ("--field", 1), ("--field", "auto")])
def test_coordinates_that_are_not_pixels_stop(data, tmp_path, command, options):
    edit_skies(data, {"x": 1 / 4200, "y": 1 / 4200})
    assert "Rescale x and y" in refused(
        command, data / "Test_Skies", *options, "-o", tmp_path / "run"
    )


@pytest.mark.parametrize("negated", [["e1"], ["e2"], ["e1", "e2"]])
def test_wrong_signs_stop_the_whole_run_and_the_advice_works(data, tmp_path, negated):
    darkworlds("run", data, "-c", "subtraction", "-o", tmp_path / "right")
    edit_skies(data, dict.fromkeys(negated, -1))
    command, flags = (
        ("run", data, "-c", "subtraction", "-o", tmp_path / "run"),
        [f"--flip-{e}" for e in negated],
    )
    assert f"Use {' '.join(flags)}, or" in refused(*command)
    darkworlds(*command, *flags)
    assert table(tmp_path / "run/test", "halos").equals(table(tmp_path / "right/test", "halos"))
