"""One sky's emcee run: start, warm up, then sample until converged or out of steps."""

import math
from dataclasses import dataclass

import emcee
import numpy as np

from darkworlds_cli.bayes import diagnostics
from darkworlds_cli.bayes.driver import Driver
from darkworlds_cli.bayes.guide import Guide
from darkworlds_cli.bayes.island import Island
from darkworlds_cli.bayes.moves import Sweeps, schedule
from darkworlds_cli.bayes.posterior import Posterior
from darkworlds_cli.bayes.settings import Sampler
from darkworlds_cli.lensing import fields, maps
from darkworlds_cli.lensing.lenses import STRENGTH
from darkworlds_cli.lensing.prior import COUNT, FAMILY, FIRST, SLOT
from darkworlds_cli.sky import Array, Row, Sky

# A walker this far below its ensemble's best log posterior is lost, not exploring.
_LOST = 10.0
_SHALLOW = 400  # galaxies


@dataclass(frozen=True)
class Chain:
    states: Array  # [step, walker, state]
    lenses: Array  # [step, walker, slot, LENS_COLUMNS]
    log_prob: Array  # [step, walker]
    facts: Row


def sample(
    sky: Sky, posterior: Posterior, settings: Sampler, alike: bool, rng: np.random.Generator
) -> Chain:
    """`alike` says that all halos share one prior, so that no slot is the main one's."""
    significances = [maps.significance_map(sky)]
    rows = schedule(posterior, alike, searching=True)
    move = Sweeps(posterior, Guide.of(significances, sky), rows, settings.walkers, rng)
    sampler = Driver(_start(sky, posterior, significances[0], settings, rng), move.log_prob, move)
    state = sampler.start

    def advance(steps: int, sweeps: int, store: bool = True) -> emcee.State:
        move.sweeps = sweeps
        return sampler.run_mcmc(state, steps, store=store, skip_initial_state_check=True)

    def look_behind(removed: int) -> None:
        residual = _residual(sky, posterior, state, removed)
        significances.append(maps.significance_map(residual))
        move.guide = Guide.of(significances, residual)

    # A deeper sky has narrower islands: they take longer to find, and each halo hides the next.
    depth = 1 if alike else max(1, round(math.log2(len(sky) / _SHALLOW)))
    for stage in range(1, depth * settings.search_stages + 1):
        state = _rescue_lost(advance(1, settings.search_sweeps, store=False), move)
        if alike and posterior.slots > 1:
            look_behind(stage)
    if posterior.slots > 1 and not alike:
        look_behind(1)

    history = state.coords[None]
    for stage in range(depth * settings.warmup_stages):
        _aim(move, history, alike)
        state = _rescue_lost(advance(settings.warmup_steps, settings.sweeps), move)
        history = sampler.get_chain(discard=max(sampler.iteration - 2 * settings.warmup_steps, 0))
        if depth > 1 and posterior.slots > 2 and stage == depth:
            look_behind(2)

    move.tally[:], warmup, steps = 0, sampler.iteration, settings.steps
    while True:
        _aim(move, history, alike)
        state = advance(steps, settings.sweeps)
        chain = _assess(sampler, move, warmup, settings)
        done, history = chain.facts["steps"], chain.states
        if chain.facts["converged"] or done >= settings.max_steps:
            return chain
        growth = np.clip(1.2 * settings.min_ess / chain.facts["ess"] - 1, 0.5, 1.5)
        steps = min(int(growth * done), settings.max_steps - done)


def _aim(move: Sweeps, history: Array, alike: bool) -> None:
    """Fit leaps and jumps to the draws so far. They then stay fixed for a run of steps."""
    states = history[history[..., COUNT] > 0]
    if len(states) < 4:
        return
    prior, first = move.posterior.prior, np.zeros(len(states), int)
    if alike:
        first = np.nanargmax(prior.lenses(states)[..., STRENGTH], axis=1)
    halos = states[:, FIRST:].reshape(len(states), -1, SLOT)
    move.island = Island.of(prior, states[:, FAMILY], halos[np.arange(len(states)), first])
    move.rows = schedule(move.posterior, alike, searching=False)
    if len(history) > 1 and halos.shape[1] > 1:
        slots = np.arange(halos.shape[1])
        others = halos[(slots < states[:, COUNT, None]) & (slots != first[:, None])]
        move.guide = move.guide.haunted(others[:, :2])


