"""The competition's metric, score = F / 1000 + G, and a method's other figures over many skies.

Their intervals come from a bootstrap that resamples the skies.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry.matching import match
from darkworlds_cli.sky import Array, Row, Truth

PIXELS_PER_POINT = 1000.0

RESAMPLES = 1000


def axes(halos: Array, reference: Array | complex, count: Array | int) -> Array:
    """The unit vectors that error angles are measured from, for halos [..., halo]."""
    return np.where(np.equal(count, 1), 1, unit(halos - reference))


def unit(vectors: Array) -> Array:
    """A vector of no length has the angle 0."""
    lengths = np.abs(vectors)
    return np.divide(vectors, lengths, out=np.ones_like(vectors), where=lengths > 0)


@dataclass(frozen=True)
class Errors:
    """An entry for each true halo of each sky."""

    sky: Array  # the sky's index
    count: Array  # that sky's true count
    is_main: Array
    prediction: Array  # the index of the prediction that it is matched to
    distance: Array
    direction: Array  # the complex unit vector of the error angle

    def summary(self, chosen: Array | slice = slice(None)) -> Row:
        """The metric over some of the halos, given as a mask or as indices."""
        distance = self.distance[chosen]
        f, g = float(distance.mean()), float(abs(self.direction[chosen].mean()))
        median = float(np.median(distance))
        score = f / PIXELS_PER_POINT + g
        return {"score": score, "F": f, "G": g, "median": median, "halos": len(distance)}

    def breakdown(self) -> Row:
        """The metric, then the same by true count and by the halo's role."""
        roles = {"main": self.is_main, "faint": ~self.is_main}
        return self.summary() | {
            "skies": len(np.unique(self.sky)),
            "by_count": {str(n): self.summary(self.count == n) for n in np.unique(self.count)},
            "by_role": {name: self.summary(mask) for name, mask in roles.items() if mask.any()},
        }


def paired(predicted: Array, truth: Truth) -> tuple[Array, Array]:
    """The places that are scored, and the index of each one's true halo.

    Only a sky's first n predictions count. Missing ones are at 0, as in a submission.
    """
    count = len(truth.positions)
    scored = np.concatenate([predicted, np.zeros(count, complex)])[:count]
    return scored, match(scored, truth.positions)


def measure(predictions: list[Array], truths: list[Truth]) -> Errors:
    if not any(len(truth.positions) for truth in truths):
        raise InputError("no sky has a true halo, so there is nothing to score")
    columns = []
    for index, (predicted, truth) in enumerate(zip(predictions, truths, strict=True)):
        count = len(truth.positions)
        scored, order = paired(predicted, truth)
        gaps = scored - truth.positions[order]
        directions = unit(gaps) * axes(truth.positions, truth.reference, count)[order].conj()
        labels = np.full(count, index), np.full(count, count), order == 0, np.arange(count)
        columns.append((*labels, np.abs(gaps), directions))
    return Errors(*map(np.concatenate, zip(*columns, strict=True)))


def resamples(skies: int) -> Array:
    """How often each sky is taken [resample, sky]. The first row is the data as it is."""
    rng, taken = np.random.default_rng(0), np.ones((RESAMPLES + 1, skies), np.float32)
    for row in taken[1:]:
        row[:] = np.bincount(rng.integers(skies, size=skies), minlength=skies)
    return taken


def _mean(taken: Array, values: Array, sky: Array | None = None) -> Array:
    """In each resample, of values that belong to these skies, or else of one for each sky."""
    skies = taken.shape[1]
    sky = np.arange(skies) if sky is None else sky
    totals, sizes = np.bincount(sky, values, skies), np.bincount(sky, minlength=skies)
    return (taken @ totals.astype(np.float32)) / np.maximum(taken @ sizes.astype(np.float32), 1)


def _metric(errors: Errors, taken: Array) -> dict[str, Array]:
    f, along, across = (
        _mean(taken, values, errors.sky)
        for values in (errors.distance, errors.direction.real, errors.direction.imag)
    )
    g = np.hypot(along, across)
    return {"score": f / PIXELS_PER_POINT + g, "F": f, "G": g}


