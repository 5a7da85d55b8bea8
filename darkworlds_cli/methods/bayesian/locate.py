"""From one sky to its answer."""

import math

import numpy as np

from darkworlds_cli.answer import Answer, Counts, Draws, Halo
from darkworlds_cli.geometry.medians import matched_medians
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.methods.bayesian.bounds import bound_warnings
from darkworlds_cli.methods.bayesian.evidence import sky_log_evidence
from darkworlds_cli.methods.bayesian.posterior import Posterior, fit_sky
from darkworlds_cli.methods.bayesian.sampling.sampler import sample
from darkworlds_cli.methods.bayesian.settings import SamplerSettings
from darkworlds_cli.methods.bayesian.summary import posterior_table
from darkworlds_cli.sky import Array, Sky


def locate(
    sky: Sky,
    count_prior: Counts,
    model: Population,
    settings: SamplerSettings,
    rng: np.random.Generator,
    summarise: bool,
) -> Answer:
    """The halos are those of the likeliest count."""
    is_counting = len(count_prior) > 1
    settings = settings.for_counting() if is_counting else settings
    settings = settings.for_target() if sky.centre else settings
    fitted = fit_sky(sky, count_prior, model)
    posterior = Posterior.of(fitted, count_prior, model)
    chain = sample(fitted, posterior, model, settings, rng)
    tally = np.bincount(chain.counts.ravel(), minlength=posterior.slots + 1)
    count = int(tally.argmax())
    chosen = chain.counts == count

    halos: tuple[Halo, ...] = ()
    warnings: tuple[str, ...] = ()
    expected_error = log_evidence = None
    if count:
        ess = chain.diagnostics.ess * chosen.mean()
        halos, matched, expected_error = _decide(chain.draws[chosen, :count], ess)
        chain.draws.values[chosen, :count] = matched.values
        if model.shapes.is_fitted_to_each_sky:  # its priors are broad guesses, not trained
            warnings = bound_warnings(matched, posterior.prior)
    if settings.evidence and not is_counting:
        log_evidence = sky_log_evidence(fitted.sky, chain.posterior, chain.states, rng)
    return Answer(
        halos,
        _count_probabilities(tally, count_prior) if is_counting else None,
        _thinned(chain.draws, chosen, settings.kept_draws),
        chain.diagnostics,
        expected_error,
        log_evidence,
        posterior_table(matched, chosen, model) if summarise and count else (),
        warnings=warnings,
    )


def _count_probabilities(tally: Array, allowed: Counts) -> Counts:
    """With half a draw added to each count: one that was never visited is rare, not impossible."""
    return {n: float((tally[n] + 0.5) / (tally.sum() + len(allowed) / 2)) for n in allowed}


def _decide(lenses: Lenses, ess: float) -> tuple[tuple[Halo, ...], Lenses, float]:
    """The plain decision, from draws [draw, halo] of which `ess` are independent.

    Returns the halos, strongest first, the draws in that order, and the mean distance expected.
    """
    positions, order = matched_medians(lenses.positions)
    draws = np.arange(len(lenses))[:, None]
    strengths = np.sort(lenses.strength[draws, order], axis=0)[len(lenses) // 2]
    ranking = np.argsort(-strengths, kind="stable")
    positions, strengths = positions[ranking], strengths[ranking]
    lenses = lenses[draws, order[:, ranking]]
    distances = np.sort(np.abs(lenses.positions - positions), 0)
    # The kth of n independent distances holds k / (n + 1) of the posterior, not k / n.
    ranks = np.array([0.68, 0.95]) * (1 + 1 / max(ess, 20)) * len(lenses)
    r68, r95 = distances[ranks.astype(int)]
    rows = np.array([positions.real, positions.imag, strengths, r68, r95]).T.tolist()
    return tuple(Halo(*row) for row in rows), lenses, float(distances.mean())


def _thinned(draws: Draws, chosen: Array, most: int) -> Draws:
    """Whole steps, evenly spaced, and never without a `chosen` draw [step, walker]."""
    steps, walkers = chosen.shape
    stride = math.ceil(steps / max(most // walkers, 1))
    kept = slice(int(chosen.argmax()) // walkers % stride, None, stride)
    return Draws(
        draws.values[kept].astype(np.float32), draws.log_posterior[kept].astype(np.float32)
    )
