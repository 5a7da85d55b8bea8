"""A run's folder.

The records in draws/ are the truth, and each appears whole or not at all. Every other file can be
made again from them and the command. The tables are removed before anything changes, so that they
are never stale.
"""

import contextlib
import dataclasses
import functools
import json
import platform
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from darkworlds_cli import __version__
from darkworlds_cli.answer import Solution
from darkworlds_cli.catalogues.catalogue import Outline
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.catalogues.regions import target_region
from darkworlds_cli.errors import InputError, LaterFormatError, some
from darkworlds_cli.formats.files import (
    check_writable,
    contents_of,
    digest,
    remove_if_empty,
    remove_partial_files,
    update_file,
    write_file,
)
from darkworlds_cli.formats.yaml_files import convert, parse_yaml, yaml_text
from darkworlds_cli.methods import METHODS
from darkworlds_cli.runs import records
from darkworlds_cli.runs.records import Record, Saved
from darkworlds_cli.settings.config import Config, WholeConfig
from darkworlds_cli.settings.migration import RUN_FORMAT, current_file
from darkworlds_cli.settings.models import model_from
from darkworlds_cli.sky import Row
from darkworlds_cli.solving.solver import Solver

SETS = {"train": "training", "test": "test"}  # the folders that `run` writes, and their skies' set
SETTINGS, _PLAN = "run.yaml", "plan.json"
# Each table, and how it starts if not every run writes it. One that starts otherwise is the user's.
_TABLES = {
    "skies.csv": b"",
    "halos.csv": b"",
    "rounds.csv": b"sky,round,",
    "notes.csv": b"sky,note\n",
    "profiles.csv": b"sky,halo,ring,",
    "stacked_profile.csv": b"ring,targets,",
    "sample.csv": b"bin,low,high,targets,",
}
_FILES, _FOLDERS = (*_TABLES, _PLAN, SETTINGS), ("draws", "maps", "errors", "tiles")
_MAP_SUFFIXES = (".fits", ".reg")


class Planned(NamedTuple):
    file: str
    fingerprint: str  # of the file, the count and the solver
    is_known: bool = False  # its count or its targets were given
    parts: tuple[str, ...] = ()  # a mosaic's files


Plan = dict[str, Planned]  # a run's skies, in order


def check_destination(
    folder: Path, files: tuple[str, ...], folders: tuple[str, ...] = (), is_ours: bool = False
) -> None:
    """Refuse a folder in which these could not be written, or would replace someone else's."""
    paths = [folder / name for name in (*files, *folders)]
    for path in paths:
        if path.exists() and not (path.is_file() if path.name in files else path.is_dir()):
            raise InputError(f"{path} is in the way; move it, or give another -o")
        if path.is_dir():
            check_writable(path)
    held = (p.name for p in paths if (any(p.iterdir()) if p.is_dir() else contents_of(p, 1)))
    if not is_ours and (taken := list(held)):
        raise InputError(f"{folder} holds {some(taken)} from something else; give another -o")


