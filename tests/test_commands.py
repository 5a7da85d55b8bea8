"""Each command, as a user calls it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import darkworlds, refused, snapshot, table

from darkworlds_cli import cli
from darkworlds_cli.jobs.evaluate import stratified_folds
from darkworlds_cli.solving.solver import Solver


@pytest.fixture
def brief(tmp_path):
    """A config that trains quickly."""
    (tmp_path / "brief.yaml").write_text(
        "bayesian: {training: {steps: 30, fit: [shapes.sigma, main.mass.low]}}"
    )
    return tmp_path / "brief.yaml"


def test_run_trains_solves_submits_and_reports(simulated, tmp_path, brief):
    out = tmp_path / "out"
    assert "in-sample" in darkworlds("run", simulated, "-c", brief, "-o", out).stdout
    submission = pd.read_csv(out / "submission.csv", index_col=0)
    assert list(submission) == [f"pred_{axis}{n}" for n in "123" for axis in "xy"]
    assert list(submission.index) == [f"Sky{n}" for n in range(1, 7)]
    assert list((submission > 0).sum(axis=1)) == [2, 4, 6] * 2
    assert list(table(out / "train", "halos")) == [
        "sky",
        "halo",
        "x",
        "y",
        "strength",
        "r68",
        "r95",
    ]
    assert np.load(out / "test/draws/Sky3.npz", allow_pickle=False)["draws"].shape[2:] == (3, 8)

    before = snapshot(out)
    assert "Training on" not in darkworlds("run", simulated, "-c", brief, "-o", out).stderr
    assert "seed was 1, now 2" in refused("run", simulated, "-c", brief, "-o", out, "--seed", 2)
    assert snapshot(out) == before
    darkworlds(
        "infer", simulated / "Test_Skies", "--model", out / "model.yaml", "-o", tmp_path / "again"
    )
    darkworlds("submit", tmp_path / "again", "-o", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == before["submission.csv"]


def test_run_survives_a_bad_sky_and_never_leaves_a_stale_product(data, tmp_path):
    arguments = "run", data, "-c", "subtraction", "-o", tmp_path / "out"
    darkworlds(*arguments)
    before, sky = snapshot(tmp_path / "out"), data / "Test_Skies/Test_Sky2.csv"
    text = sky.read_text()
    sky.write_text("broken")
    darkworlds(*arguments, status=1)
    assert not (tmp_path / "out/submission.csv").exists()
    sky.write_text(text)
    darkworlds(*arguments)
    assert snapshot(tmp_path / "out") == before
    (data / "Train_Skies/Training_Sky1.csv").write_text(text)
    assert "training skies changed" in darkworlds(*arguments).stderr
    assert (tmp_path / "out/model.yaml").read_bytes() != before["model.yaml"]


def test_run_without_data_says_that_it_simulates(tmp_path):
    printed = darkworlds("run", "-o", tmp_path, "-c", "salimans").stdout
    assert "These skies are simulated" in printed
    assert "data/" in printed
    assert json.loads((tmp_path / "score.json").read_text())["score"] < 1.1


def test_run_takes_a_zip_with_no_test_set(data, tmp_path):
    shutil.rmtree(data / "Test_Skies")
    darkworlds(
        "run",
        shutil.make_archive(tmp_path / "book", "zip", data),
        "-c",
        "subtraction",
        "-o",
        tmp_path / "out",
    )
    assert len(pd.read_csv(tmp_path / "out/submission.csv")) == 12


def test_counts_come_from_where_the_command_says(data, tmp_path):
    def solve(name, *options):
        said = darkworlds("infer", data / "Test_Skies", "-o", tmp_path / name, *options).stderr
        return said, table(tmp_path / name, "skies")

    said, skies = solve("beside")
    assert "Test_haloCounts.csv" in said
    assert list(skies.halos) == [1, 2, 3] * 2
    assert list(solve("fixed", "--halos", 2)[1].halos) == [2] * 6
    own = shutil.copy(data / "Training_halos.csv", data / "Test_Skies/mine.csv")
    assert list(solve("own", "--counts", own)[1].halos) == [1, 2, 3] * 2
    Path(own).unlink()
    (data / "Test_haloCounts.csv").unlink()
    said, skies = solve("none")
    assert "inferred" in said
    chances = skies[["p0", "p1", "p2", "p3"]].to_numpy()
    np.testing.assert_allclose(chances.sum(1), 1)
    assert list(chances.argmax(1)) == list(skies.halos)


def test_wrong_pairings_are_refused_before_anything_is_written(data, tmp_path):
    out, test = ("-o", tmp_path / "out"), data / "Test_Skies"
    assert "describes the training skies" in refused(
        "infer", test, "--counts", data / "Training_halos.csv", *out
    )
    assert "describes the training skies" in refused(
        "train", test, "--truth", data / "Training_halos.csv", *out
    )
    assert "two files hold Sky1" in refused("infer", data, *out)
    assert "use `darkworlds subtract`" in refused("infer", test, "-c", "subtraction", *out)
    assert "use `darkworlds infer`" in refused("subtract", test, "-c", "salimans", *out)
    (data / "Test_haloCounts.csv").write_text("SkyID,NumberHalos\nSky1,1\n")
    assert "no row for Sky2, Sky3" in refused("infer", test, *out)
    (test / "Test_Sky1.csv").write_text("x,y,e1,e2\n1,2,3,4\n")
    assert "line 2" in refused("infer", test / "Test_Sky1.csv", *out)
    assert not (tmp_path / "out").exists()


def test_score_names_missing_extra_and_repeated_skies(simulated, tmp_path):
    truth, path = simulated / "Training_halos.csv", tmp_path / "submission.csv"
    assert json.loads(darkworlds("score", truth, "--truth", truth, "--json").stdout)["F"] == 0
    path.write_text(truth.read_text().replace("Sky5,", "Sky50,"))
    assert "missing skies: Sky5; extra skies: Sky50" in refused("score", path, "--truth", truth)
    path.write_text(truth.read_text().replace("Sky5,", "Sky4,"))
    assert "repeated skies: Sky4" in refused("score", path, "--truth", truth)


@pytest.mark.parametrize("preset", ["bayesian", "two-stage", "salimans"])
def test_one_sky_prints_the_posteriors_table(simulated, tmp_path, preset):
    sky = simulated / "Train_Skies/Training_Sky2.csv"
    (tmp_path / "brief.yaml").write_text(f"preset: {preset}\nbayesian: {{training: {{steps: 60}}}}")
    options = "-c", tmp_path / "brief.yaml"
    trained = darkworlds(
        "train",
        sky,
        "--truth",
        simulated / "Training_halos.csv",
        *options,
        "-o",
        tmp_path / "m.yaml",
    )
    inferred = darkworlds(
        "infer", sky, *options, "--model", tmp_path / "m.yaml", "-o", tmp_path / "run"
    )
    for printed in (trained.stdout, inferred.stdout):
        assert all(word in printed for word in ("mcse", "97.5%", "Acceptance rate", "Efficiency"))
        assert ("Log marginal likelihood" in printed) == (preset == "two-stage")


def test_folds_are_stratified_and_shuffled():
    counts = np.repeat([1, 2, 3], 20)
    folds = stratified_folds(counts, 5, seed=1)
    assert (pd.crosstab(counts, folds) == 4).all(axis=None)
    assert list(folds) != list(stratified_folds(counts, 5, seed=2))


def test_evaluate_never_trains_on_the_skies_that_it_scores(simulated, monkeypatch):
    trained_on, scored = {}, []
    train, locate = Solver.train, Solver.solve

    def spy_train(solver, labelled, *rest):
        training = train(solver, labelled, *rest)
        trained_on[training.model] = {sky.id for sky, _ in labelled}
        return training

    def spy_locate(solver, sky, *rest):
        scored.append((sky.id, solver.model))
        return locate(solver, sky, *rest)

    monkeypatch.setattr(Solver, "train", spy_train)
    monkeypatch.setattr(Solver, "solve", spy_locate)
    darkworlds(
        "evaluate",
        simulated,
        "--truth",
        simulated / "Training_halos.csv",
        "-c",
        "subtraction",
        "--folds",
        3,
    )
    assert len(scored) == 24
    assert all(
        len(trained_on[model]) == 8 and sky not in trained_on[model] for sky, model in scored
    )


def test_evaluate_pairs_configs(simulated, brief):
    arguments = "evaluate", simulated, "--truth", simulated / "Training_halos.csv", "--folds", 2
    arguments += "-c", brief, "-c", "subtraction-original"
    given, hidden, other, _ = json.loads(darkworlds(*arguments, "--json").stdout)["results"]
    assert given["F"]["low"] < given["F"]["value"] < given["F"]["high"]
    assert other["difference"]["F"]["value"] == pytest.approx(
        other["F"]["value"] - given["F"]["value"], abs=0.01
    )
    assert {"expected_F", "main_r68", "faint_r95", "log_likelihood"} <= set(given)
    assert hidden["count_accuracy"]["value"] < given["count_accuracy"]["value"] == 1
    assert "log loss" in darkworlds(*arguments).stdout


@pytest.mark.parametrize("command", cli.darkworlds.commands)
def test_each_help_has_an_example(command):
    assert f"  darkworlds {command} " in darkworlds(command, "--help").stdout


def test_help_groups_the_options_by_who_needs_them():
    groups = darkworlds("infer", "--help").stdout.split("\n\n")
    flags = {
        group.split(":")[0]: re.findall(r"^  (?:-\w, )?(--\S+)", group, re.M) for group in groups
    }
    assert "--centre" in flags["For weighing clusters"]
    assert "--counts" in flags["For the competition's skies"]
    assert max(map(len, flags.values())) <= 8
    assert sum(map(len, flags.values())) == len(cli.locate.infer.params)  # --help, and not SKIES


def test_help_loads_no_science():
    code = "import sys, darkworlds_cli.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_shell_completion_offers_presets():
    shell = {
        "_DARKWORLDS_COMPLETE": "bash_complete",
        "COMP_WORDS": "darkworlds run -c su",
        "COMP_CWORD": "3",
    }
    offered = CliRunner().invoke(cli.darkworlds, env=shell, prog_name="darkworlds").stdout.split()
    assert sorted(offered) == ["plain,subtraction", "plain,subtraction-original"]


@pytest.mark.parametrize("preset", ["bayesian", "subtraction", "subtraction-original"])
def test_with_counts_hidden_a_submission_fills_every_place(simulated, tmp_path, preset):
    darkworlds("run", simulated, "-c", preset, "--model", preset, "--halos", "auto", "-o", tmp_path)
    places = list(
        (pd.read_csv(tmp_path / "submission.csv", index_col=0).to_numpy().reshape(-1, 3, 2) > 0)
        .any(2)
        .sum(1)
    )
    counted = list(table(tmp_path / "test", "skies").halos)
    assert min(counted) < 3
    assert places == (counted if preset == "subtraction-original" else [3] * 6)


def test_the_advice_on_convergence_works_as_given(simulated, tmp_path):
    command = "infer", simulated / "Test_Skies", "--effort", "quick", "-o", tmp_path
    advice = darkworlds(*command).stdout.partition(" add ")[2].split()
    assert "did not converge" not in darkworlds(*command, *advice).stdout
    skies = table(tmp_path, "skies")
    assert skies.rhat.max() <= 1.05
    assert skies.ess.min() >= 100


def test_the_run_script_does_without_a_wheel_that_it_does_not_use(tmp_path):
    root, programs = Path(__file__).parents[1], tmp_path / ".venv/bin"
    shutil.copytree(root / "scripts", tmp_path / "scripts")
    shutil.copy(root / "pyproject.toml", tmp_path)
    programs.mkdir(parents=True)
    no_h5py = 'for last; do :; done; case $last in h5py | *astro]) exit 1; esac; echo "got $last"'
    for name, text in {"pip": "", "python": no_h5py, "darkworlds": 'echo "ran $*"'}.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o700)
    first, again = (
        subprocess.run(
            [tmp_path / "scripts/run", "data"], capture_output=True, text=True, check=True
        )
        for _ in range(2)
    )
    assert (first.stdout, again.stdout, again.stderr) == ("ran run data\n", "ran run data\n", "")
    assert f"got {tmp_path}" in first.stderr
    assert "Left out h5py" in first.stderr
