"""`score`: set submissions, or run folders, against a truth file and against each other."""

from collections.abc import Sequence
from pathlib import Path

from darkworlds_cli.competition import labels
from darkworlds_cli.competition.score import scores
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.jobs.submit import decide_run
from darkworlds_cli.runs.folder import RunFolder, runs_in
from darkworlds_cli.sky import Array, Row


def score_files(paths: Sequence[Path], truth: Path, is_subset: bool) -> list[Row]:
    """Each one's figures. With `is_subset`, on just the skies that all of them have."""
    file, runs = labels.truth_in(truth), [_run_in(path) for path in paths]
    truths = labels.read_truth(file)
    entries = [
        _decided(run, file.name) if run else labels.read_submission(labels.submission_in(path))
        for path, run in zip(paths, runs, strict=True)
    ]
    known = {sky.casefold() for sky in truths}
    # A run may have been given only some of the skies, as its counts may list more.
    is_subset |= all(runs) and len({*map(frozenset, entries)}) == 1
    skies = list(truths)
    for path, entry in zip(paths, entries, strict=True):
        listed = {sky.casefold() for sky in entry}
        missing = [sky for sky in truths if sky.casefold() not in listed]
        extra = [sky for sky in entry if sky.casefold() not in known]
        faults = {"missing": [] if is_subset else missing, "extra": extra}
        if found := [f"{kind} skies: {some(names)}" for kind, names in faults.items() if names]:
            raise InputError(
                f"{path} does not match {file.name}: {'; '.join(found)}. Both must list the same "
                "skies, from the same set" + ("" if extra else ", or else add --subset")
            )
        skies = [sky for sky in skies if sky.casefold() in listed]
    if not skies:
        raise InputError(f"{some(map(str, paths))} have no sky in common, so cannot be compared")
    ordered = [labels.look_up(skies, entry, "") for entry in entries]
    return scores(ordered, [truths[sky] for sky in skies])


def _run_in(path: Path) -> RunFolder | None:
    """Of `run`'s two sets, the training skies."""
    run = next(iter(runs_in(path).values()))
    return run if run.exists else None


def _decided(run: RunFolder, truth: str) -> dict[str, Array]:
    """What `submit` would write."""
    labels.refuse_other_set([planned.file for planned in run.plan.values()], truth)
    return {sky: labels.as_written(positions) for sky, positions in decide_run(run).items()}
