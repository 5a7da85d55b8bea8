"""What happens to batch jobs: changed input, kills, full disks and clusters."""

import errno
import inspect
import json
import os
import re
import resource
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import darkworlds, launch, refused, snapshot, table, wait_until

from darkworlds_cli.batch import pipeline
from darkworlds_cli.batch.local_pool import LocalPool, default_jobs
from darkworlds_cli.formats.yaml_files import read_yaml
from darkworlds_cli.methods.bayesian.training.gibbs import Gibbs
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.solving.solver import Solver

SKIES = 240


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Enough skies to interrupt, and what an undisturbed run makes of them."""
    folder = tmp_path_factory.mktemp("many")
    darkworlds("simulate", "-o", folder / "data", "--skies", SKIES, "--galaxies", 300)
    darkworlds("infer", folder / "data", "-o", folder / "run")
    return folder / "data", results(folder / "run")


def results(run):
    darkworlds("submit", run, "-o", run / "submission.csv")
    return {
        name: content
        for name, content in snapshot(run).items()
        if name not in ("run.yaml", ".lock")
    }


def saved(run):
    return len(list(run.glob("draws/*.npz")))


def start(data, run, *options):
    """A run that has saved some skies more, and its workers."""
    before, process = saved(run), launch("infer", data, "-o", run, "-j", 2, *options)
    wait_until(lambda: saved(run) > before or process.poll() is not None)
    return process, psutil.Process(process.pid).children(recursive=True)


def all_end(processes):
    wait_until(lambda: not any(map(is_alive, processes)), 10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_skys_draws_do_not_depend_on_the_others(many, tmp_path):
    data, expected = many
    darkworlds(
        "infer", *(data / f"Train_Skies/Training_Sky{n}.csv" for n in (9, 4)), "-o", tmp_path
    )
    assert (tmp_path / "draws/Sky9.npz").read_bytes() == expected["draws/Sky9.npz"]


def test_only_changed_skies_are_done_again(data, tmp_path):
    run, skies = tmp_path / "run", data / "Test_Skies"
    darkworlds("infer", skies, "-o", run)
    before = snapshot(run)
    assert "6 already done" in darkworlds("infer", skies, "-o", run, "-j", 2).stderr
    shutil.copy(skies / "Test_Sky4.csv", skies / "Test_Sky1.csv")
    counts = data / "Test_haloCounts.csv"
    counts.write_text(counts.read_text().replace("Sky2,2", "Sky2,3"))
    (run / "draws/Sky3.npz").write_bytes(before["draws/Sky3.npz"][:-40])
    rotten = before["draws/Sky4.npz"]
    (run / "draws/Sky4.npz").write_bytes(rotten[:5000] + bytes(99) + rotten[5099:])
    assert "6 skies, 2 already done" in darkworlds("infer", skies, "-o", run).stderr
    darkworlds("infer", skies, "-o", tmp_path / "fresh")
    assert (
        snapshot(run)["halos.csv"]
        == snapshot(tmp_path / "fresh")["halos.csv"]
        != before["halos.csv"]
    )


def test_changed_settings_are_refused_until_overwritten(simulated, tmp_path):
    command = "infer", simulated / "Test_Skies", "-o", tmp_path
    darkworlds(*command)
    mine = [tmp_path / "notes.txt", tmp_path / "draws/mine.npz"]
    mine[0].write_text("mine")
    np.savez(mine[1], x=1)
    before = snapshot(tmp_path)
    assert "seed was 1, now 2" in refused(*command, "--seed", 2)
    assert "bayesian.effort was standard, now quick" in refused(*command, "--effort", "quick")
    assert "model.families.isothermal.share was" in refused(*command, "--model", "bayesian-start")
    assert snapshot(tmp_path) == before
    darkworlds("subtract", *command[1:], "--overwrite")
    darkworlds(*command, "--overwrite")
    assert snapshot(tmp_path) == before


def test_one_bad_sky_fails_alone(data, tmp_path):
    with (data / "Test_Skies/Test_Sky2.csv").open("a") as file:
        file.write("Galaxy301,1,2,oops,0\n")
    result = darkworlds(
        "subtract", data / "Test_Skies", "-o", tmp_path / "run", "--quiet", status=1
    )
    assert result.stdout == ""
    assert "Test_Sky2.csv, line 302" in result.stderr
    skies = table(tmp_path / "run", "skies")
    assert list(skies.status) == ["ok", "failed", "ok", "ok", "ok", "ok"]
    assert "e1 is 'oops'" in skies.reason[1]
    assert "missing or failed skies: Sky2." in refused(
        "submit", tmp_path / "run", "-o", tmp_path / "s.csv"
    )


@pytest.mark.parametrize("stage", ["count_prior", "solve"])  # the first fails in the check
def test_a_programming_error_keeps_its_traceback(simulated, tmp_path, monkeypatch, stage):
    def faulty_step(*_):
        return {}["oops"]

    command = "subtract", simulated / "Test_Skies", "-o", tmp_path, "-q"
    with monkeypatch.context() as patch:
        patch.setattr(Solver, stage, faulty_step)
        said = darkworlds(*command, status=1).stderr
        truth = "--truth", simulated / "Training_halos.csv", "--model", "bayesian"
        evaluated = darkworlds("evaluate", simulated, *truth, "-q", status=1).stderr
    assert str(tmp_path / "errors/Sky1.txt") in said
    assert "in faulty_step" in (tmp_path / "errors/Sky1.txt").read_text()
    assert (
        table(tmp_path, "skies").reason[0]
        == "KeyError: 'oops'; the traceback is in errors/Sky1.txt"
    )
    kept = Path(evaluated.split()[-1])
    assert "in faulty_step" in kept.read_text()
    kept.unlink()
    darkworlds(*command)
    assert not list(tmp_path.glob("errors/*"))


def test_a_second_process_is_refused(simulated, tmp_path):
    with locked(tmp_path):
        process = launch("subtract", simulated / "Test_Skies", "-o", tmp_path)
        assert "another darkworlds is using" in process.communicate()[1]
        assert process.returncode == 2


def test_a_run_killed_at_random_ends_with_the_same_bytes(many, tmp_path):
    data, expected = many
    for delay in np.random.default_rng(0).uniform(0, 0.1, 4):
        process, children = start(data, tmp_path)
        time.sleep(delay)
        process.kill()
        all_end(children)
        process.communicate()
    assert 0 < saved(tmp_path) < SKIES
    assert not (tmp_path / "halos.csv").exists()
    assert "missing or failed skies" in refused(
        "submit", tmp_path, "-o", tmp_path / "submission.csv"
    )
    darkworlds("infer", data, "-o", tmp_path)
    assert results(tmp_path) == expected


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_stops_the_run_and_says_how_to_go_on(many, tmp_path, stop, status):
    process, children = start(many[0], tmp_path)
    os.killpg(process.pid, stop)  # to the whole group, as a terminal and Slurm send them
    said = process.communicate(timeout=20)[1]
    all_end(children)
    assert process.returncode == status
    assert said.splitlines()[-1].endswith("run the same command again to go on.")
    assert "Traceback" not in said
    assert 0 < saved(tmp_path) < SKIES


def test_a_killed_workers_skies_are_retried(many, tmp_path):
    process, children = start(many[0], tmp_path)
    next(child for child in children if "popen_loky" in " ".join(child.cmdline())).kill()
    said = process.communicate(timeout=120)[1]
    assert process.returncode == 0, said
    assert all(re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \w", line) for line in said.splitlines())
    assert len(said.splitlines()) <= 4
    assert results(tmp_path) == many[1]


def test_an_item_that_always_kills_its_worker_fails_alone():
    items = {n: partial(partial, lambda n: os._exit(1) if n == 2 else 6 // n, n) for n in range(4)}
    found = dict(LocalPool(2).map(items))
    assert (found[1], found[3]) == (6, 2)
    assert found[0].reason == "ZeroDivisionError: integer division or modulo by zero"
    assert "worker was killed" in found[2].reason


def test_a_full_disk_gives_one_line(many, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    process = launch("infer", many[0], "-o", tmp_path, "-q", preexec_fn=limit_files)
    said = process.communicate()[1]
    assert re.fullmatch(r"Error: .*File too large; free some space.*\n", said)
    assert process.returncode == 1
    darkworlds("infer", many[0], "-o", tmp_path)
    assert results(tmp_path) == many[1]


def test_an_unwritable_folder_gives_one_line(simulated, tmp_path):
    (tmp_path / "file").touch()
    assert re.fullmatch(
        r"Error: cannot write in .*\n",
        refused("subtract", simulated / "Test_Skies", "-o", tmp_path / "file/run"),
    )


def test_default_jobs_respect_slurm_and_affinity(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert default_jobs() == 1
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4096")
    assert default_jobs() <= os.cpu_count()
    with monkeypatch.context() as patch:  # joblib's count is what knows a container's limit
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        assert default_jobs() == 1
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    assert default_jobs() == 1


def test_a_lost_scheduler_stops_the_run_in_one_line(many, tmp_path, cluster):
    with cluster:
        cluster.scale(1)
        address = cluster.scheduler_address
        process = launch("infer", many[0], "-o", tmp_path / "run", "--scheduler", address, "-q")
        wait_until(lambda: saved(tmp_path / "run") or process.poll() is not None)
    said = process.communicate(timeout=90)[1]
    assert re.fullmatch(f"Error: lost the Dask scheduler at {address}.*\n", said), said
    assert process.returncode == 1


def test_dask_gives_the_same_bytes_though_a_worker_is_killed(many, tmp_path, cluster):
    data, expected = many
    cluster.scale(2)
    with cluster.get_client() as client:
        client.wait_for_workers(2)
        pids = list(client.run(os.getpid).values())
        # Relative paths mean nothing in the workers' folder, so they cannot be reading the disk.
        command = (
            "infer",
            data.name,
            "-o",
            tmp_path / "run",
            "--scheduler",
            cluster.scheduler_address,
        )
        process = launch(*command, cwd=data.parent)
        wait_until(lambda: saved(tmp_path / "run") or process.poll() is not None)
        os.kill(pids[0], signal.SIGKILL)
        assert saved(tmp_path / "run") < SKIES
        said = process.communicate(timeout=180)[1]
    assert process.returncode == 0, said
    assert results(tmp_path / "run") == expected


@pytest.fixture
def cluster(tmp_path):
    """A scheduler with no workers yet."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        # Each try at a poisonous sky costs a new worker, so make two where Dask would make four.
        pytest.importorskip("dask").config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as found,
    ):
        yield found


