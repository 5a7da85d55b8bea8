"""A run's folder. docs/batch.md describes its format.

The records in draws/ are the truth, and each appears whole or not at all. The tables are made
from them at the end, and removed before anything changes, so they are never stale.
"""

import json
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from darkworlds_cli.config import WholeConfig
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.files import read_file, remove_partial_files, write_file
from darkworlds_cli.formats.sources import RUN_MARKER
from darkworlds_cli.formats.yaml_files import convert, read_yaml, yaml_text
from darkworlds_cli.models import check_format, model_from
from darkworlds_cli.runs import records
from darkworlds_cli.runs.identity import digest, identity, refuse_changes
from darkworlds_cli.runs.records import Saved
from darkworlds_cli.solver import Solver
from darkworlds_cli.version import __version__

FORMAT = 1
TABLES = ("skies.csv", "halos.csv", "rounds.csv")
MAP_SUFFIXES = (".fits", ".reg")
_PLAN = "plan.json"
OWN_FILES = (*TABLES, _PLAN, RUN_MARKER)


class Planned(NamedTuple):
    file: str
    fingerprint: str  # of the file, the count and the solver


def refuse_strangers(folder: Path, names: tuple[str, ...]) -> None:
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder} holds {some(taken)} from something else; give another -o")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / RUN_MARKER).exists()

    def solver(self) -> Solver:
        path = self.path / RUN_MARKER
        if not self.exists:
            raise InputError(f"{self.path} is not a run folder; give the -o of an earlier run")
        content = read_yaml(path, trusted=True)
        check_format(content, FORMAT, path)
        config = convert(content.get("config"), WholeConfig, str(path))
        return Solver(config, model_from(content.get("model"), config.method, str(path)))

    def plan(self) -> dict[str, Planned]:
        """The run's skies, in order."""
        self.solver()  # for its errors: that this is no run folder, or one of a later format
        try:
            entries = json.loads(read_file(self.path / _PLAN))
            return {sky: Planned(*entry) for sky, entry in entries.items()}
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.path} is unfinished; run its command again") from error

    def check(self, solver: Solver, overwrite: bool) -> None:
        """Refuse to mix this solver's results with another's, or with a stranger's files."""
        if not self.exists:
            refuse_strangers(self.path, (*TABLES, _PLAN, "draws", "maps"))
        elif not overwrite and (self.path / _PLAN).exists():  # without a plan it was just reset
            refuse_changes(self.path, identity(self.solver()), identity(solver))
        elif "versions" not in read_yaml(self.path / RUN_MARKER):
            refuse_strangers(self.path, (RUN_MARKER,))

    def reset(self) -> None:
        """Remove all that an earlier run wrote, and nothing else."""
        if not self.exists:
            return
        self._reopen()
        (self.path / _PLAN).unlink(missing_ok=True)
        for path in self.path.glob("draws/*.npz"):
            if records.read(path):
                self._remove(path.stem)

    def _reopen(self) -> None:
        for name in TABLES:
            (self.path / name).unlink(missing_ok=True)
        for path in self.path.glob("errors/*.txt"):  # every failed sky is tried again
            if read_file(path).startswith(b"Traceback"):
                path.unlink()
        for folder in ("draws", "maps", "errors"):
            remove_partial_files(self.path / folder)

    def begin(self, solver: Solver, plan: dict[str, Planned]) -> None:
        from importlib.metadata import version

        self._reopen()
        versions = {"darkworlds": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in ("numpy", "numba", "emcee")}
        content = {
            "format": FORMAT,
            "versions": versions,
            "config": solver.config,
            "model": solver.model,
        }
        write_file(self.path / RUN_MARKER, yaml_text(content))
        write_file(self.path / _PLAN, json.dumps(plan, indent=0))

    def save(self, sky: str, record: bytes, maps: dict[str, bytes]) -> None:
        for suffix, content in maps.items():
            write_file(self.path / "maps" / f"{_file_name(sky)}{suffix}", content)
        write_file(self.record_path(sky), record)

    def save_traceback(self, sky: str, text: str) -> str:
        """Returns the file's place in the folder."""
        write_file(self.path / (file := f"errors/{_file_name(sky)}.txt"), text)
        return file

    def forget(self, sky: str) -> None:
        self._remove(_file_name(sky))

    def _remove(self, name: str) -> None:
        for file in (*(f"maps/{name}{suffix}" for suffix in MAP_SUFFIXES), f"draws/{name}.npz"):
            (self.path / file).unlink(missing_ok=True)

    def record_path(self, sky: str) -> Path:
        return self.path / f"draws/{_file_name(sky)}.npz"

    def load(self, sky: str, planned: Planned, *arrays: str) -> Saved | None:
        """None unless the sky is done, from the planned input."""
        saved = records.read(self.record_path(sky), *arrays)
        if saved and (record := records.parse(saved[0])).fingerprint == planned.fingerprint:
            return Saved(record, saved[1])
        return None


def _file_name(sky: str) -> str:
    name = quote(sky, safe="")
    return name if len(name) <= 200 else f"{name[:170]}-{digest(sky)}"


def runs_in(path: Path) -> dict[str, RunFolder]:
    """The `train` and `test` folders that `run` wrote there, or else the path itself as `all`."""
    inner = {name: RunFolder(path / name) for name in ("train", "test")}
    found = {name: run for name, run in inner.items() if run.exists}
    return found if found and not RunFolder(path).exists else {"all": RunFolder(path)}
