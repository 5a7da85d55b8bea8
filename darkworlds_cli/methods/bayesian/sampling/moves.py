"""Our emcee move: every walker works through a schedule of proposals in compiled code."""

import math
from typing import Any

import emcee
import numpy as np

from darkworlds_cli.compiled.arrays import Cube, Integers, Matrix, Vector
from darkworlds_cli.compiled.references import reference
from darkworlds_cli.compiled.threads import in_threads, threads
from darkworlds_cli.compiled.wrappers import entry
from darkworlds_cli.lensing.prior import COUNT
from darkworlds_cli.methods.bayesian.posterior import Cache, Posterior, adopt, assign, log_posterior
from darkworlds_cli.methods.bayesian.sampling.guides import Guides
from darkworlds_cli.methods.bayesian.sampling.proposals import propose
from darkworlds_cli.methods.bayesian.sampling.schedules import Schedule, search_schedule
from darkworlds_cli.sky import Array


class CompiledMoves(emcee.moves.Move):
    """Each row of the `schedule` is a Metropolis-Hastings update, and `sweeps` passes make a draw.

    One emcee step makes many `draws`, since a step costs emcee as much as thirty likelihoods.
    It hands them to emcee as the walker's blob [draw, number], with the log posterior after the
    state's numbers. No walker reads another's present state, but all use the same `guides`.
    """

    def __init__(self, posterior: Posterior, guides: Guides, rng: np.random.Generator) -> None:
        self.posterior, self.guides, self._rng = posterior, guides, rng
        self.schedule, self.sweeps, self.draws = search_schedule(1), 1, 1
        self.proposed = self.accepted = 0
        self._caches = [Cache.of(posterior) for _ in range(threads())]

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        before = state.log_prob
        state.log_prob, state.blobs = self._run(state.coords, self.draws)
        return state, state.log_prob != before

    def log_prob(self, states: Array) -> Array:
        """Of whole states [walker, number]."""
        return self._run(states, 0)[0]

    def _run(self, states: Array, draws: int) -> tuple[Array, Array]:
        size, width = states.shape
        # Each walker has its own seed, so its draws are the same whichever thread makes them.
        seeds, values = self._rng.integers(2**32, size=size), np.empty(size)
        blobs, stride = np.empty((size, draws, width + 1)), len(self._caches) if draws else 1

        def step(thread: int) -> tuple[int, int]:
            walkers: Any = states, seeds, values, blobs, (thread, stride)
            cache, plan = self._caches[thread], (self.guides, self.schedule, self.sweeps)
            return _step(self.posterior, cache, np.empty(width), *plan, *walkers)

        for proposed, accepted in in_threads(step, range(stride)):
            self.proposed += proposed
            self.accepted += accepted
        return values, blobs


@entry
def _step(
    posterior: Posterior,
    cache: Cache,
    trial: Vector,
    guides: Guides,
    schedule: Schedule,
    sweeps: int,
    states: Matrix,
    seeds: Integers,
    values: Vector,
    blobs: Cube,
    share: tuple[int, int],
) -> tuple[int, int]:
    """Update one thread's `share` of the walkers: from which one, and with what stride.

    Fills their log posteriors and blobs, and returns how many proposals were made and accepted.
    """
    posterior, cache, guides = reference(posterior), reference(cache), reference(guides)
    proposed = accepted = 0
    for walker in range(share[0], len(states), share[1]):
        np.random.seed(seeds[walker])
        state = states[walker]
        current = log_posterior(posterior, cache, state)
        adopt(cache)
        for draw in range(blobs.shape[1]):
            for _ in range(sweeps):
                for row in range(len(schedule.slots)):
                    slot, probability = schedule.slots[row], schedule.probabilities[row]
                    if slot >= state[COUNT] or np.random.random() > probability:
                        continue
                    assign(trial, state)
                    ratio = propose(schedule.proposals[row], posterior, guides, trial, slot)
                    if ratio == -math.inf:
                        continue
                    value = log_posterior(posterior, cache, trial)
                    proposed += 1
                    gain = value - current + ratio
                    if gain > 0 or np.random.random() < math.exp(gain):
                        assign(state, trial)
                        adopt(cache)
                        current, accepted = value, accepted + 1
            assign(blobs[walker, draw], state)
            blobs[walker, draw, -1] = current
        values[walker] = current
    return proposed, accepted
