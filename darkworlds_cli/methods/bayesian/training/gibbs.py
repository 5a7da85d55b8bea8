"""Training's sampler, for values shared by all skies and local ones for each sky."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from darkworlds_cli.sky import Array

Trial = tuple[Array, Array, float]  # a proposal's start and end, and its gain in log posterior

_TAILS = 5  # of the Student's t that proposals follow along each axis of the approximation
_AXES_AT_ONCE = 4  # of the approximation, in one proposal
_WALKS = 2  # in each sweep that has an approximation


@dataclass(frozen=True)
class Approximation:
    """A Gaussian close to the posterior of the shared values, to draw proposals from."""

    mean: Array
    axes: Array  # [axis, value]: each is one standard deviation long
    whitening: Array  # the inverse of `axes`

    @classmethod
    def of(cls, trials: list[Trial]) -> "Approximation | None":
        """Fit a parabola to the log posterior's gains. None if there are too few trials.

        Every proposal tells of the curvature, accepted or not, so this needs far fewer steps than
        the draws' own covariance would.
        """
        if not trials or len(trials) < len(trials[0][0]) ** 2 + 20:
            return None
        before, after, gains = map(np.array, zip(*trials, strict=True))
        mean, scale = before.mean(0), np.sqrt(np.mean((after - before.mean(0)) ** 2, axis=0))
        rows, columns = np.triu_indices(len(mean))

        def terms(points: Array) -> Array:
            points = (points - mean) / scale
            return np.hstack([points, points[:, rows] * points[:, columns]])

        design = (terms(after) - terms(before)) / (1 + np.abs(gains[:, None]) / 4)
        target, ridge = gains / (1 + np.abs(gains) / 4), 1e-3 * np.eye(design.shape[1])
        solution = np.linalg.solve(design.T @ design + ridge, design.T @ target)
        curvature = np.zeros((len(mean), len(mean)))
        curvature[rows, columns] = -solution[len(mean) :]
        precisions, vectors = np.linalg.eigh(curvature + curvature.T)
        # Noise can flatten an axis, but none is much longer than the points that were tried.
        root = vectors / np.sqrt(np.maximum(precisions, 0.25)) @ vectors.T
        axes = root * scale
        return cls(mean, axes, np.linalg.inv(axes))

    def propose(
        self, values: Array, chosen: Array, rng: np.random.Generator
    ) -> tuple[Array, float]:
        """Draw anew along the chosen axes. Also returns ln q(old) − ln q(new)."""
        old = (values - self.mean) @ self.whitening[:, chosen]
        new = rng.standard_t(_TAILS, len(chosen))
        ratio = (_TAILS + 1) / 2 * np.log((_TAILS + new**2) / (_TAILS + old**2)).sum()
        return values + (new - old) @ self.axes[chosen], float(ratio)


class Hierarchy(Protocol):
    """A posterior of shared values [value] and local ones [sky, value]."""

    def log_prior(self, shared: Array) -> float: ...

    def log_terms(self, shared: Array, local: Array) -> Array:
        """Each sky's."""

    def proposals(self, local: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Edited copies of the local values. Each is reversible for what `log_terms` leaves out."""


class Gibbs:
    """Metropolis within Gibbs. Skies are independent given the shared values, so move together."""

    def __init__(self, directions: Array, rng: np.random.Generator) -> None:
        """`directions` are the shared values' steps, a row each. Warm-up tunes their lengths."""
        self.directions, self.rng = directions, rng
        self.approximation: Approximation | None = None  # if set, most steps are drawn from it
        self.slowness = np.ones(len(directions))  # each value's odds of a random walk, once tuned
        self.trials: list[Trial] = []
        self.log_posterior = -math.inf  # the chains' mean, after the latest step

    def run(
        self, hierarchy: Hierarchy, shared: Array, local: Array, steps: int, tuning: bool
    ) -> Iterator[tuple[Array, Array]]:
        """Move shared [chain, value] and local [chain, sky, value]. Yields copies at each step."""
        self._tuning, self._proposed, self._accepted = tuning, 0, 0
        chains = [(*each, hierarchy.log_terms(*each)) for each in zip(shared, local, strict=True)]
        for _ in range(steps):
            self.log_posterior = float(np.mean([self._sweep(hierarchy, *each) for each in chains]))
            yield shared.copy(), local.copy()

    @property
    def acceptance(self) -> float:
        """Of the shared values' proposals, in the latest run."""
        return self._accepted / self._proposed

    def _sweep(self, hierarchy: Hierarchy, shared: Array, local: Array, terms: Array) -> float:
        rng = self.rng
        for trial in hierarchy.proposals(local, rng):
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
            self._proposed, self._accepted = self._proposed + 1, self._accepted + accepted
            if self._tuning and direction is not None:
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
        odds = np.cumsum(np.ones(len(shared)) if self._tuning else self.slowness)
        for index in np.searchsorted(odds, odds[-1] * rng.random(_WALKS)):
            yield shared + self._length() * self.directions[index], 0.0, self.directions[index]

    def _length(self) -> float:
        """Never near 0: a step that is sure to be accepted is a likelihood wasted."""
        return self.rng.uniform(0.6, 1.4) * (1 if self.rng.random() < 0.5 else -1)
