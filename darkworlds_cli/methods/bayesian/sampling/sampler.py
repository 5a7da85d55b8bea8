"""One sky's chain: warm up, then sample until it has converged or is out of steps."""

from dataclasses import dataclass

import numpy as np

from darkworlds_cli.answer import Counts, Diagnostics, Draws
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import COUNT
from darkworlds_cli.methods.bayesian import diagnostics
from darkworlds_cli.methods.bayesian.posterior import Posterior, fit_sky
from darkworlds_cli.methods.bayesian.sampling.walkers import StockWalkers, stock_settings
from darkworlds_cli.methods.bayesian.sampling.warm_up import warm_up
from darkworlds_cli.methods.bayesian.settings import SamplerSettings
from darkworlds_cli.sky import Array, Sky


@dataclass(frozen=True)
class Chain:
    sky: Sky  # as the likelihood took it
    posterior: Posterior  # with the noise that was fitted, if any
    states: Array  # [step, walker, number]
    draws: Draws
    diagnostics: Diagnostics


def sample(
    sky: Sky, counts: Counts, model: Population, settings: SamplerSettings, rng: np.random.Generator
) -> Chain:
    """`counts` is the prior of each count."""
    fitted = fit_sky(sky, counts, model)
    posterior = Posterior.of(fitted, counts, model)
    # Our moves always find the halos first, which emcee's own, being local, would not.
    is_stock = settings.moves != "compiled" and np.isfinite(posterior.log_counts[1:]).any()
    if is_stock:
        settings = stock_settings(settings, posterior)
    ours = warm_up(fitted, posterior, model, settings, rng)
    posterior = ours.posterior
    walkers = StockWalkers(posterior, ours.states, settings, rng) if is_stock else ours

    done, steps = 0, settings.steps
    while True:
        # A chain that had to run on may have been slow to settle, so drop part of the extra too.
        discard = (done + steps - settings.steps) // 8
        states, log_posterior = walkers.extend(steps, discard)
        done = discard + len(states)
        lenses = posterior.prior.lenses(states.reshape(-1, states.shape[2]))
        draws = Draws(lenses.reshape(*log_posterior.shape, -1).values, log_posterior)
        found = diagnostics.convergence(_label_free(draws, states[..., COUNT]), settings.ensembles)
        rhat, ess = float(found.rhat.max()), float(found.ess.min())
        if (rhat <= settings.max_rhat and ess >= settings.min_ess) or done >= settings.max_steps:
            converged = rhat <= diagnostics.MAX_RHAT and ess >= diagnostics.MIN_ESS
            verdict = Diagnostics(converged, rhat, ess, done, walkers.acceptance)
            return Chain(fitted.sky, posterior, states, draws, verdict)
        growth = min(max(1.1 * settings.min_ess / ess - 1, 0.2), 0.5)
        steps = min(int(growth * done), settings.max_steps - done)


def _label_free(draws: Draws, counts: Array) -> Array:
    """Quantities that do not depend on which halo is in which slot: [step, walker, quantity]."""
    values = np.stack([draws.x, draws.y, draws.strength], axis=2)
    sums = np.where(np.isnan(values), 0, values).sum(3)
    return np.dstack([counts, draws.log_posterior, sums])
