"""A user's own method or profile, named in a config."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import compiled_field, darkworlds, launch, refused, sky_at, snapshot, table

from darkworlds_cli import api
from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.profiles import load_profile
from darkworlds_cli.lensing.simulator import simulate
from darkworlds_cli.settings.config import load_config
from darkworlds_cli.solving.solver import Solver

METHOD = """
import numpy as np
from darkworlds_cli import api
from offsets_of_mine import SHIFT

open("imported", "w").close()


class Choices(api.MethodSettings, frozen=True):
    y: float = 7.0


class Learnt(api.Settings, frozen=True):
    x: float = 1.0


class Guess(api.Method):
    settings_type, model_type, is_trainable = Choices, Learnt, True

    def locate(self, sky, count_prior, rng, summarise=False):
        halo = api.Halo(self.model.x + SHIFT, self.settings.y, rng.random())
        return api.Answer((halo,) * max(count_prior))

    def train(self, labelled, count_prior, rng, each):
        x = np.mean([truth.positions[0].real for _, truth in labelled])
        return api.Training(Learnt(x), [], {})


def plummer(u):
    return 1 / (1 + u**2), u**2 / (1 + u**2) ** 2
"""
PLUMMER = """
priors:
  families:
    isothermal: null
    nfw: null
    plummer: {profile: mine.py:plummer, strength: 400, radius: 500}
bayesian: {training: {steps: 30, fit: [shapes.sigma]}}
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "offsets_of_mine", raising=False)
    Path("mine.py").write_text(METHOD + f"# {tmp_path}")
    Path("offsets_of_mine.py").write_text("SHIFT = 100\n")
    Path("mine.yaml").write_text("method: mine.py:Guess\nown: {settings: {y: 50}}")
    Path("plummer.yaml").write_text(PLUMMER)


def in_a_process(*arguments):
    process = launch(*arguments)
    printed, said = process.communicate()
    assert process.returncode == 0, said
    return printed


def test_a_method_runs_in_workers_resumes_and_notices_an_edit(simulated):
    command = "infer", simulated / "Test_Skies", "-c", "mine.yaml", "-o", "run"
    in_a_process(*command, "-j", 2)
    assert set(zip(*table(Path("run"), "halos")[["x", "y"]].T.values, strict=True)) == {(101, 50)}
    before = snapshot(Path("run/draws"))
    Path("run/draws/Sky2.npz").unlink()
    Path("unrelated.py").write_text("pass")
    assert "5 already done" in darkworlds(*command).stderr
    assert snapshot(Path("run/draws")) == before
    Path("offsets_of_mine.py").write_text("SHIFT = 2000\n")
    assert "own.digest was" in refused(*command)


def test_a_method_in_a_package_is_trained_and_cross_validated(simulated):
    Path("ideas_of_mine").mkdir()
    shutil.move("mine.py", "ideas_of_mine/guess.py")
    Path("mine.yaml").write_text("method: ideas_of_mine.guess:Guess")
    truth = "--truth", simulated / "Training_halos.csv"
    options = "-c", "mine.yaml", "--folds", 3, "--json", "-j", 2
    assert json.loads(in_a_process("evaluate", simulated, *truth, *options))["folds"] == 3
    darkworlds("train", simulated, *truth, "-c", "mine.yaml", "-o", "model.yaml")
    learnt = np.mean([each.positions[0].real for each in api.read_truth(truth[1]).values()])
    sky = api.read_sky(simulated / "Test_Skies/Test_Sky1.csv")
    answer = api.Finder("mine.yaml", model="model.yaml").locate(sky, 1)
    assert answer.halos[0].x == pytest.approx(learnt + 100)


