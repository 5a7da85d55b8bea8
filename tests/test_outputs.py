"""A command replaces only an earlier output of its own kind, and never an input."""

import errno
import os
import shutil

import pytest
from support import darkworlds, launch, refused, refused_unchanged, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.solving.solver import Solver


@pytest.fixture
def run(data, tmp_path):
    darkworlds("run", data, "-c", "subtraction", "-o", tmp_path / "run")
    return tmp_path / "run"


def writers(data, run):
    """Each command that writes one file, and a suffix that it takes."""
    truth = "--truth", data / "Training_halos.csv"
    return {
        "submit": (("submit", run), ".csv"),
        "train": (("train", data / "Train_Skies", *truth, "-c", "subtraction"), ".yaml"),
        "report": (("report", run), ".html"),
        "png": (("report", run, "--sky", "Sky1"), ".png"),
        "pdf": (("report", run, "--sky", "Sky1"), ".pdf"),
    }


@pytest.mark.parametrize("name", ["submit", "train", "report", "png", "pdf"])
def test_only_an_earlier_output_of_the_same_kind_is_replaced(data, run, tmp_path, name):
    command, suffix = writers(data, run)[name]
    output = tmp_path / f"out{suffix}"
    output.touch()  # as mktemp leaves it
    for _ in range(2):
        darkworlds(*command, "-o", output)
    other_kind = run / ("submission.csv" if name == "train" else "model.yaml")
    for foreign in (b"my notes\n", other_kind.read_bytes(), (run / "test/halos.csv").read_bytes()):
        output.write_bytes(foreign)
        assert "that darkworlds wrote" in refused_unchanged(tmp_path, *command, "-o", output)


def test_inputs_and_a_runs_own_files_are_never_replaced(data, run, tmp_path):
    (tmp_path / "link.csv").symlink_to(data / "Training_halos.csv")
    (run / "train/skies.csv").unlink()
    targets = [
        data / "Training_halos.csv",
        data / "Train_Skies/Training_Sky1.csv",
        tmp_path / "link.csv",
    ]
    targets += [run / name for name in ("test/halos.csv", "train/skies.csv", "test/draws/Sky1.npz")]
    targets += [run / name for name in ("model.yaml", "state.json", "score.json", "test")]
    for name in ("submit", "train"):
        for target in targets:
            refused_unchanged(tmp_path, *writers(data, run)[name][0], "-o", target)
    again = "subtract", data / "Test_Skies", "--counts", run / "test/skies.csv", "-o", run / "test"
    assert "is an input" in refused_unchanged(tmp_path, *again, "--overwrite")
    start = shutil.copy(run / "model.yaml", tmp_path / "start.yaml")
    train = writers(data, run)["train"][0]
    assert "inputs" in refused_unchanged(tmp_path, *train, "--model", start, "-o", start)
    darkworlds("submit", run, "-o", run / "submission.csv")


def test_someone_elses_submission_is_not_replaced(run, tmp_path):
    header = "SkyId,pred_x1,pred_y1,pred_x2,pred_y2,pred_x3,pred_y3\n"
    (tmp_path / "theirs.csv").write_text(header + "Sky1,1.2345,2.0,0.0,0.0,0.0,0.0\n")
    refused_unchanged(tmp_path, "submit", run, "-o", tmp_path / "theirs.csv")
    (tmp_path / "cut.csv").write_bytes((run / "submission.csv").read_bytes()[:-9])
    darkworlds("submit", run, "-o", tmp_path / "cut.csv")


