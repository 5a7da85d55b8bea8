"""Score a submission's file against a truth file."""

from pathlib import Path

from darkworlds_cli.competition import labels
from darkworlds_cli.competition.score import measure
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.sky import Row


def score_file(submission: Path, truth: Path) -> Row:
    predictions = labels.read_submission(Source.of(submission))
    truths = labels.read_truth(Source.of(truth))
    faults = []
    for kind, these, others in (("missing", truths, predictions), ("extra", predictions, truths)):
        known = {sky.casefold() for sky in others}
        if unmatched := [sky for sky in these if sky.casefold() not in known]:
            faults.append(f"{kind} skies: {some(unmatched)}")
    if faults:
        raise InputError(
            f"{submission} does not match {truth}: {'; '.join(faults)}. "
            "Both must list the same skies, from the same set"
        )
    ordered = labels.look_up(list(truths), predictions, str(submission))
    return measure(ordered, list(truths.values())).breakdown()
