"""Fit subtraction's values to labelled skies."""

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Counts
from darkworlds_cli.geometry.matching import match
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.methods.subtraction import (
    Example,
    SubtractionModel,
    SubtractionSettings,
    counting,
    rounds,
)
from darkworlds_cli.methods.subtraction.rounds import polish
from darkworlds_cli.sky import Labelled

_FRACTIONS = (1.0, 0.9, 1.1, 0.8, 0.7, 0.5)
_THRESHOLDS = np.arange(0, 61) / 100
_NEIGHBOURS = (7, 11, 15, 21, 31, 45, 65, 95)


def train(
    labelled: Labelled, model: SubtractionModel, prior: Counts, settings: SubtractionSettings
) -> Training:
    fit = settings.training.fit
    if "faint_strength" in fit:
        model = replace(model, faint_strength=_faint_strength(labelled, settings, model))
    if "fraction" in fit:
        candidates = (replace(model, fraction=fraction) for fraction in _FRACTIONS)
        model = min(candidates, key=lambda candidate: _distance(labelled, settings, candidate))

    examples = []
    for sky, truth in labelled:
        clumps = rounds.find_clumps(sky, settings, model.fraction, settings.rounds)
        ratios = counting.ratios_of([clump.strength for clump in clumps]).round(3)
        examples.append(Example(len(truth.positions), tuple(ratios.tolist())))
    model = replace(model, examples=tuple(examples))
    if "thresholds" in fit:
        model = replace(model, thresholds=_thresholds(model, prior, settings))
    if "neighbours" in fit:
        model = replace(model, neighbours=_neighbours(model, prior, settings))
    return Training(model, [{"parameter": name, "value": getattr(model, name)} for name in fit], {})


def _faint_strength(
    labelled: Labelled, settings: SubtractionSettings, model: SubtractionModel
) -> float:
    """The mean strength at the faint halos' true positions, with the first round removed."""
    strengths = []
    for sky, truth in labelled:
        residual = rounds.without(sky, rounds.find_clumps(sky, settings, 1.0, 1))
        for position in truth.positions[1:]:
            strengths.append(rounds.clump_at(residual, position, settings.faint_core, 1.0).strength)
    return float(f"{np.mean(strengths):.4g}") if sum(strengths) > 0 else model.faint_strength


def _distance(labelled: Labelled, settings: SubtractionSettings, model: SubtractionModel) -> float:
    """The mean distance from each halo to the position that is matched to it."""
    distances = []
    for sky, truth in labelled:
        clumps = rounds.find_clumps(sky, settings, model.fraction, len(truth.positions))
        found = np.array([clump.position for clump in polish(sky, clumps, settings, model)])
        distances.append(np.abs(found - truth.positions[match(found, truth.positions)]))
    return float(np.concatenate(distances).mean())


def _thresholds(
    model: SubtractionModel, prior: Counts, settings: SubtractionSettings
) -> tuple[float, ...]:
    """One at a time, for the best count accuracy on the model's examples."""
    counts, ratios = counting.as_arrays(model.examples)
    weights = np.ones(len(counts))
    if settings.count_prior:
        weights = np.array([prior.get(n, 0) for n in counts]) / np.bincount(counts)[counts]

    def accuracy(thresholds: tuple[float, ...]) -> float:
        return weights @ (counting.ratio_rule(ratios, thresholds, np.array(list(prior))) == counts)

    best = (model.thresholds + model.thresholds[-1:] * max(prior))[: max(prior)]
    for index in [*range(len(best))] * 2:
        trials = [(*best[:index], float(value), *best[index + 1 :]) for value in _THRESHOLDS]
        best = max([best, *trials], key=accuracy)
    return best


def _neighbours(model: SubtractionModel, prior: Counts, settings: SubtractionSettings) -> int:
    """The number with the least leave-one-out squared error of the counts' probabilities."""
    counts, ratios = counting.as_arrays(model.examples)
    distances = np.linalg.norm(ratios[:, None] - ratios, axis=2)
    np.fill_diagonal(distances, np.inf)
    ranks, outcomes = distances.argsort(1).argsort(1), counts[:, None] == np.array(list(prior))

    def error(neighbours: int) -> float:
        voters = ranks < min(neighbours, len(counts) - 1)
        shares = counting.vote_shares(voters, counts, prior, settings.count_prior)
        return np.sum((shares - outcomes) ** 2)

    return min(_NEIGHBOURS, key=error)
