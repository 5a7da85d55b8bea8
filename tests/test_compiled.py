"""Where compiled code is kept, and when it is made again."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import launch

from darkworlds_cli.compiled import cache, wrappers


@pytest.mark.parametrize("name", ["lensing/distributions.py", "lenses.py", "geometry/matching.py"])
def test_an_edit_to_a_file_that_is_only_compiled_in_changes_the_cache(name, tmp_path, monkeypatch):
    package = shutil.copytree(Path(cache.__file__).parents[1], tmp_path / "package")
    monkeypatch.setattr(cache, "__file__", str(package / "compiled/cache.py"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    before = cache.cache_folder.__wrapped__()
    assert cache.cache_folder.__wrapped__() == before
    (package / name).write_text((package / name).read_text("utf-8") + "\n", "utf-8")
    assert cache.cache_folder.__wrapped__() != before


def test_with_no_home_the_cache_goes_to_a_private_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file/home"))
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = cache.cache_folder.__wrapped__()
    assert (folder.parent, folder.stat().st_mode & 0o777) == (tmp_path, 0o700)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "file"))
    assert cache.cache_folder.__wrapped__() is None


def test_the_cache_goes_to_the_first_writable_place(tmp_path, monkeypatch):
    places = {"NUMBA_CACHE_DIR": "numba", "XDG_CACHE_HOME": "xdg", "HOME": "home"}
    for variable, name in places.items():
        monkeypatch.setenv(variable, str(tmp_path / name))
    for variable, name in places.items():
        assert cache.cache_folder.__wrapped__().is_relative_to(tmp_path / name)
        monkeypatch.delenv(variable)


def subtract(simulated, tmp_path, *options, **environment):
    """What a command of its own says, with a cache of its own."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment
    command = "subtract", simulated / "Test_Skies", "-o", tmp_path / "run", "--overwrite"
    process = launch(*command, *options, env=environment)
    said = process.communicate()[1]
    assert process.returncode == 0, said
    return said


def test_a_cut_cache_is_mended_and_another_processor_is_compiled_for(simulated, tmp_path):
    assert "Compiling" in subtract(simulated, tmp_path)
    for pattern, keep in (("*.nbc", 100), ("*.nbi", 0)):
        for path in tmp_path.rglob(pattern):
            path.write_bytes(path.read_bytes()[:keep])
        assert "Compiling" not in subtract(simulated, tmp_path)
        assert min(path.stat().st_size for path in tmp_path.rglob(pattern)) > keep
    assert "Compiling" in subtract(simulated, tmp_path, NUMBA_CPU_NAME="generic")


def test_a_first_run_compiles_what_it_needs_beforehand_and_no_more(simulated, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    (tmp_path / "brief.yaml").write_text("bayesian: {training: {steps: 30, fit: [shapes.sigma]}}")
    options = "-c", tmp_path / "brief.yaml", "-o", tmp_path / "run", "-j", 2
    process = launch("run", simulated, *options, env=environment)
    printed, said = process.communicate()
    assert (process.returncode, said.count("Compiling")) == (0, 1), said
    made = [*tmp_path.rglob("*.nbc")]
    assert printed.count("data saved") == len(made)  # so no worker repeated another's work
    assert not [path for path in made if re.search("measured|linear|flat|split|tabul", path.name)]
    ready = max(path.stat().st_mtime for path in tmp_path.rglob("*.ready"))
    assert not [path for path in made if path.stat().st_mtime > ready]

    for path in made:  # a callback is loaded in another way than an entry
        if "relocate_halo" in path.name:
            path.write_bytes(b"")
    process = launch("infer", simulated / "Test_Skies", "-o", tmp_path / "again", env=environment)
    assert (process.communicate()[0].count("data saved") > 0, process.returncode) == (True, 0)


def test_a_bad_file_is_refused_without_waiting_for_the_compiler(tmp_path):
    (tmp_path / "a.csv").write_text("x,y")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    process = launch("infer", tmp_path / "a.csv", "-o", tmp_path / "run", "-j", 2, env=environment)
    assert "no column e1" in process.communicate()[1].splitlines()[-1]
    assert not [*tmp_path.rglob("*proposals*.ready")]


def test_with_no_cache_at_all_a_process_compiles_for_itself(monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: None)
    assert wrappers.entry(lambda x: x + 1)(1) == 2
