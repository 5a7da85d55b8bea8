"""`submit`: from a run folder to a submission."""

from pathlib import Path

from darkworlds_cli.competition import labels, submission
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.jobs.outputs import Output
from darkworlds_cli.runs.folder import RunFolder, runs_in
from darkworlds_cli.runs.records import DRAW_ARRAYS
from darkworlds_cli.sky import Array


def submit(run: Path, output: Output) -> int:
    """Write the joint decision, and return the number of skies. Of two sets, take the test one."""
    *_, last = runs_in(run).values()
    answers = decide_run(last)
    output.write(labels.submission_text(answers))
    return len(answers)


def decide_run(run: RunFolder, skies: list[str] | None = None) -> dict[str, Array]:
    """Each sky's positions to submit. If `skies` are given, as if the run had no others."""
    offers, missing = {}, []
    for sky in skies or run.plan:
        if (saved := run.load(sky, *DRAW_ARRAYS)) is None:
            missing.append(sky)
            continue
        if saved.record.origin or len(saved.record.halos) > labels.SUBMISSION_HALOS:
            raise InputError(
                f"{sky} does not fit a submission, which holds up to {labels.SUBMISSION_HALOS} "
                f"halos in the competition's pixels; its answer is in {run.path / 'halos.csv'}"
            )
        offers[sky] = submission.offer(saved.answer(), saved.record.box)
    if missing:
        raise InputError(
            f"{run.path} has missing or failed skies: {some(missing, 20)}. "
            "Fix any that skies.csv gives a reason for, and run its command again"
        )
    return dict(zip(offers, submission.decide(list(offers.values())), strict=True))