def read_json(path: Path, kind: Any) -> Any:
    """None if the file is missing or damaged."""
    with contextlib.suppress(ValueError):
        return msgspec.json.decode(contents_of(path), type=kind)
    return None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def exists(self) -> bool:
        """Whether darkworlds wrote a run here, however damaged it is now."""
        return bool(
            re.match(rb"format: \d+\nversions:", contents_of(self.path / SETTINGS, 40))
            or self.saved_plan()
            or any(records.read(path) for path in self.path.glob("draws/*.npz"))
        )

    def owns(self, path: Path) -> bool:
        """Whether a path in this folder has one of the names that a run writes."""
        first, *rest = path.relative_to(self.path).parts
        return first in (_FOLDERS if rest else _FILES)

    def check_usable(self) -> None:
        check_destination(self.path, _FILES, _FOLDERS, is_ours=self.exists)

    # Reading a run that is no longer written to.

    @functools.cached_property
    def config(self) -> Config:
        if not self.exists:
            raise InputError(f"{self.path} is not a run folder; give the -o of an earlier run")
        if (solver := self.saved_solver()) is None:
            raise InputError(f"{self.path / SETTINGS} is damaged; run its command again to mend it")
        return solver.config

    @functools.cached_property
    def plan(self) -> Plan:
        _ = self.config  # for its errors: that this is no run folder, or one of a later format
        if not (plan := self.saved_plan()):
            raise InputError(f"{self.path} is unfinished or damaged; run its command again")
        return plan

    def load(self, sky: str, *arrays: str) -> Saved | None:
        """None unless the sky is done, from the planned input."""
        saved = records.read(self.record_path(sky), *arrays)
        return saved if saved and saved.record.fingerprint == self.plan[sky].fingerprint else None

    def solution(self, sky: str, target: int | None = None) -> Solution:
        """A sky's, or that of one of its targets, counting from 1."""
        if sky not in self.plan:
            raise InputError(f"{self.path} has no sky {sky}; it has {some(self.plan)}")
        if target is None and (saved := self.load(sky, *records.ALL_ARRAYS)):
            return self._with_maps(sky, saved)
        # Until a sky is done, its targets' records may be those of an earlier list.
        if target is not None and self.record_path(sky).exists():
            return self.region_solution(sky, target_region(target))
        raise InputError(f"{sky} failed or is not done yet in {self.path}; see skies.csv")

    def region_solution(self, sky: str, region: str) -> Solution:
        regions = self.regions_of(sky)
        if saved := records.read(regions.record_path(region), *records.ALL_ARRAYS):
            return regions._with_maps(region, saved)
        raise InputError(
            f"{region} of {sky} has no record of its own in {self.path}; if halos.csv shows "
            "that it was fitted, run the command again"
        )

    def _with_maps(self, sky: str, saved: Saved) -> Solution:
        """They are read only if it keeps no galaxies to draw them from."""
        found = saved.solution(sky)
        if isinstance(found.sky, Outline) and (maps := self._sound_map(sky, ".fits", saved.record)):
            return found._replace(sky=dataclasses.replace(found.sky, maps=Maps.from_fits(maps)))
        return found

    # Reading whatever is left, for resuming.

    def saved_solver(self) -> Solver | None:
        name = str(self.path / SETTINGS)
        try:
            content = current_file(self._settings(), RUN_FORMAT, name)
            _refuse_unknown_method(content, name)
            config = convert(content.get("config"), WholeConfig, name)
            return Solver(config, model_from(content.get("model"), config.method, name))
        except LaterFormatError:
            raise
        except InputError:
            return None

    @property
    def release(self) -> str | None:
        """Of the darkworlds that solved its skies."""
        versions = self._settings().get("versions")
        return versions.get("darkworlds") if isinstance(versions, dict) else None

    def _settings(self) -> Row:
        return _parse_settings(contents_of(self.path / SETTINGS))

    def saved_plan(self) -> Plan:
        plan = read_json(self.path / _PLAN, Plan) or {}
        is_sound = all(re.fullmatch("[0-9a-f]{24}", entry.fingerprint) for entry in plan.values())
        return plan if is_sound else {}

    def record_paths(self) -> list[Path]:
        """Of every record, whole or not."""
        return [path for path in sorted(self.path.glob("draws/*.npz")) if records.is_record(path)]

    def record_path(self, sky: str) -> Path:
        return self.path / f"draws/{_file_name(sky)}.npz"

    def has_results(self, sky: str) -> bool:
        """Its own or any of its regions', whole or not."""
        return self.record_path(sky).exists() or bool(self.regions_of(sky).record_paths())

    def sound_record(self, sky: str) -> Saved | None:
        """None unless its file and its maps are whole."""
        saved = records.read(self.record_path(sky), verify=True)
        if saved and all(self._sound_map(sky, kind, saved.record) for kind in saved.record.maps):
            return saved
        return None

    def _sound_map(self, sky: str, suffix: str, record: Record) -> bytes:
        content = contents_of(self._map_path(sky, suffix))
        return content if digest(content) == record.maps.get(suffix) else b""

    def regions_of(self, sky: str) -> "RunFolder":
        """Where its tiles or its targets have their records and maps."""
        return RunFolder(self.path / "tiles" / _file_name(sky))

    def _map_path(self, sky: str, suffix: str) -> Path:
        return self.path / f"maps/{_file_name(sky)}{suffix}"

    # Writing.

    def remove_tables(self) -> None:
        for name, start in _TABLES.items():
            if start.startswith(contents_of(self.path / name, len(start))):
                (self.path / name).unlink(missing_ok=True)

    def _tidy(self) -> None:
        """Remove what a killed writer left, and the tracebacks of skies that are tried again."""
        for folder in ("", *_FOLDERS):
            remove_partial_files(self.path / folder)
        for path in self.path.glob("errors/*.txt"):
            if contents_of(path, 9) == b"Traceback":
                path.unlink()

    def begin(self, solver: Solver, plan: Plan, keeps_versions: bool) -> None:
        """If no sky is to be solved, the versions that solved them may stay on record."""
        self._tidy()
        earlier = self._settings() if keeps_versions else {}
        versions = earlier["versions"] if "config" in earlier else _versions()
        content = {"format": RUN_FORMAT, "versions": versions, "config": solver.config}
        update_file(self.path / SETTINGS, yaml_text(content | {"model": solver.model}))
        update_file(self.path / _PLAN, json.dumps(plan, indent=0))

    def save(self, sky: str, record: records.Encoded) -> None:
        for suffix, content in record.maps.items():
            write_file(self._map_path(sky, suffix), content)
        write_file(self.record_path(sky), record.file)

    def save_traceback(self, sky: str, text: str) -> str:
        """Returns the file's place in the folder."""
        write_file(self.path / (file := f"errors/{_file_name(sky)}.txt"), text)
        return file

    def forget(self, sky: str) -> None:
        self._remove_result(self.record_path(sky))

    def keep_regions(self, named: Mapping[str, Iterable[str]], untouched: Iterable[str]) -> None:
        """Remove the results of all but each sky's `named` regions, and the `untouched` skies'."""
        if not (present := {path.name: RunFolder(path) for path in self.path.glob("tiles/*/")}):
            return
        kept = {_file_name(sky): names for sky, names in named.items()}
        for name in present.keys() - map(_file_name, untouched):
            present[name]._keep_only(kept.get(name, ()))

    def _keep_only(self, skies: Iterable[str]) -> None:
        """Remove the other skies' results, and what a killed writer left."""
        self._tidy()
        for path in {*self.record_paths()} - {*map(self.record_path, skies)}:
            self._remove_result(path)
        remove_if_empty(*(self.path / name for name in _FOLDERS), self.path)

    def _remove_result(self, record: Path) -> None:
        for suffix in _MAP_SUFFIXES:
            (self.path / f"maps/{record.stem}{suffix}").unlink(missing_ok=True)
        record.unlink(missing_ok=True)

    def finish(self, tables: dict[str, str]) -> None:
        for name, text in tables.items():
            update_file(self.path / name, text)
        remove_if_empty(*(self.path / name for name in _FOLDERS))

    def clear(self) -> None:
        """Remove the tables, the plan and every sky's result, and nothing else."""
        self.remove_tables()
        for path in {*map(self.record_path, self.saved_plan()), *self.record_paths()}:
            self._remove_result(path)
        self.keep_regions({}, ())
        (self.path / _PLAN).unlink(missing_ok=True)

    def remove(self) -> None:
        """Remove all that a run wrote."""
        self.clear()
        (self.path / SETTINGS).unlink(missing_ok=True)
        self._keep_only(())