def _start(
    sky: Sky, posterior: Posterior, significance: Array, settings: Sampler, rng: np.random.Generator
) -> Array:
    """Main halos near the filter's high points, and the others anywhere in the field."""
    size = settings.ensembles * settings.walkers
    xs, ys = maps.filter_grid(sky)
    inside = sky.field.covers(xs, ys)
    places = (xs + 1j * ys[:, None])[inside]
    odds = np.exp(np.maximum(significance[inside], 0) ** 2 / 4 - significance.max() ** 2 / 4)
    positions = places[rng.integers(len(places), size=(size, posterior.slots))]
    positions[:, 0] = rng.choice(places, size, p=odds / odds.sum())
    states = posterior.prior.draw(positions, rng)
    allowed = np.flatnonzero(np.isfinite(posterior.log_counts))
    states[:, COUNT] = allowed[np.argmax(allowed > 0)]
    states[:, FAMILY] = np.arange(size) % len(posterior.prior.profiles)
    return states


def _merits(state: emcee.State, posterior: Posterior) -> Array:
    """Log posteriors without each halo's 1 / area, so that different counts can be compared."""
    return state.log_prob + state.coords[:, COUNT] * posterior.log_area


def _rescue_lost(state: emcee.State, move: Sweeps) -> emcee.State:
    merits, walkers = _merits(state, move.posterior), move.walkers
    firsts = np.arange(0, len(merits), walkers)
    best = np.repeat(firsts + merits.reshape(-1, walkers).argmax(1), walkers)
    lost = merits < merits[best] - _LOST
    state.coords[lost], state.log_prob[lost] = state.coords[best[lost]], state.log_prob[best[lost]]
    return state


def _residual(sky: Sky, posterior: Posterior, state: emcee.State, removed: int) -> Sky:
    """The sky without the best walker's strongest halos."""
    best = state.coords[[_merits(state, posterior).argmax()]]
    lenses = posterior.prior.lenses(best)[0, : int(best[0, COUNT])]
    strongest = lenses[np.argsort(-lenses[:, STRENGTH])[:removed]]
    return sky.with_shapes(sky.e - fields.mean_shapes(sky, strongest))


def _assess(sampler: emcee.EnsembleSampler, move: Sweeps, warmup: int, settings: Sampler) -> Chain:
    # A chain that had to run on may have been slow to settle, so drop part of the extra too.
    steps = sampler.iteration - warmup
    discard = warmup + (steps - settings.steps) // 4
    states, log_prob = sampler.get_chain(discard=discard), sampler.get_log_prob(discard=discard)
    lenses = move.posterior.prior.lenses(states.reshape(-1, states.shape[2]))
    lenses = lenses.reshape(*log_prob.shape, *lenses.shape[1:])
    quantities = _label_free(lenses, states[..., COUNT], log_prob)
    rhat = float(diagnostics.rhat(quantities, settings.ensembles).max())
    ess = float(diagnostics.effective_size(quantities).min())
    facts = {
        "converged": rhat <= settings.max_rhat and ess >= settings.min_ess,
        "rhat": rhat,
        "ess": ess,
        "steps": steps,
        "acceptance": float(move.tally[1] / max(move.tally[0], 1)),
    }
    return Chain(states, lenses, log_prob, facts)


def _label_free(lenses: Array, counts: Array, log_prob: Array) -> Array:
    """The count, the log posterior, and sums over halos of position and of strength."""
    quantities = np.zeros((*counts.shape, 5))
    quantities[..., 0], quantities[..., 1] = counts, log_prob
    for slot in range(lenses.shape[2]):
        on = (counts > slot)[..., None]
        quantities[..., 2:] += np.where(on, lenses[:, :, slot, : STRENGTH + 1], 0)
    return quantities