def poison():
    """In a worker: die on Sky2, as if out of memory."""
    import os

    from darkworlds_cli.solving.solver import Solver

    solve = Solver.solve
    Solver.solve = lambda self, sky, *rest: (
        os._exit(9) if sky.id == "Sky2" else solve(self, sky, *rest)
    )


def test_on_dask_a_run_waits_for_workers_and_a_poisonous_sky_fails_alone(
    cluster, simulated, tmp_path
):
    import distributed

    class Poison(distributed.WorkerPlugin):
        source = inspect.getsource(poison)

        def setup(self, worker):
            exec(f"{self.source}\npoison()", {})

    with distributed.Client(cluster) as client:
        client.register_plugin(Poison())
    command = "subtract", simulated / "Test_Skies", "-o", tmp_path / "run"
    process = launch(*command, "--scheduler", cluster.scheduler_address)
    wait_until(lambda: cluster.scheduler.tasks or process.poll() is not None)
    assert process.poll() is None
    cluster.scale(2)
    said = process.communicate(timeout=180)[1]
    assert process.returncode == 1, said
    skies = table(tmp_path / "run", "skies")
    assert list(skies.status) == ["ok", "failed", "ok", "ok", "ok", "ok"]
    assert "worker was killed" in skies.reason[1]
    assert "5 already done" in darkworlds(*command).stderr