def runs_in(path: Path) -> dict[str, RunFolder]:
    """The `train` and `test` folders that `run` wrote there, or else the path itself as `all`."""
    inner = {name: RunFolder(path / name) for name in SETS}
    found = {name: run for name, run in inner.items() if run.exists}
    return found if found and not RunFolder(path).exists else {"all": RunFolder(path)}


def _refuse_unknown_method(content: Row, name: str) -> None:
    """The model comes last, so a file that has one was not cut short in its method's name."""
    method = content["config"].get("method") if isinstance(content.get("config"), dict) else None
    if isinstance(method, str) and method not in METHODS and "model" in content:
        raise LaterFormatError(
            f"{name} is of the method {method}, and this darkworlds has only "
            f"{' and '.join(METHODS)}; open it with the darkworlds that made it"
        )


@functools.lru_cache(maxsize=4)  # one command asks several times, and YAML is slow
def _parse_settings(data: bytes) -> Row:
    with contextlib.suppress(InputError):
        return parse_yaml(data, SETTINGS, trusted=True)
    return {}


def _versions() -> Row:
    from importlib.metadata import version

    versions = {"darkworlds": __version__, "python": platform.python_version()}
    return versions | {name: version(name) for name in ("numpy", "numba", "emcee")}


def _file_name(sky: str) -> str:
    name = quote(sky, safe="")
    return name if len(name) <= 200 else f"{name[:170]}-{digest(sky)}"