def scores(entries: list[list[Array]], truths: list[Truth]) -> list[Row]:
    """For each entry's predictions, the metric and its intervals. Those after the first also have
    their `difference` from it, on the same resamples.
    """
    measured = [measure(predictions, truths) for predictions in entries]
    taken, rows = resamples(len(truths)), list[Row]()
    figures = [_metric(errors, taken) for errors in measured]
    for errors, own in zip(measured, figures, strict=True):
        row = errors.breakdown() | {"intervals": {key: estimate(own[key]) for key in own}}
        if rows:
            row["difference"] = {key: estimate(own[key] - figures[0][key]) for key in own}
        rows.append(row)
    return rows


@dataclass(frozen=True)
class Outcome:
    """Of one pass of one method over the skies."""

    answers: list[Answer]
    submitted: list[Array]
    truths: list[Truth]
    log_likelihoods: Sequence[float | None] = ()  # of each sky, given its true positions

    def figures(self, taken: Array) -> dict[str, Array]:
        """Each figure's value in each resample."""
        mean = functools.partial(_mean, taken)
        figures = _metric(measure(self.submitted, self.truths), taken)
        plain = measure([answer.positions for answer in self.answers], self.truths)
        figures["plain_F"] = mean(plain.distance, plain.sky)
        order = np.argsort(plain.distance[plain.is_main])
        running = taken[:, plain.sky[plain.is_main][order]].cumsum(1)
        middles = (running < running[:, -1:] / 2).sum(1)
        figures["main_median"] = plain.distance[plain.is_main][order][middles]

        counts = [len(truth.positions) for truth in self.truths]
        figures["count_accuracy"] = mean(np.equal([len(a.halos) for a in self.answers], counts))
        stated = [answer.count_probabilities or {} for answer in self.answers]
        if all(stated):
            of_truth = [row.get(n, 0) for row, n in zip(stated, counts, strict=True)]
            figures["log_loss"] = mean(-np.log(np.maximum(of_truth, 1e-6)))
        elif all(answer.expected_error is not None for answer in self.answers):
            expected = np.array([answer.expected_error for answer in self.answers])
            figures["expected_F"] = mean(expected[plain.sky], plain.sky)
            figures["F_over_expected"] = figures["plain_F"] - figures["expected_F"]
            for name, (covered, sky) in coverage(self.answers, self.truths).items():
                figures[name] = mean(covered, sky)
        if all(answer.diagnostics for answer in self.answers):
            figures["converged"] = mean(np.array([a.converged for a in self.answers], float))
        if self.log_likelihoods and None not in self.log_likelihoods:
            figures["log_likelihood"] = mean(np.array(self.log_likelihoods))
        return figures


def coverage(answers: list[Answer], truths: list[Truth]) -> dict[str, tuple[Array, Array]]:
    """Whether each radius held its halo, and in which sky. Miscounted skies are left out."""
    errors = measure([answer.positions for answer in answers], truths)
    halos = [answers[sky].halos for sky in errors.sky]
    usable = np.array(
        [
            len(rows) == n and rows[0].r68 is not None
            for rows, n in zip(halos, errors.count, strict=True)
        ]
    )
    found = {}
    for role, members in (("main", errors.prediction == 0), ("faint", errors.prediction > 0)):
        chosen = np.flatnonzero(usable & members)
        for radius in ("r68", "r95") if len(chosen) else ():
            radii = [getattr(halos[index][errors.prediction[index]], radius) for index in chosen]
            found[f"{role}_{radius}"] = errors.distance[chosen] <= radii, errors.sky[chosen]
    return found


def count_calibration(answers: list[Answer], truths: list[Truth]) -> list[Row]:
    """For each fifth of the counts' stated probabilities: its mean, and how often it came true."""
    pairs = [
        (probability, n == len(truth.positions))
        for answer, truth in zip(answers, truths, strict=True)
        for n, probability in (answer.count_probabilities or {}).items()
    ]
    ordered = np.array(sorted(pairs, key=lambda pair: pair[0]), float)
    fifths = np.array_split(ordered, 5) if len(pairs) >= 5 else []
    return [
        {"stated": float(part[:, 0].mean()), "observed": float(part[:, 1].mean())}
        for part in fifths
    ]


def estimate(values: Array) -> Row:
    """A figure and its 95% interval, from its value in each resample."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return {"value": float(values[0]), "low": float(low), "high": float(high)}
