"""A Gaussian close to the posterior of the shared values, to draw proposals from."""

from dataclasses import dataclass

import numpy as np

from darkworlds_cli.sky import Array

Trial = tuple[Array, Array, float]  # a proposal's start and end, and its gain in log posterior

_TAILS = 5  # of the Student's t that proposals follow along each of its axes


@dataclass(frozen=True)
class Approximation:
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