def test_writing_through_a_link_keeps_the_link(run, tmp_path):
    (tmp_path / "link.csv").symlink_to("real.csv")
    darkworlds("submit", run, "-o", tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert (tmp_path / "real.csv").read_bytes() == (run / "submission.csv").read_bytes()


@pytest.mark.parametrize("mode", ["a", "r+"])
def test_standard_output_is_written_where_the_shell_left_it(run, tmp_path, mode):
    (tmp_path / "cron.log").write_text("yesterday\n")
    with (tmp_path / "cron.log").open(mode) as log:
        log.seek(0, os.SEEK_END)
        said = launch("submit", run, "-o", "/dev/stdout", stdout=log).communicate()[1]
    assert (tmp_path / "cron.log").read_text() == "yesterday\n" + (
        run / "submission.csv"
    ).read_text()
    assert "Submission for 6 skies" in said


@pytest.mark.parametrize("command", ["train", "run"])
def test_a_read_only_folder_is_found_before_training(data, tmp_path, monkeypatch, command):
    def read_only(**_):  # permissions do not bind root, which may be running the tests
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("tempfile.TemporaryFile", read_only)
    monkeypatch.setattr(Solver, "train", lambda *_: pytest.fail("it trained first"))
    truth = ("--truth", data / "Training_halos.csv") if command == "train" else ()
    said = refused(command, data, *truth, "-o", tmp_path / "new/out")
    assert f"cannot write in {tmp_path}: Read-only" in said
    assert not (tmp_path / "new").exists()


def test_a_folder_in_which_a_users_file_is_in_the_way_is_refused(data, tmp_path):
    for command, names in {
        ("subtract", data / "Test_Skies"): ("halos.csv", "run.yaml", "plan.json", "draws/a.txt"),
        ("run", data): ("submission.csv", "model.yaml", "state.json", "test/skies.csv"),
    }.items():
        for index, name in enumerate(names):
            (mine := tmp_path / f"{command[0]}{index}" / name).parent.mkdir(parents=True)
            mine.write_text('{"mine": ["a", "b"]}')
            arguments = *command, "-o", tmp_path / f"{command[0]}{index}", "--overwrite"
            assert "from something else" in refused_unchanged(tmp_path, *arguments)


def test_a_link_in_a_run_folder_never_carries_a_write_outside(data, run, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for name in ("test/halos.csv", "submission.csv", "test/plan.json"):
        (run / name).unlink()
        (run / name).symlink_to(tmp_path / "mine.txt")
    darkworlds("run", data, "-c", "subtraction", "-o", run)
    assert (tmp_path / "mine.txt").read_text() == "mine"


def test_a_folder_of_skies_can_be_its_own_run_folder(data):
    skies = data / "Test_Skies"
    shutil.copy(skies / "Test_Sky1.csv", skies / "other.csv")
    darkworlds("subtract", skies, "-o", skies)
    before = snapshot(skies)
    again = darkworlds("subtract", skies, "-o", skies)
    assert "7 skies, 7 already done" in again.stderr
    assert f"Solved 7 skies, and found {len(table(skies, 'halos'))} halos" in again.stdout
    assert snapshot(skies) == before
    darkworlds("submit", skies, "-o", skies / "submission.csv")
    shutil.rmtree(data / "Train_Skies")
    assert "Found 7 skies." in darkworlds("subtract", data, "-o", data / "again").stderr


def test_the_default_folder_does_not_take_another_set_of_skies(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for sky in range(7, 13):  # so that the two sets have just the same ids
        (data / f"Train_Skies/Training_Sky{sky}.csv").unlink()
    darkworlds("subtract", data / "Train_Skies")
    said = refused_unchanged(tmp_path, "subtract", data / "Test_Skies")
    assert all(words in said for words in ("Training_Sky1.csv", "another -o", "--overwrite"))


def test_simulating_again_replaces_only_what_was_simulated(data, tmp_path):
    smaller = "simulate", "-o", data, "--skies", 2, "--galaxies", 40
    for name in ("Train_Skies/Training_Sky3.csv", "Test_haloCounts.csv", "Test_Skies/mine.csv"):
        before = (data / name).read_bytes() if (data / name).exists() else None
        (data / name).write_text("real data")
        assert name in refused_unchanged(tmp_path, *smaller)
        (data / name).write_bytes(before) if before else (data / name).unlink()
    refused_unchanged(tmp_path, *smaller, "--model", "cluster")
    darkworlds(*smaller)
    assert sorted(p.name for p in data.rglob("*Sky*.csv")) == [
        "Training_Sky1.csv",
        "Training_Sky2.csv",
    ]
    assert len(api.read_sky(data / "Train_Skies/Training_Sky1.csv")) == 40

    for name in ("simulated.sha256", "simulated.json"):
        (data / name).unlink()
    assert "from something else" in refused_unchanged(tmp_path, *smaller)
