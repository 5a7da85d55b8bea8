"""Refuse to turn a folder's earlier run into another job. Any of its files may be damaged."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from darkworlds_cli import __version__
from darkworlds_cli.competition.labels import are_of_different_sets
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.yaml_files import plain
from darkworlds_cli.methods import METHODS
from darkworlds_cli.runs.folder import SETTINGS, Plan, RunFolder
from darkworlds_cli.sky import Row
from darkworlds_cli.solving.solver import Solver


def refuse_lost_skies(folder: RunFolder, plan: Plan, unsolved_too: bool) -> None:
    """Refuse to drop a saved result, a mosaic's file or, if `unsolved_too`, any earlier sky."""
    lost, earlier_plan = [], folder.saved_plan()
    for sky, earlier in earlier_plan.items():
        if sky in plan and not are_of_different_sets(earlier.file, plan[sky].file):
            lost += [*(Counter(earlier.parts) - Counter(plan[sky].parts))]
        elif unsolved_too or folder.has_results(sky):
            lost.append(earlier.file)
    if not earlier_plan:
        kept = set(map(folder.record_path, plan))
        lost = [unquote(path.stem) for path in folder.record_paths() if path not in kept]
        for sky in (sky for sky, planned in plan.items() if planned.parts):
            saved = folder.sound_record(sky)
            if saved and saved.record.fingerprint != plan[sky].fingerprint:
                raise InputError(
                    f"{folder.path} holds another run of {sky}, and its list of that mosaic's "
                    "files is damaged. Give the earlier files and options, another -o, or "
                    "--overwrite to start again"
                )
    if lost:
        raise InputError(
            f"{folder.path} holds a run of skies that are not among these: {some(lost, 3)}. "
            "Put them back, give another -o, or --overwrite to start again without them"
        )


def refuse_lost_counts(folder: RunFolder, plan: Plan) -> None:
    given = [sky for sky, earlier in folder.saved_plan().items() if earlier.is_known]
    if lost := [sky for sky in given if sky in plan and not plan[sky].is_known]:
        raise InputError(
            f"{folder.path} holds a run in which the counts of {some(lost, 3)} "
            "were given, or their targets, and now none is found. Put that file or option "
            "back, or give --halos auto to infer them, or --overwrite to start again"
        )


def identity(solver: Solver) -> Row:
    """The release, and every setting that can change a result."""
    config, method = plain(solver.config), solver.config.method
    for key in ("jobs", "max_training_skies", *METHODS.keys() - {method}):
        del config[key]
    del config["input"]["check_signs"], config[method]["model"]
    for key in ("training", "code"):  # the code's digest counts, and not where it lies
        config[method].pop(key, None)
    return {"release": __version__} | config | {"model": plain(solver.model)}


def refuse_other_settings(folder: RunFolder, solver: Solver, model_may_differ: bool) -> None:
    if not folder.saved_plan() and not folder.record_paths():
        return
    if (earlier := folder.saved_solver()) is None:
        if model_may_differ:  # `run` keeps its own note of the settings
            return
        raise InputError(
            f"{folder.path / SETTINGS} is damaged, and no saved sky fits this command. "
            "Give the earlier command, another -o, or --overwrite to start again"
        )
    before, now = identity(earlier) | {"release": folder.release}, identity(solver)
    if model_may_differ:
        before["model"] = now["model"]
    refuse_changes(folder.path, before, now)


def refuse_changes(path: Path, before: Row, now: Row) -> None:
    fix = "Give another -o, or --overwrite to start again"
    if before.get("release") != now.get("release"):
        raise InputError(
            f"{path} holds a run of another release of darkworlds, whose answers may differ from "
            f"those of {__version__}. {fix}"
        )
    if changes := list(_differences(before, now, "")):
        raise InputError(f"{path} holds a run with other settings: {some(changes, 4)}. {fix}")


def _differences(before: Any, now: Any, key: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif before != now:
        before, now = ("unset" if value is None else value for value in (before, now))
        yield f"{key} was {before!s:.30}, now {now!s:.30}"