def test_run_trains_on_the_cluster_and_gets_the_same_model(
    cluster, simulated, tmp_path, monkeypatch
):
    (tmp_path / "brief.yaml").write_text("bayesian: {training: {steps: 30, fit: [shapes.sigma]}}")
    command = "run", simulated, "-c", tmp_path / "brief.yaml", "--effort", "quick", "-o"
    darkworlds(*command, tmp_path / "here")
    cluster.scale(1)
    monkeypatch.setattr(Gibbs, "run", lambda *_, **__: pytest.fail("it trained here"))
    darkworlds(*command, tmp_path / "there", "--scheduler", cluster.scheduler_address)
    assert snapshot(tmp_path / "there") == snapshot(tmp_path / "here")


def test_every_sky_is_checked_before_any_is_sampled(data, tmp_path, monkeypatch):
    steps = []
    for owner, name in ((pipeline, "check"), (Solver, "solve")):
        step = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *a, name=name, step=step: steps.append(name) or step(*a)
        )
    darkworlds("run", data, "-c", "subtraction", "-o", tmp_path / "out")
    assert steps == ["check"] * 18 + ["solve"] * 18


def test_quiet_says_nothing_even_of_unconverged_skies_which_are_no_failure(simulated, tmp_path):
    (tmp_path / "short.yaml").write_text("bayesian: {sampler: {max_steps: 8}}")
    command = (
        "infer",
        simulated / "Test_Skies",
        "-c",
        tmp_path / "short.yaml",
        "-o",
        tmp_path / "run",
    )
    assert darkworlds(*command, "--quiet").output == ""
    assert set(table(tmp_path / "run", "skies").status) == {"unconverged"}


