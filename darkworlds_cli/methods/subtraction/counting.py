"""How many of the rounds are halos, from the ratios of consecutive strengths."""

import functools

import numpy as np

from darkworlds_cli.answer import Counts
from darkworlds_cli.errors import InputError
from darkworlds_cli.methods.subtraction import (
    Example,
    SubtractionModel,
    SubtractionSettings,
)
from darkworlds_cli.sky import Array

_DETECTION = 2.5  # standard deviations, after allowing for the search


def ratios_of(strengths: list[float]) -> Array:
    m = np.array(strengths)
    return np.divide(m[1:], m[:-1], out=np.ones(len(m) - 1), where=m[:-1] != 0)


def ratio_rule(ratios: Array, thresholds: tuple[float, ...], allowed: Array) -> Array:
    """For ratios [..., n]: n − 1 halos at the first mₙ₊₁/mₙ near 1, rounded to an allowed count."""
    limits = np.array(thresholds)[np.minimum(np.arange(ratios.shape[-1]), len(thresholds) - 1)]
    near = np.abs(ratios - 1) <= limits
    counts = np.maximum(np.where(near.any(-1), near.argmax(-1), ratios.shape[-1]), 1)
    return _nearest_allowed(counts, allowed)


def _nearest_allowed(counts: Array, allowed: Array) -> Array:
    return allowed[np.abs(counts[..., None] - allowed).argmin(-1)]


def significant_count(significances: Array, prior: Counts) -> int:
    """The allowed count nearest to the number of leading rounds that are detections."""
    leading = np.cumprod(significances > _DETECTION).sum()
    return int(_nearest_allowed(np.array(leading), np.array(list(prior))))


def vote_shares(voters: Array, counts: Array, prior: Counts, reweigh: bool) -> Array:
    """From a mask [..., example], each allowed count's share of the votes, with one vote added.

    `reweigh` swaps the examples' own frequencies for the prior's.
    """
    is_count = counts[:, None] == np.array(list(prior))
    votes = voters @ is_count.astype(float) + 1
    if reweigh:
        votes *= np.array(list(prior.values())) / (is_count.sum(0) + 1)
    return votes / votes.sum(-1, keepdims=True)


def count(
    ratios: Array, prior: Counts, settings: SubtractionSettings, model: SubtractionModel
) -> tuple[int, Counts | None]:
    """The count, and the probability of each count if the model holds examples to judge by."""
    allowed = np.array(list(prior))
    verdict = int(ratio_rule(ratios, model.thresholds, allowed))
    if not model.examples and settings.counting == "ratio":
        return verdict, None
    if not model.examples or any(len(e.ratios) != len(ratios) for e in model.examples):
        raise InputError(
            f"the model has no examples of {settings.rounds} rounds; run `train` first"
        )
    counts, known = as_arrays(model.examples)
    if settings.counting == "ratio":
        voters = ratio_rule(known, model.thresholds, allowed) == verdict
    else:
        voters = np.linalg.norm(known - ratios, axis=1).argsort().argsort() < model.neighbours
    shares = vote_shares(voters, counts, prior, settings.count_prior)
    if settings.counting == "neighbours":
        verdict = int(allowed[shares.argmax()])
    return verdict, dict(zip(prior, shares.tolist(), strict=True))


@functools.lru_cache(maxsize=2)
def as_arrays(examples: tuple[Example, ...]) -> tuple[Array, Array]:
    return np.array([e.count for e in examples]), np.array([e.ratios for e in examples])
