"""From a run to a submission, and from a submission to its score."""

from pathlib import Path

from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats import labels
from darkworlds_cli.formats.files import write_file
from darkworlds_cli.lensing.lenses import MASS, positions_of
from darkworlds_cli.metric import joint
from darkworlds_cli.pipeline.run_folder import RunFolder
from darkworlds_cli.sky import Answer, Array


def options_for(answer: Answer, side: float) -> joint.Options | Array:
    """What a sky offers the joint decision. Without draws it offers its positions alone."""
    if "draws" not in answer.arrays or not answer.halos:
        return answer.positions
    draws = answer.matched_draws()
    return joint.options(answer.positions, positions_of(draws), draws[..., MASS], side)


def decide(offers: list[joint.Options | Array]) -> list[Array]:
    movable = [offer for offer in offers if isinstance(offer, joint.Options)]
    decided = iter(joint.decide(movable) if movable else [])
    return [next(decided) if isinstance(offer, joint.Options) else offer for offer in offers]


def decide_run(run: RunFolder) -> dict[str, Array]:
    offers, missing = {}, []
    for sky, planned in run.plan().items():
        if (saved := run.load(sky, planned, "draws")) is None:
            missing.append(sky)
            continue
        record, arrays = saved
        if record.origin is not None or len(record.halos) > labels.SLOTS:
            raise InputError(
                f"{sky} does not fit a submission, which holds up to {labels.SLOTS} halos in the "
                f"competition's pixels; its answer is in {run.path / 'halos.csv'}"
            )
        offers[sky] = options_for(Answer(record.halos, {}, {}, arrays), record.box[2])
    if missing:
        raise InputError(
            f"{run.path} has missing or failed skies: {some(missing, 20)}. "
            "Fix any that skies.csv gives a reason for, and run its command again"
        )
    return dict(zip(offers, decide(list(offers.values())), strict=True))


def submit(run: Path, output: Path) -> int:
    """Write the joint decision, and return the number of skies. `run`'s own folder will do too."""
    inner = [RunFolder(folder) for folder in (run, run / "test", run / "train")]
    answers = decide_run(next((folder for folder in inner if folder.exists), inner[0]))
    write_file(output, labels.submission_lines(answers))
    return len(answers)