@pytest.mark.parametrize("config", ["mine.yaml", "plummer.yaml"])
def test_no_run_folder_and_no_model_file_runs_code(simulated, config):
    darkworlds("run", simulated, "-c", config, "-o", "run")
    Path("imported").unlink()
    Path("mine.py").write_text('open("imported", "w").close()')
    script = "from darkworlds_cli import api; api.open_run('run/test').answer('Sky1')"
    subprocess.run([sys.executable, "-c", script], check=True)
    in_a_process("report", "run", "--sky", "Sky1", "-o", "sky.png")
    darkworlds("submit", "run", "-o", "submission.csv")
    if config == "plummer.yaml":  # the model holds all that it needs
        in_a_process("infer", simulated / "Test_Skies", "--model", "run/model.yaml", "-o", "again")
        assert table(Path("again"), "halos").equals(table(Path("run/test"), "halos"))

    settings = Path("run/test/run.yaml")
    settings.write_text(settings.read_text().replace("method: ", "method: mine.py:Guess #", 1))
    assert "mine.py:Guess" in refused("submit", "run/test")
    values = "{families: {a: {profile: mine.py:f}}, main: {mass: {kind: fixed, value: 1}}}"
    for method in ("bayesian", "mine.py:Guess"):
        Path("model.yaml").write_text(f"format: 2\nmethod: {method}\nvalues: {values}")
        refused("infer", simulated / "Test_Skies", "--model", "model.yaml", "-o", "other")
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("config", "code", "said"),
    [
        ("method: absent.py:A", "", "absent.py: No such file"),
        ("method: mine.py", "", "write FILE.py:NAME"),
        ("method: mine.py:Absent", "", "has no attribute 'Absent'"),
        ("method: absent_package.a:A", "", "No module named 'absent_package'"),
        ("method: mine.py:A", "\n1 / 0", "mine.py, line 2"),
        ("method: mine.py:A", "def A(:", "line 1"),
        ("method: mine.py:A", "A = 1", "must be a subclass"),
        ("method: own", "", "`method: mine.py:Name`"),
        ("own: {settings: {y: 1}}", "", "Add `method: mine.py:Name`"),
        ("method: mine.py:Guess\nown: {settings: {z: 1}}", METHOD, "z: unknown key"),
        ("method: mine.py:Guess", METHOD.replace("* max(count_prior)", "* 4"), "found 4 halos"),
        ("method: mine.py:Guess", METHOD.replace("api.Answer", "list"), "must return an Answer"),
        (PLUMMER, "def plummer(u): return u", "must take an array of u"),
        (PLUMMER, "def plummer(u): return -u, u", "not negative"),
        ("priors: {families: {nwf: {radius: 5}}}", "", "the family nwf must either be one of"),
    ],
)
def test_a_mistake_is_named(simulated, config, code, said):
    Path("mine.py").write_text(code)
    Path("mine.yaml").write_text(config)
    result = darkworlds("infer", simulated / "Test_Skies", "-c", "mine.yaml", status=None)
    assert result.exit_code
    assert said in result.stderr


def test_a_profiles_field_is_its_formulas():
    """As a user's, our NFW casts what its own kernel does, and a bare pattern no convergence."""
    families = {
        "mine": {"profile": load_profile("nfw").exact},
        "bare": {"profile": lambda u: (0, u)},
    }
    model = Solver.of(load_config("bayesian", {"priors": {"families": families}})).model
    _, nfw, mine, bare = model.profiles
    sky = sky_at(100 * np.geomspace(0.02, 30, 400) * np.exp(1j * np.arange(400)))

    def field(profile, a=0.1):
        return compiled_field(sky, [[0, 0, 30, 100, a, 0, 1, profile]])

    np.testing.assert_allclose(field(mine), field(nfw), rtol=5e-3)
    assert not field(bare).kappa.any()
    expected = -0.3 * (sky.x + 1j * sky.y) ** 2 / np.hypot(sky.x, sky.y) / 100
    np.testing.assert_allclose(field(bare, 0).gamma, expected, rtol=1e-2)


def test_the_sampler_tells_a_users_profile_from_ours():
    plummer, rng = Solver.of(load_config("plummer.yaml")).model, np.random.default_rng(0)
    sky, truth = simulate("Sky", plummer, 1, 3000, 4200.0, rng)
    family = {"profile": "mine.py:plummer", "strength": 400, "radius": 500}
    answer = api.Finder(priors={"families": {"plummer": family}}).locate(sky, 1)
    assert abs(answer.positions[0] - truth.positions[0]) < 60
    assert np.mean(answer.draws.profile == plummer.profiles[0]) > 0.9
    with pytest.raises(InputError, match="name of its own"):
        api.Finder(priors={"families": {"nfw": family}})
