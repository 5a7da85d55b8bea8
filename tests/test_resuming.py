"""Running a command again: after the inputs changed, or the run folder was damaged."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import darkworlds, refused, refused_unchanged, snapshot, table

from darkworlds_cli.formats.yaml_files import read_yaml, yaml_text
from darkworlds_cli.runs import resuming
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.solving.solver import Solver

TESTS = Path(__file__).parent


@pytest.fixture
def command(data, tmp_path):
    """A `run` that has finished once."""
    arguments = "run", data, "-c", "subtraction", "-o", tmp_path / "out"
    darkworlds(*arguments)
    return arguments


def forbid(monkeypatch, *steps):
    for step in steps:
        monkeypatch.setattr(Solver, step, lambda *_, step=step: pytest.fail(f"{step} was called"))


@pytest.mark.parametrize("gone", ["Test_Skies/*", "Test_Skies/*3.csv", "Train_Skies/*3.csv"])
def test_skies_that_are_gone_need_overwrite(command, data, tmp_path, gone):
    for path in data.glob(gone):
        path.unlink()
    said = refused_unchanged(tmp_path, *command)
    assert "_Sky3.csv" in said
    assert "--overwrite" in said
    darkworlds(*command, "--overwrite")
    darkworlds(*command[:-1], tmp_path / "fresh")
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "fresh")


def test_infer_drops_a_sky_only_if_no_result_is_lost(data, tmp_path):
    skies, run = data / "Test_Skies", tmp_path / "run"
    (skies / "Test_Sky1.csv").write_text("broken")
    darkworlds("subtract", skies, "-o", run, status=1)
    for name in ("Test_Sky1.csv", "Test_Sky2.csv"):
        (skies / name).unlink()
    assert "these: Test_Sky2.csv." in refused_unchanged(tmp_path, "subtract", skies, "-o", run)
    (run / "draws/Sky2.npz").unlink()
    assert "4 skies, 4 already done" in darkworlds("subtract", skies, "-o", run).stderr


def test_a_stray_sky_leaves_the_others_counts_alone(data, tmp_path):
    command = "subtract", data / "Test_Skies", "-o", tmp_path / "run"
    darkworlds(*command)
    shutil.copy(data / "Test_Skies/Test_Sky1.csv", data / "Test_Skies/extra.csv")
    said = darkworlds(*command).stderr
    assert "6 already done" in said
    assert "Test_haloCounts.csv, and inferred for extra" in said


@pytest.mark.parametrize("name", ["run", "subtract"])
def test_a_vanished_counts_file_is_refused(data, tmp_path, name):
    skies = data if name == "run" else data / "Test_Skies"
    command = name, skies, "-c", "subtraction", "-o", tmp_path / "out"
    darkworlds(*command)
    (data / "Test_haloCounts.csv").unlink()
    shutil.copy(data / "Train_Skies/Training_Sky2.csv", data / "Train_Skies/Training_Sky1.csv")
    assert "--halos auto" in refused_unchanged(tmp_path, *command)
    darkworlds(*command, "--halos", "auto")


def test_run_refuses_before_it_trains_or_deletes(command, data, tmp_path, monkeypatch):
    forbid(monkeypatch, "train", "solve")
    assert "holds 3" in refused_unchanged(tmp_path, *command[:-1], tmp_path / "new", "--halos", 4)
    assert "holds 3" in refused("run", "-o", tmp_path / "new", "--halos", 4)
    assert not (tmp_path / "new").exists()
    refused_unchanged(tmp_path, "run", "-o", tmp_path / "out")  # the demo, over real work
    shutil.copy(data / "Train_Skies/Training_Sky2.csv", data / "Train_Skies/Training_Sky1.csv")
    for path in data.glob("Test_Skies/*"):
        path.write_text("")
    assert "all 6 skies failed" in refused_unchanged(tmp_path, *command)
    refused_unchanged(tmp_path, *command, "--overwrite")


@pytest.mark.parametrize("keep", [0, 0.5, -1, None], ids=["empty", "half", "a byte short", "gone"])
def test_any_one_damaged_file_is_made_again(command, tmp_path, monkeypatch, keep):
    out = tmp_path / "out"
    whole = snapshot(out)
    for name, content in whole.items():
        if "draws" in name and "Sky1." not in name:
            continue
        (out / name).unlink()
        if keep is not None:
            (out / name).write_bytes(content[: keep if keep < 0 else int(keep * len(content))])
        with monkeypatch.context() as patch:
            if "draws" not in name:
                forbid(patch, "solve", *([] if name == "state.json" else ["train"]))
            darkworlds(*command)
        assert snapshot(out) == whole, name


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_a_folder_with_nothing_but_its_records_is_made_whole(command, tmp_path, options):
    whole = snapshot(tmp_path / "out")
    for name in whole:
        if "draws" not in name:
            (tmp_path / "out" / name).write_bytes(b"")
    assert "again" in refused("submit", tmp_path / "out", "-o", tmp_path / "s.csv")
    darkworlds(*command, *options)
    assert snapshot(tmp_path / "out") == whole


def test_damage_does_not_let_other_settings_in(data, tmp_path):
    command = "subtract", data / "Test_Skies", "-o", tmp_path / "run"
    darkworlds(*command)
    (tmp_path / "run/run.yaml").write_text("")
    assert "--overwrite" in refused_unchanged(tmp_path, *command, "--seed", 2)
    (tmp_path / "run/run.yaml").write_text("format: 99\nversions: {}")
    assert "upgrade darkworlds" in refused_unchanged(tmp_path, *command)


def test_an_edited_model_is_not_lost(command, tmp_path):
    model = tmp_path / "out/model.yaml"
    model.write_text(model.read_text().replace("faint_strength: ", "faint_strength: 1"))
    assert "was edited" in refused_unchanged(tmp_path, *command)
    edited = model.read_text()
    darkworlds(*command, "--model", model, "--overwrite")
    assert model.read_text() == edited


def test_tables_and_products_are_gone_while_skies_are_solved(command, data, tmp_path, monkeypatch):
    seen, solve = [], Solver.solve
    monkeypatch.setattr(
        Solver, "solve", lambda *a: seen.extend(snapshot(tmp_path / "out")) or solve(*a)
    )
    shutil.copy(data / "Train_Skies/Training_Sky2.csv", data / "Train_Skies/Training_Sky1.csv")
    darkworlds(*command)
    assert "test/plan.json" in seen
    stale = {"submission.csv", "score.json", "report.html", "test/halos.csv", "test/skies.csv"}
    assert not stale & set(seen)


def test_run_keeps_its_model_when_only_test_skies_change(command, data, monkeypatch):
    forbid(monkeypatch, "train")
    shutil.copy(data / "Test_Skies/Test_Sky2.csv", data / "Test_Skies/Test_Sky1.csv")
    assert "6 skies, 5 already done" in darkworlds(*command).stderr


def test_a_changed_truth_trains_again(command, data):
    truth = pd.read_csv(data / "Training_halos.csv")
    truth.loc[1, "halo_x2"] = 1234.5
    truth.to_csv(data / "Training_halos.csv", index=False)
    assert "Training on 12" in darkworlds(*command).stderr


def test_the_score_is_that_of_the_submission_beside_it(data, tmp_path):
    shutil.rmtree(data / "Test_Skies")
    darkworlds("run", data, "-c", "subtraction", "-o", tmp_path / "out")
    truth = "--truth", data / "Training_halos.csv", "--json"
    printed = darkworlds("score", tmp_path / "out/submission.csv", *truth).stdout
    assert json.loads(printed) == json.loads((tmp_path / "out/score.json").read_text())


@pytest.mark.parametrize("run", sorted(TESTS.glob("format-?")), ids=lambda path: path.name)
def test_files_of_each_format_still_open(run, tmp_path):
    darkworlds("submit", run, "-o", tmp_path / "submission.csv")
    answers, halos = pd.read_csv(tmp_path / "submission.csv"), table(run / "train", "halos")
    np.testing.assert_allclose(answers.pred_x1, halos[halos.halo == 1].x, atol=400)
    for folder in (run, run / "subtraction"):
        darkworlds("report", folder, "-o", tmp_path / "report.html")
    assert load_model(run / "subtraction-model.yaml", "subtraction").neighbours == 7
    assert load_model(run / "model.yaml", "bayesian").shapes.sigma == pytest.approx(
        0.2124, abs=1e-3
    )
    darkworlds("submit", run, "-o", shutil.copy(run / "submission.csv", tmp_path / "old.csv"))


def test_another_releases_folder_is_not_resumed_even_under_its_own_settings(tmp_path):
    old = TESTS / "format-1-with-skies"
    run = shutil.copytree(old / "run", tmp_path / "run")
    (tmp_path / "old.yaml").write_text("{method: subtraction, subtraction: {reserves: false}}")
    command = "run", old / "data", "-c", tmp_path / "old.yaml", "-o", run
    assert "another release" in refused_unchanged(tmp_path, *command)
    darkworlds(*command, "--overwrite")
    before, now = (table(folder / "train", "halos") for folder in (old / "run", run))
    pd.testing.assert_frame_equal(now, before)


@pytest.mark.parametrize("name", ["run", "subtract"])
def test_a_new_release_or_a_new_default_is_refused(data, tmp_path, monkeypatch, name):
    skies = data if name == "run" else data / "Test_Skies"
    command = name, skies, "-c", "subtraction", "-o", tmp_path / "out"
    darkworlds(*command)
    next(tmp_path.rglob("Sky1.npz")).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(resuming, "__version__", "9.0.0")
        assert re.search("another release.*--overwrite", refused_unchanged(tmp_path, *command))
    assert resuming.identity(Solver.of(load_config()))["targets"]["rmax"] == 5  # its default


def test_a_run_of_an_unknown_method_is_not_called_damaged(data, tmp_path):
    command = "subtract", data / "Test_Skies", "-o", tmp_path / "run"
    darkworlds(*command)
    settings = tmp_path / "run/run.yaml"
    settings.write_text(settings.read_text().replace("method: subtraction", "method: mine"))
    for arguments in (command, ("report", tmp_path / "run", "-o", tmp_path / "page.html")):
        assert "is of the method mine" in refused_unchanged(tmp_path, *arguments)


def test_an_old_bayesian_folder_is_refused_under_the_new_defaults_and_its_config_loads(tmp_path):
    run = shutil.copytree(TESTS / "format-1/train", tmp_path / "run")
    darkworlds("simulate", "-o", tmp_path / "data", "--skies", 2)
    command = "infer", tmp_path / "data", "--effort", "quick", "-o", run
    assert "--overwrite" in refused_unchanged(tmp_path, *command)
    (tmp_path / "old.yaml").write_text(yaml_text(read_yaml(run / "run.yaml")["config"]))
    darkworlds(
        *command,
        "-c",
        tmp_path / "old.yaml",
        "--model",
        TESTS / "format-1/model.yaml",
        "--overwrite",
    )
