"""What every registered method must do. A new one is tested here with no edit."""

import json

import numpy as np
import pandas as pd
import pytest
from support import darkworlds, labelled_skies, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.answer import Solution
from darkworlds_cli.catalogues.settings import MapSettings
from darkworlds_cli.methods import METHODS
from darkworlds_cli.runs import records
from darkworlds_cli.settings.config import load_config

pytestmark = pytest.mark.parametrize("name", [name for name in METHODS if name != "own"])


def test_its_preset_chooses_it(name):
    assert load_config(name).method == name


def test_it_finds_main_halos_and_keeps_to_the_count(name):
    finder, labelled = api.Finder(name), labelled_skies(12, seed=20)
    answers = [finder.locate(sky, len(truth.positions)) for sky, truth in labelled]
    assert [len(answer.halos) for answer in answers] == [1, 2, 3] * 4
    assert api.score(answers, [t for _, t in labelled])["by_role"]["main"]["median"] < 200
    assert len(api.Finder(name, counts=[2, 3]).locate(labelled[0][0]).halos) in (2, 3)
    assert finder.locate(labelled[0][0], 0).halos == ()


def test_its_answer_survives_a_record(name, tmp_path):
    sky = labelled_skies(1, seed=21)[0][0]
    answer = api.Finder(name).locate(sky)
    content = records.encode(Solution(sky, answer), "fingerprint", MapSettings()).file
    (tmp_path / "sky.npz").write_bytes(content)
    saved = records.read(tmp_path / "sky.npz", *records.ALL_ARRAYS).answer()
    assert (saved.halos, saved.count_probabilities) == (answer.halos, answer.count_probabilities)
    assert records.encode(Solution(sky, saved), "fingerprint", MapSettings()).file == content


def test_the_command_line_and_the_api_agree(name, simulated, tmp_path):
    path = simulated / "Train_Skies/Training_Sky3.csv"
    darkworlds(METHODS[name].command, path, "-c", name, "-o", tmp_path)
    halos = api.halo_table(api.Finder(name).locate(api.read_sky(path), halos=3))
    np.testing.assert_allclose(halos.astype(float), table(tmp_path, "halos").iloc[:, 2:], rtol=1e-9)


def test_run_and_evaluate_take_it(name, simulated, tmp_path):
    config = tmp_path / "brief.yaml"
    brief = "bayesian: {training: {steps: 30, fit: [shapes.sigma]}}" * (name == "bayesian")
    config.write_text(f"preset: {name}\n{brief}")
    command = "run", simulated, "-c", config, "-o", tmp_path / "out"
    darkworlds(*command)
    before = snapshot(tmp_path / "out")
    assert {"report.html", "score.json", "model.yaml"} < set(before)
    assert len(pd.read_csv(tmp_path / "out/submission.csv")) == 6
    assert "6 already done" in darkworlds(*command).stderr
    assert snapshot(tmp_path / "out") == before
    truth = "--truth", simulated / "Training_halos.csv"
    printed = darkworlds("evaluate", simulated, *truth, "-c", config, "--folds", 2, "--json").stdout
    assert [row["counts"] for row in json.loads(printed)["results"]] == ["given", "hidden"]
