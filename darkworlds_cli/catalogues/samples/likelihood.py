"""A target's likelihood of M200 as a few numbers, with the prior divided out of its draws.

Reweighting the draws themselves is noisy where few lie under a sample's masses, and that noise
biases a fit to thousands. But the likelihood is nearly Gaussian in u = M^0.8, so ln L is taken as
a cubic in u. There is one for a right centre and one for a wrong one, so that a sample can learn
the share of each.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy import special

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.clusters.measurements import chance_wrong
from darkworlds_cli.lensing.distributions import Fixed, Z
from darkworlds_cli.lensing.population import Physical
from darkworlds_cli.sky import Array, Sky

POWER = 0.8
_CELLS, _NEWTON_STEPS = 64, 40
_BORROWED_DRAWS = 5  # a centre that few draws support takes its shape from the others


class Curve(NamedTuple):
    """ln L as a cubic in t = (u − `mean`) / `deviation`, with Gaussian tails beyond the draws."""

    mean: float
    deviation: float
    least: float  # of t
    most: float
    coefficients: tuple[float, ...]  # the highest power's first

    def __call__(self, m200: Array) -> Array:
        t = (m200**POWER - self.mean) / self.deviation
        within = t.clip(self.least, self.most)
        return np.polyval(self.coefficients, within) - (t**2 - within**2) / 2


def with_likelihood(sky: Sky, answer: Answer, prior: Physical | None) -> Answer:
    """A target's. It has none unless its mass was free under that prior."""
    masses, plane, centre = answer.matched_masses(), sky.depth.plane, sky.centres[0]
    if not (masses and plane and prior) or isinstance(prior.mass, Fixed):
        return answer
    p_wrong = chance_wrong(centre, answer.matched_lenses().positions[:, 0])
    table = 1e14 / plane.h70 * prior.mass.table()
    found = curves(masses["m200"][:, 0], p_wrong, centre.wrong_share, table)
    return dataclasses.replace(answer, likelihoods=(found,))


def curves(m200: Array, p_wrong: Array, wrong_share: float, prior: Array) -> tuple[Curve, Curve]:
    """If the centre is right, and if it is wrong.

    `p_wrong` is each draw's, under a prior of `wrong_share`. `prior` is the mass's table.
    """
    right = _curve(m200, (1 - p_wrong) / (1 - wrong_share), prior)
    return right, _curve(m200, p_wrong / wrong_share, prior) if wrong_share else right


def _curve(m200: Array, weights: Array, prior: Array) -> Curve:
    """The cubic for which prior × L has the weighted draws' total, mean, variance and skewness.

    That is its maximum likelihood, which Newton's method finds.
    """
    weights = weights + 1e-30
    shares = weights * weights.sum() / (weights @ weights) + _BORROWED_DRAWS / len(weights)
    u, shares = m200.astype(float) ** POWER, shares / shares.sum()
    mean = shares @ u
    deviation = np.sqrt(shares @ (u - mean) ** 2)
    ends = np.clip([u.min() - deviation, u.max() + deviation], *prior[[0, -1]] ** POWER)
    edges = np.linspace(ends[0], ends[1], _CELLS + 1)
    log_prior = np.log(np.diff(special.ndtr(np.interp(edges, prior**POWER, Z))) + 1e-300)
    t = ((edges[1:] + edges[:-1]) / 2 - mean) / deviation
    terms = np.vander(t, 4)[:, :3]
    wanted = shares @ np.vander((u - mean) / deviation, 4)[:, :3]
    cubic = np.polyfit(t, -(t**2) / 2 - log_prior, 3, w=np.exp(-(t**2) / 4))[:3]

    def log_total(cubic: Array) -> float:
        return float(np.logaddexp.reduce(log_prior + terms @ cubic))

    for _ in range(_NEWTON_STEPS):
        posterior = np.exp(log_prior + terms @ cubic - (before := log_total(cubic)))
        gradient, offsets = wanted - posterior @ terms, terms - posterior @ terms
        step = np.linalg.solve(posterior * offsets.T @ offsets + 1e-6 * np.eye(3), gradient)
        if step @ gradient < 1e-7:
            break
        while log_total(cubic + step) - before > wanted @ step + 1e-12:  # it overshoots
            step /= 2
        cubic += step
    constant = np.log(weights.mean()) - log_total(cubic)
    least, most = ((ends - mean) / deviation).tolist()
    return Curve(float(mean), float(deviation), least, most, (*cubic.tolist(), float(constant)))
