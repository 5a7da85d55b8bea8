"""Where compiled code is kept, and when it is made again."""

import shutil
from pathlib import Path

import pytest

from darkworlds_cli import compiled


@pytest.mark.parametrize("name", ["lensing/distributions.py", "lenses.py", "geometry/matching.py"])
def test_an_edit_to_a_file_that_is_only_compiled_in_changes_the_cache(name, tmp_path, monkeypatch):
    package = shutil.copytree(Path(compiled.__file__).parent, tmp_path / "package")
    monkeypatch.setattr(compiled, "__file__", str(package / "compiled.py"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    before = compiled.cache_folder.__wrapped__()
    assert compiled.cache_folder.__wrapped__() == before
    (package / name).write_text((package / name).read_text("utf-8") + "\n", "utf-8")
    assert compiled.cache_folder.__wrapped__() != before


def test_with_no_home_the_cache_goes_to_a_private_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file/home"))
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = compiled.cache_folder.__wrapped__()
    assert (folder.parent, folder.stat().st_mode & 0o777) == (tmp_path, 0o700)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "file"))
    assert compiled.cache_folder.__wrapped__() is None
