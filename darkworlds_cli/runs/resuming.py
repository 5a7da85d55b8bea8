"""Refuse to turn a folder's earlier run into another job. Any of its files may be damaged."""

from collections import Counter
from urllib.parse import unquote

from darkworlds_cli.competition.labels import are_of_different_sets
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.runs.folder import SETTINGS, Plan, RunFolder
from darkworlds_cli.runs.identity import identity, refuse_changes
from darkworlds_cli.solving.solver import Solver


def refuse_lost_skies(folder: RunFolder, plan: Plan, unsolved_too: bool) -> None:
    """Refuse to drop a saved result, a mosaic's file or, if `unsolved_too`, any earlier sky."""
    lost, earlier_plan = [], folder.saved_plan()
    for sky, earlier in earlier_plan.items():
        if sky in plan and not are_of_different_sets(earlier.file, plan[sky].file):
            lost += [*(Counter(earlier.parts) - Counter(plan[sky].parts))]
        elif unsolved_too or folder.record_path(sky).exists():
            lost.append(earlier.file)
    if not earlier_plan:
        kept = set(map(folder.record_path, plan))
        lost = [unquote(path.stem) for path in folder.record_paths() if path not in kept]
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
