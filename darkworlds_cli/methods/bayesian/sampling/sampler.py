"""One sky's chain: warm up, then sample until it has converged or is out of steps."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Diagnostics, Draws
from darkworlds_cli.lensing.prior import COUNT
from darkworlds_cli.methods.bayesian import diagnostics
from darkworlds_cli.methods.bayesian.posterior import Posterior
from darkworlds_cli.methods.bayesian.sampling.compiled_walkers import CompiledWalkers
from darkworlds_cli.methods.bayesian.sampling.stock_walkers import StockWalkers, walkers_needed
from darkworlds_cli.methods.bayesian.settings import SamplerSettings
from darkworlds_cli.sky import Array, Sky


@dataclass(frozen=True)
class Chain:
    states: Array  # [step, walker, number]
    draws: Draws
    diagnostics: Diagnostics

    @property
    def counts(self) -> Array:
        """[step, walker]"""
        return self.states[..., COUNT].astype(int)


def sample(
    sky: Sky, posterior: Posterior, settings: SamplerSettings, alike: bool, rng: np.random.Generator
) -> Chain:
    """`alike` says that all halos share one prior, so that no slot is the main one's."""
    walkers = _warm_walkers(sky, posterior, settings, alike, rng)
    done, steps = 0, settings.steps
    while True:
        done += steps
        # A chain that had to run on may have been slow to settle, so drop part of the extra too.
        states, log_posterior = walkers.extend(steps, discard=(done - settings.steps) // 4)
        lenses = posterior.prior.lenses(states.reshape(-1, states.shape[2]))
        draws = Draws(lenses.reshape(*log_posterior.shape, -1).values, log_posterior)
        quantities = _label_free(draws, states[..., COUNT])
        rhat = float(diagnostics.rhat(quantities, settings.ensembles).max())
        ess = float(diagnostics.effective_size(quantities).min())
        converged = rhat <= settings.max_rhat and ess >= settings.min_ess
        if converged or done >= settings.max_steps:
            return Chain(states, draws, Diagnostics(converged, rhat, ess, done, walkers.acceptance))
        growth = np.clip(1.2 * settings.min_ess / ess - 1, 0.5, 1.5)
        steps = min(int(growth * done), settings.max_steps - done)


def _warm_walkers(
    sky: Sky, posterior: Posterior, settings: SamplerSettings, alike: bool, rng: np.random.Generator
) -> CompiledWalkers | StockWalkers:
    """Our moves always find the halos first, which emcee's own, being local, would not."""
    has_halos = np.isfinite(posterior.log_counts[1:]).any()
    is_stock = settings.moves != "compiled" and has_halos
    if is_stock:
        settings = replace(settings, walkers=max(settings.walkers, walkers_needed(posterior)))
    walkers = CompiledWalkers(sky, posterior, settings, alike, rng)
    walkers.warm_up()
    return StockWalkers(posterior, walkers.state.coords, settings, rng) if is_stock else walkers


def _label_free(draws: Draws, counts: Array) -> Array:
    """Quantities that do not depend on which halo is in which slot: [step, walker, quantity]."""
    sums = (np.nansum(values, axis=2) for values in (draws.x, draws.y, draws.strength))
    return np.stack([counts, draws.log_posterior, *sums], axis=2)
