"""An emcee move for training: values shared by all skies, and local ones for each sky."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import emcee
import numpy as np

from darkworlds_cli.sky import Array

WALKERS = 2


@dataclass(frozen=True)
class Hierarchy:
    log_prior: Callable[[Array], float]  # of the shared values
    log_terms: Callable[[Array, Array], Array]  # each sky's, from shared and local [sky, value]
    proposals: list[Callable[[Array], None]]  # symmetric edits of every sky's local values
    # From the old and new shared values: local ones that move with them, and the log Jacobian.
    carry: Callable[[Array, Array, Array], tuple[Array, float]] = lambda old, new, local: (local, 0)


def jitter(columns: Any, scale: float, rng: np.random.Generator) -> Callable[[Array], None]:
    """A random-walk proposal, of between a tenth of `scale` and all of it."""

    def propose(local: Array) -> None:
        sizes = scale * 10 ** -rng.random((len(local), 1))
        local[:, columns] += sizes * rng.standard_normal(local[:, columns].shape)

    return propose


class Gibbs(emcee.moves.Move):
    """Metropolis within Gibbs. Skies are independent given the shared values, so move together."""

    def __init__(self, hierarchy: Hierarchy, directions: Array, rng: np.random.Generator) -> None:
        """`directions` are the shared values' steps, a row each. Warm-up tunes their lengths."""
        self.hierarchy, self.directions, self.rng = hierarchy, np.array(directions, float), rng
        self.tuning, self.proposed, self.accepted = True, 0, 0

    def run(self, shared: Array, local: Array, warmup: int, steps: int) -> Iterator[list[Array]]:
        """From shared [walker, value] and local [walker, sky, value], yield both at each step."""
        self._shape = local.shape[1:]
        states = np.hstack([shared, local.reshape(len(local), -1)])
        sampler = emcee.EnsembleSampler(*states.shape, self._log_prob, moves=self, vectorize=True)
        chain = sampler.sample(
            states, iterations=warmup + steps, store=False, skip_initial_state_check=True
        )
        for step, state in enumerate(chain, 1):
            self.tuning = step < warmup
            if step > warmup:
                yield [np.array(part) for part in zip(*map(self._split, state.coords), strict=True)]

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        state.log_prob = np.array([self._sweep(*self._split(row)) for row in state.coords])
        return state, np.ones(len(state.coords), bool)

    def _split(self, row: Array) -> tuple[Array, Array]:
        return row[: len(self.directions)], row[len(self.directions) :].reshape(self._shape)

    def _log_prob(self, states: Array) -> Array:
        prior, terms = self.hierarchy.log_prior, self.hierarchy.log_terms
        return np.array([prior(s) + terms(s, local).sum() for s, local in map(self._split, states)])

    def _sweep(self, shared: Array, local: Array) -> float:
        hierarchy, rng = self.hierarchy, self.rng
        terms = hierarchy.log_terms(shared, local)
        for propose in hierarchy.proposals:
            trial = local.copy()
            propose(trial)
            trial_terms = hierarchy.log_terms(shared, trial)
            accept = -rng.standard_exponential(len(terms)) < trial_terms - terms
            local[accept], terms[accept] = trial[accept], trial_terms[accept]

        current = hierarchy.log_prior(shared) + terms.sum()
        for direction in self.directions:
            # Never near 0: a step that is sure to be accepted is a likelihood wasted.
            trial = shared + direction * rng.uniform(0.6, 1.4) * (1 if rng.random() < 0.5 else -1)
            value = hierarchy.log_prior(trial)
            carried, log_jacobian = hierarchy.carry(shared, trial, local)
            if value > -math.inf:
                value += hierarchy.log_terms(trial, carried).sum()
            accepted = bool(-rng.standard_exponential() < value - current + log_jacobian)
            if accepted:
                shared[:], local[:], current = trial, carried, value
            if self.tuning:
                direction *= math.exp(0.15 * (accepted - 0.35))
            else:
                self.proposed, self.accepted = self.proposed + 1, self.accepted + accepted
        return float(current)
