"""What the page says of a whole set of skies: its scores and its checks."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.competition.score import coverage, measure
from darkworlds_cli.methods.subtraction.counting import ratios_of
from darkworlds_cli.sky import Array, Row, Truth


@dataclass(frozen=True)
class Entry:
    row: Row  # as in skies.csv
    answer: Answer | None  # None if it failed
    truth: Truth | None
    picture: Row | None = None
    notes: tuple[str, ...] = ()
    submitted: Array | None = None  # its positions in the submission


def against_truth(entries: list[Entry]) -> tuple[Row, dict[str, Row]]:
    """The set's tables, and more columns for each sky's row. Both are empty with no true halo."""
    scored = [(e.row["sky"], e.answer, e.truth) for e in entries if e.answer and e.truth]
    if not any(len(truth.positions) for *_, truth in scored):
        return {}, {}
    skies, answers, truths = map(list, zip(*scored, strict=True))
    errors = measure([answer.positions for answer in answers], truths)
    counts = [len(truth.positions) for truth in truths]
    totals = np.bincount(errors.sky, errors.distance, len(skies)).tolist()
    columns = {
        sky: {"true halos": count, "error": total / count if count else None}
        for sky, count, total in zip(skies, counts, totals, strict=True)
    }
    scores = {"plain answers": errors.summary()}
    if submitted := [entry.submitted for entry in entries if entry.submitted is not None]:
        scores = {"submission": measure(submitted, truths).summary()} | scores
    breakdown = errors.breakdown()
    groups = breakdown["by_role"] | {
        f"in skies of {n}": v for n, v in breakdown["by_count"].items()
    }
    tables = {
        "scores": [{"positions": name} | figures for name, figures in scores.items()],
        "errors": [{"group": name} | figures for name, figures in groups.items()],
        "coverage": [
            {
                "radius": name.replace("_", " "),
                "holds the truth": f"{held.mean():.1%}",
                "halos": len(held),
            }
            for name, (held, _) in coverage(answers, truths).items()
        ],
        "confusion": _confusion(counts, answers),
    }
    return tables, columns


def _confusion(counts: list[int], answers: list[Answer]) -> list[Row]:
    """Empty if the counts were given."""
    if not any(answer.count_probabilities for answer in answers):
        return []
    found = [len(answer.halos) for answer in answers]
    pairs = Counter(zip(counts, found, strict=True))
    return [
        {"true count": count} | {f"found {n}": pairs[count, n] for n in sorted(set(found))}
        for count in sorted(set(counts))
    ]


def ratios(entries: list[Entry]) -> list[Row]:
    """Each ratio's quantiles among the skies of each count: the true one, if that is known."""
    groups: dict[str, list[Array]] = defaultdict(list)
    for entry in entries:
        if (answer := entry.answer) and answer.rounds:
            truth = entry.truth
            count = f"{len(truth.positions)} true" if truth else f"{len(answer.halos)} found"
            groups[count].append(ratios_of([found.strength for found in answer.rounds]))
    quantiles = {
        name: np.quantile(groups[name], np.linspace(0, 1, 51), axis=0).T for name in sorted(groups)
    }
    return [
        {
            "name": f"m{index + 2} / m{index + 1}",
            "curves": dict(zip(quantiles, (c.tolist() for c in curves), strict=True)),
        }
        for index, curves in enumerate(zip(*quantiles.values(), strict=True))
    ]
