"""`score`: several submissions, run folders, subsets, and their intervals."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import darkworlds, refused


@pytest.fixture
def files(tmp_path):
    """One-halo skies, a submission with varied errors, and one that is always 10 px worse."""
    rng, ids = np.random.default_rng(0), [f"Sky{n}" for n in range(200)]
    x, y, errors = 2000 + rng.uniform(-900, 900, 200), 2000, rng.exponential(200, 200)
    truth = pd.DataFrame({"SkyId": ids, "numberHalos": 1, "x_ref": x, "y_ref": y})
    others = dict.fromkeys(("x2", "y2", "x3", "y3"), 0)
    places = {f"halo_{k}": v for k, v in ({"x1": x, "y1": y} | others).items()}
    truth.assign(**places).to_csv(tmp_path / "truth.csv", index=False)
    for name, extra in (("first", 0), ("second", 10)):
        rows = {"SkyId": ids, "x1": x + errors + extra, "y1": y} | others
        pd.DataFrame(rows).to_csv(tmp_path / f"{name}.csv", index=False)
    return *(tmp_path / f"{name}.csv" for name in ("first", "second", "truth")), errors


def scored(*arguments):
    return json.loads(darkworlds("score", *arguments, "--json").stdout)


def test_intervals_are_scipys_and_differences_are_paired(files):
    first, second, truth, errors = files
    one, other = scored(first, second, "--truth", truth)
    expected = stats.bootstrap([errors], np.mean, method="percentile", rng=1).confidence_interval
    found = one["intervals"]["F"]
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=3)
    # The intervals overlap almost wholly, yet every sky agrees on the difference.
    assert list(other["difference"]["F"].values()) == pytest.approx([10, 10, 10], abs=0.01)
    assert "+10 [+10, +10]" in darkworlds("score", first, second, "--truth", truth).stdout


def test_a_subset_is_scored_only_when_asked(files):
    first, second, truth, errors = files
    pd.read_csv(second)[:50].to_csv(second, index=False)
    assert "--subset" in refused("score", first, second, "--truth", truth)
    one, _ = scored(first, second, "--truth", truth, "--subset")
    assert (one["skies"], one["F"]) == pytest.approx((50, errors[:50].mean()))


def test_a_submission_may_be_ragged_and_zipped(files, tmp_path):
    first, _, truth, _ = files
    (folder := tmp_path / "mine").mkdir()
    assert "is a folder that holds no run or submission" in refused(
        "score", folder, "--truth", truth
    )
    rows = first.read_text().replace(",0,0,0,0", "", 150).partition("\n")[2]
    (folder / "short.csv").write_text(rows)
    expected = scored(first, "--truth", truth)
    for path in (folder, shutil.make_archive(folder, "zip", folder)):
        assert scored(path, "--truth", truth, "--subset") == expected


def test_a_run_folder_scores_as_its_submission(simulated, tmp_path):
    truth = "--truth", simulated / "Training_halos.csv"
    darkworlds("infer", simulated / "Train_Skies", "--effort", "quick", "-o", tmp_path / "run")
    darkworlds("submit", tmp_path / "run", "-o", tmp_path / "submission.csv")
    assert scored(tmp_path / "run", *truth) == scored(tmp_path / "submission.csv", *truth)
    darkworlds("subtract", simulated / "Train_Skies/Training_Sky2.csv", "-o", tmp_path / "one")
    assert scored(tmp_path / "one", *truth)["skies"] == 1
    darkworlds("subtract", simulated / "Test_Skies", "-o", tmp_path / "test")
    assert "is a test sky" in refused("score", tmp_path / "test", *truth)


def test_each_command_finds_the_truth_in_a_zip(simulated, tmp_path):
    archive = shutil.make_archive(tmp_path / "data", "zip", simulated)
    skies, run = simulated / "Train_Skies", tmp_path / "run"
    darkworlds("subtract", skies, "--counts", archive, "-o", run)
    truth = simulated / "Training_halos.csv"
    assert scored(run, "--truth", archive) == scored(run, "--truth", truth)
    darkworlds("report", run, "--truth", archive, "-o", tmp_path / "report.html")
    config = tmp_path / "config.yaml"
    config.write_text("method: subtraction\nsubtraction: {cells: 8, training: {fit: [thresholds]}}")
    darkworlds("train", archive, "--truth", archive, "-c", config, "-o", tmp_path / "model.yaml")
    darkworlds(
        "evaluate", skies, "--truth", archive, "-c", config, "--model", tmp_path / "model.yaml"
    )
    darkworlds("subtract", simulated / "Test_Skies", "-o", tmp_path / "test")
    assert "is a test sky" in refused("score", tmp_path / "test", "--truth", archive)