def test_a_pipe_among_the_skies_fails_alone(data, tmp_path):
    os.mkfifo(data / "Test_Skies/p.csv")
    process = launch("subtract", data / "Test_Skies", "-o", tmp_path / "run", "-j", 1)
    assert "p.csv is a pipe" in process.communicate(timeout=60)[1]
    assert list(table(tmp_path / "run", "skies").status).count("ok") == 6


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_a_folder_is_still_locked_and_the_lock_is_named(
    simulated, tmp_path, monkeypatch, code
):
    def no_flock(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", no_flock)
    command = "subtract", simulated / "Test_Skies", "-o", tmp_path
    darkworlds(*command)
    (tmp_path / ".lock-holder").write_text(f"{os.getpid()}\nanother-host\n")
    lock = refused(*command).split()[-1]
    Path(lock).unlink()
    darkworlds(*command)


@pytest.mark.parametrize("stream", [1, 2])
def test_a_closed_standard_stream_is_no_fault(simulated, tmp_path, stream):
    command = "subtract", simulated / "Test_Skies", "-o", tmp_path, "-j", 2
    process = launch(*command, preexec_fn=lambda: os.close(stream))
    assert "Traceback" not in "".join(process.communicate(timeout=60))
    assert (process.returncode, len(table(tmp_path, "skies"))) == (0, 6)


@pytest.mark.parametrize("delay", [0, 0.03, 0.15])
def test_ctrl_c_while_workers_start_gives_one_line(many, tmp_path, delay):
    process = launch("infer", many[0], "-o", tmp_path, "-j", 2, "-q")
    children = psutil.Process(process.pid).children
    wait_until(lambda: len(children()) > 2)  # two helpers, then the workers
    time.sleep(delay)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=30)[1]
    assert (process.returncode, said.count("\n")) == (130, 1), said


def test_the_run_folder_holds_what_the_manual_says(simulated, tmp_path):
    shutil.copy(simulated / "Test_Skies/Test_Sky3.csv", sky := tmp_path / "a b%.csv")
    darkworlds("infer", sky, "--halos", "auto", "--seed", 5, "-o", tmp_path / "run")
    files = {"run.yaml", "plan.json", "halos.csv", "skies.csv", "draws/a%20b%25.npz"}
    assert set(snapshot(tmp_path / "run")) == files
    settings = read_yaml(tmp_path / "run/run.yaml")
    assert list(settings) == ["format", "versions", "config", "model"]
    assert (settings["config"]["seed"], settings["versions"]["numpy"]) == (5, np.__version__)
    assert json.loads((tmp_path / "run/plan.json").read_text())["a b%"][0] == "a b%.csv"
    columns = (
        "sky,status,galaxies,halos,p0,p1,p2,p3,expected_error,rhat,ess,steps,acceptance,reason"
    )
    assert ",".join(table(tmp_path / "run", "skies")) == columns

    halos = table(tmp_path / "run", "halos")
    assert halos.strength.is_monotonic_decreasing
    with np.load(tmp_path / "run/draws/a%20b%25.npz", allow_pickle=False) as arrays:
        assert set(arrays) == {"draws", "log_prob", "galaxies", "covered", "record.json"}
        assert arrays["galaxies"].shape == (5, 300)
        assert arrays["draws"].shape == (*arrays["log_prob"].shape, 3, 8)
        assert json.loads(arrays["record.json"])["halos"][0]["x"] == pytest.approx(halos.x[0])
        draws = arrays["draws"].reshape(-1, 3, 8)
    matched = draws[np.isfinite(draws[..., 0]).sum(1) == len(halos), : len(halos)]
    assert 0 < len(matched) < len(draws)
    distances = np.hypot(matched[..., 0] - halos.x.to_numpy(), matched[..., 1] - halos.y.to_numpy())
    np.testing.assert_allclose((distances < halos.r68.to_numpy()).mean(0), 0.68, atol=0.1)

    darkworlds("subtract", sky, "--halos", 1, "-o", tmp_path / "peeled")
    assert ",".join(table(tmp_path / "peeled", "rounds")) == "sky,round,x,y,strength"
    assert table(tmp_path / "peeled", "halos").r68.isna().all()
    assert np.load(tmp_path / "peeled/draws/a%20b%25.npz")["subtracted"].shape == (5, 4)
