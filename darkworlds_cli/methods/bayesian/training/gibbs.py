"""An emcee move for training: values shared by all skies, and local ones for each sky."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import emcee
import numpy as np

from darkworlds_cli.methods.bayesian.training.approximation import Approximation, Trial
from darkworlds_cli.sky import Array

_AXES_AT_ONCE = 4  # of the approximation, in one proposal
_WALKS = 2  # in each sweep that has an approximation


@dataclass(frozen=True)
class Hierarchy:
    log_prior: Callable[[Array], float]  # of the shared values
    log_terms: Callable[[Array, Array], Array]  # each sky's, from shared and local [sky, value]
    # Edits of every sky's local values. Each is reversible for whatever `log_terms` leaves out.
    proposals: list[Callable[[Array], None]]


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
        self.approximation: Approximation | None = None  # if set, most steps are drawn from it
        self.slowness = np.ones(len(directions))  # each value's odds of a random walk, in that case
        self.trials: list[Trial] = []  # from, to, and the gain
        self.tuning, self.proposed, self.accepted = True, 0, 0
        self.log_posterior = -math.inf  # the walkers' mean, after the latest step

    def run(self, shared: Array, local: Array, steps: int, tuning: bool) -> Iterator[list[Array]]:
        """From shared [walker, value] and local [walker, sky, value], yield both at each step."""
        self.tuning, self._shape = tuning, local.shape[1:]
        states = np.hstack([shared, local.reshape(len(local), -1)])
        sampler = emcee.EnsembleSampler(*states.shape, self._log_prob, moves=self, vectorize=True)
        for state in sampler.sample(
            states, iterations=steps, store=False, skip_initial_state_check=True
        ):
            self.log_posterior = float(state.log_prob.mean())
            yield [np.array(part) for part in zip(*map(self._split, state.coords), strict=True)]

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        walkers = zip(state.coords, self._terms, strict=True)
        state.log_prob = np.array([self._sweep(*self._split(row), terms) for row, terms in walkers])
        return state, np.ones(len(state.coords), bool)

    def _split(self, row: Array) -> tuple[Array, Array]:
        return row[: len(self.directions)], row[len(self.directions) :].reshape(self._shape)

    def _log_prob(self, states: Array) -> Array:
        """emcee calls it once, at the start. The sweeps then keep each sky's term up to date."""
        walkers = list(map(self._split, states))
        self._terms = np.array([self.hierarchy.log_terms(*walker) for walker in walkers])
        return self._terms.sum(1) + [self.hierarchy.log_prior(shared) for shared, _ in walkers]

    def _sweep(self, shared: Array, local: Array, terms: Array) -> float:
        hierarchy, rng = self.hierarchy, self.rng
        for propose in hierarchy.proposals:
            trial = local.copy()
            propose(trial)
            trial_terms = hierarchy.log_terms(shared, trial)
            accept = -rng.standard_exponential(len(terms)) < trial_terms - terms
            local[accept], terms[accept] = trial[accept], trial_terms[accept]

        current = hierarchy.log_prior(shared) + terms.sum()
        for trial, log_ratio, direction in self._shared_proposals(shared):
            value = hierarchy.log_prior(trial)
            if value > -math.inf:
                trial_terms = hierarchy.log_terms(trial, local)
                value += trial_terms.sum()
                self.trials.append((shared.copy(), trial, value - current))
            accepted = bool(-rng.standard_exponential() < value - current + log_ratio)
            if accepted:
                shared[:], terms[:], current = trial, trial_terms, value
            if not self.tuning:
                self.proposed, self.accepted = self.proposed + 1, self.accepted + accepted
            elif direction is not None:
                direction *= math.exp(0.3 * (accepted - 0.35))
        return float(current)

    def _shared_proposals(self, shared: Array) -> Iterator[tuple[Array, float, Array | None]]:
        """Each trial, its ln q(old) − ln q(new), and its direction if it is a random walk's."""
        rng, approximation = self.rng, self.approximation
        if approximation is None:
            for direction in self.directions:
                yield shared + self._length() * direction, 0.0, direction
            return
        order = rng.permutation(len(shared))
        for start in range(0, len(order), _AXES_AT_ONCE):
            yield *approximation.propose(shared, order[start : start + _AXES_AT_ONCE], rng), None
        # Random walks serve the values for which the approximation is poor.
        odds = self.slowness.cumsum()
        for index in np.searchsorted(odds, odds[-1] * rng.random(_WALKS)):
            yield shared + self._length() * self.directions[index], 0.0, self.directions[index]

    def _length(self) -> float:
        """Never near 0: a step that is sure to be accepted is a likelihood wasted."""
        return self.rng.uniform(0.6, 1.4) * (1 if self.rng.random() < 0.5 else -1)
