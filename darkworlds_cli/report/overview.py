"""What the page says of a whole set of skies: its scores and its checks."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition.labels import as_written
from darkworlds_cli.competition.score import coverage, measure, paired
from darkworlds_cli.methods.subtraction.counting import ratios_of
from darkworlds_cli.sky import Array, Row, Truth

Submission = dict[str, Array]  # each sky's positions
_QUANTILES = np.linspace(0, 1, 51)


class Entry(NamedTuple):
    row: Row  # as in skies.csv
    set_name: str | None  # training or test
    answer: Answer | None  # None if it failed
    truth: Truth | None
    picture: Row | None = None
    notes: tuple[str, ...] = ()


def against_truth(entries: list[Entry], submission: Submission) -> Row:
    """The tables of the submission, or else of the plain answers. Empty with no true halo."""
    scored = [(e.row["sky"], e.answer, e.truth) for e in entries if e.answer and e.truth]
    if not any(len(truth.positions) for *_, truth in scored):
        return {}
    skies, answers, truths = map(list, zip(*scored, strict=True))
    plain = [answer.positions for answer in answers]
    places = [as_written(submission[sky]) for sky in skies] if submission else plain
    errors = measure(places, truths)
    scores = {"submission" if submission else "plain answers": errors.summary()}
    # A plain answer has no spare places, so a halo that it lacks would be scored from (0, 0).
    if all(len(answer.halos) >= len(truth.positions) for _, answer, truth in scored):
        scores["plain answers"] = measure(plain, truths).summary()
    parts = errors.breakdown()
    held = coverage(answers, truths).items()
    return {
        "pairings": dict(zip(skies, map(_pairing, places, truths), strict=True)),
        "scores": scores,
        "errors": parts["by_role"] | {f"in skies of {n}": v for n, v in parts["by_count"].items()},
        "coverage": {name: (hits.mean(), len(hits)) for name, (hits, _) in held},
        "confusion": _confusion(answers, [len(truth.positions) for truth in truths]),
    }


def _pairing(places: Array, truth: Truth) -> Row:
    """With the true halo of each place that the metric scores."""
    return {"places": places, "partners": paired(places, truth)[1].tolist()}


def _confusion(answers: list[Answer], counts: list[int]) -> list[Row]:
    """For each true count and then for all. Empty if the counts were given."""
    found = np.array([len(answer.halos) for answer in answers])
    if (is_right := found == counts).all() and not any(a.count_probabilities for a in answers):
        return []
    groups = {str(n): np.equal(counts, n) for n in np.unique(counts)} | {"all": slice(None)}
    return [
        {"true count": name}
        | {f"found {n}": int(np.sum(found[skies] == n)) for n in np.unique(found)}
        | {"right": is_right[skies].mean()}
        for name, skies in groups.items()
    ]


def ratios(entries: list[Entry]) -> dict[str, Array]:
    """[ratio, quantile] among the skies of each count: the true one, if that is known."""
    groups: dict[str, list[Array]] = defaultdict(list)
    for entry in entries:
        if (answer := entry.answer) and answer.rounds:
            truth = entry.truth
            count = f"{len(truth.positions)} true" if truth else f"{len(answer.halos)} found"
            groups[count].append(ratios_of([found.strength for found in answer.rounds]))
    return {name: np.quantile(groups[name], _QUANTILES, axis=0).T for name in sorted(groups)}
