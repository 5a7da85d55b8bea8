"""One sky's posterior as emcee's `log_prob_fn`: a Python function of many walkers at once."""

from typing import Any

import numpy as np

from darkworlds_cli.compiled.wrappers import entry
from darkworlds_cli.lensing.prior import COUNT, FAMILY, slot_start
from darkworlds_cli.methods.bayesian.posterior import Cache, Posterior, from_tuples, log_posterior
from darkworlds_cli.sky import Array


class LogPosterior:
    """From whole states [walker, number] to ln(prior × likelihood) [walker]."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self._cache = posterior, tuple(Cache.of(posterior))

    def __call__(self, states: Array) -> Array:
        values = np.empty(len(states))
        _evaluate(self.posterior.as_tuples(), self._cache, np.ascontiguousarray(states), values)
        return values


class ContinuousPosterior:
    """The same at one count, as a function of only the continuous numbers that change a lens.

    emcee's own moves need that. The family is discrete, so it is summed out.
    """

    def __init__(self, posterior: Posterior, count: int) -> None:
        self.columns = np.concatenate([posterior.prior.free_columns(n) for n in range(count)])
        self._log_posterior = LogPosterior(posterior)
        self._blanks = np.zeros((posterior.prior.families, slot_start(posterior.slots)))
        self._blanks[:, COUNT], self._blanks[:, FAMILY] = count, range(posterior.prior.families)

    def __call__(self, points: Array) -> Array:
        """From points [walker, column]."""
        return np.logaddexp.reduce(self._in_each_family(points)[1], axis=1)

    def states(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Whole states, with each family drawn given its point, and their log posteriors."""
        states, values = self._in_each_family(points)
        chosen = np.arange(len(points)), np.argmax(values + rng.gumbel(size=values.shape), axis=1)
        return states[chosen], values[chosen]

    def _in_each_family(self, points: Array) -> tuple[Array, Array]:
        """States [point, family, number], and their log posteriors [point, family]."""
        states = np.tile(self._blanks, (len(points), 1, 1))
        states[..., self.columns] = points[:, None]
        values = self._log_posterior(states.reshape(-1, states.shape[2]))
        return states, values.reshape(states.shape[:2])


@entry
def _evaluate(parts: Any, cached: Any, states: Array, values: Array) -> None:
    posterior, cache = from_tuples(parts), Cache(*cached)
    for walker in range(len(states)):
        values[walker] = log_posterior(posterior, cache, states[walker])
