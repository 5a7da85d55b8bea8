"""The hierarchical fit: ln M200 is Gaussian about a line in x, and some centres are wrong.

A target's evidence is ∫ [(1 − f) L_right(M) + f L_wrong(M)] N(ln M; line(x), σ) d ln M, summed on
a grid. Their product is sampled with emcee. A *state* holds the mean mass at x = 0 raised to POWER,
in which the prior is flat, then the scatter σ, the share f and the slope.
"""

from collections.abc import Sequence
from typing import NamedTuple

import emcee
import numpy as np

from darkworlds_cli.catalogues.samples.likelihood import POWER, Curve
from darkworlds_cli.sky import Array

USUAL_SHARE = 1.0, 3.0  # the prior of f, as a beta distribution's parameters
_SCATTER_PRIOR = 0.6  # the scale of a half-normal distribution
_UNIT, _GRID = 1e14, np.arange(np.log(1e11), np.log(1e16), 0.08)
MASSES = np.exp(_GRID)
_LOWEST, _HIGHEST = np.array([0.005, 0.05, 0, -6]), np.array([30, 2, 1, 6])
_GROUPS = 32  # targets whose x are this close, as a share of its range, share a mass distribution
_LARGEST = 500  # targets in a group, which bounds the memory
_WALKERS, _WARMUP_STAGES, _STEPS, _MOST_STEPS, _KEPT = 32, 3, 160, 1600, 640
_LEAST_TIMES = 14  # autocorrelation times in a chain
_LOST = 12.0  # a walker whose log posterior is this far below the best one's


class Fit(NamedTuple):
    draws: dict[str, Array]  # of amplitude, slope, scatter, wrong_share, and the targets' mean m200
    posteriors: Array  # [target, mass]: the probability of each of MASSES, given the fit
    converged: bool


def likelihoods(curves: Sequence[Sequence[Curve]]) -> Array:
    """[target, centre, mass], on MASSES, and each target's scaled to peak at 1."""
    found = np.empty((len(curves), 2, len(MASSES)), np.float32)
    for target, pair in zip(found, curves, strict=True):
        logs = np.array([curve(MASSES) for curve in pair])
        target[:] = np.exp((logs - logs.max()).clip(-80))
    return found


def fit_population(
    likelihood: Array,
    x: Array | None,
    rng: np.random.Generator,
    share_prior: tuple[float, float] = USUAL_SHARE,
) -> Fit:
    """Without `x`, all the targets' masses have one distribution."""
    model = _Model(likelihood, np.zeros(len(likelihood)) if x is None else x, share_prior)
    chain, converged = _sample(model, 3 if x is None else 4, rng)
    states = chain.reshape(-1, chain.shape[2])
    states = states[rng.choice(len(states), _KEPT, replace=False)]
    mean, scatter, share, slope = _parameters(states)
    posteriors, sample_means = model.masses(states, rng)
    draws = {"amplitude": mean * np.exp(-(scatter**2) / 2), "slope": slope, "scatter": scatter}
    draws |= {"wrong_share": share, "m200": sample_means}
    return Fit(draws, posteriors, converged)


def _parameters(states: Array) -> tuple[Array, Array, Array, Array]:
    """The mean mass at x = 0, the scatter, the share of wrong centres and the slope."""
    slope = states[:, 3] if states.shape[1] > 3 else np.zeros(len(states))
    return _UNIT * states[:, 0] ** (1 / POWER), states[:, 1], states[:, 2], slope


class _Model:
    def __init__(self, likelihood: Array, x: Array, share_prior: tuple[float, float]) -> None:
        labels = np.round(_GROUPS * x / (np.ptp(x) or 1))
        alike = (np.flatnonzero(labels == label) for label in np.unique(labels))
        self._groups = [
            part for group in alike for part in np.array_split(group, len(group) // _LARGEST + 1)
        ]
        self._x = np.array([x[group].mean() for group in self._groups])
        self._likelihoods = [likelihood[group].reshape(-1, len(_GRID)) for group in self._groups]
        self._share_prior = share_prior

    def _distributions(self, states: Array) -> Array:
        """[group, mass, state]"""
        mean, scatter, _, slope = _parameters(states)
        line = np.log(mean) - scatter**2 / 2 + slope * self._x[:, None, None]
        deviations = (_GRID[:, None] - line.clip(_GRID[0], _GRID[-1])) / scatter
        density = np.exp(-np.minimum(deviations**2, 400) / 2)
        return density / density.sum(1, keepdims=True)

    def _log_likelihood(self, states: Array) -> Array:
        pairs = zip(self._likelihoods, self._distributions(states), strict=True)
        parts = np.concatenate([likelihood @ masses for likelihood, masses in pairs])
        return np.log(_mixed(parts, states[:, 2])).sum(0)

    def log_posterior(self, states: Array) -> Array:
        columns, (a, b) = slice(states.shape[1]), self._share_prior
        allowed = ((states > _LOWEST[columns]) & (states < _HIGHEST[columns])).all(1)
        found, (_, scatter, share, _) = np.full(len(states), -np.inf), _parameters(states[allowed])
        log_prior = (a - 1) * np.log(share) + (b - 1) * np.log1p(-share)
        log_prior -= (scatter / _SCATTER_PRIOR) ** 2 / 2
        found[allowed] = log_prior + self._log_likelihood(states[allowed])
        return found

    def masses(self, states: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each target's posterior, and for each state a draw of these very targets' mean mass.

        Given a state the targets are independent, so their masses' means and variances add.
        """
        targets, share = sum(map(len, self._groups)), states[:, 2]
        posteriors, total, variance = np.zeros((targets, len(_GRID))), *np.zeros((2, len(states)))
        parts = zip(self._groups, self._likelihoods, self._distributions(states), strict=True)
        for group, likelihood, masses in parts:
            evidence, first, second = (
                _mixed(likelihood * MASSES**power @ masses, share) for power in range(3)
            )
            total += (first / evidence).sum(0)
            variance += (second / evidence - (first / evidence) ** 2).sum(0)
            for centre, prior in enumerate((1 - share, share)):
                posteriors[group] += likelihood[centre::2] * (prior / evidence @ masses.T)
        spread = np.log1p(variance.clip(0) / total**2)  # of a log-normal with those two moments
        means = total / targets * rng.lognormal(-spread / 2, np.sqrt(spread))
        return posteriors / len(states), means


def _mixed(parts: Array, wrong_share: Array) -> Array:
    """From rows that are for a right and a wrong centre in turn."""
    return (1 - wrong_share) * parts[::2] + wrong_share * parts[1::2]


def _sample(model: _Model, size: int, rng: np.random.Generator) -> tuple[Array, bool]:
    """The chain, [step, walker, number], and whether it has converged."""
    sampler = emcee.EnsembleSampler(
        _WALKERS, size, model.log_posterior, moves=emcee.moves.DEMove(), vectorize=True
    )
    sampler.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    tried = rng.uniform([-4, 0.1, 0.02, -1], [3, 1.2, 0.6, 3], (16 * _WALKERS, 4))[:, :size]
    tried[:, 0] = np.exp(tried[:, 0])
    heights = np.concatenate([model.log_posterior(part) for part in np.split(tried, 16)])
    states = tried[np.argsort(-heights)[:_WALKERS]]
    for _ in range(_WARMUP_STAGES):
        last = sampler.run_mcmc(states, _STEPS // 5, store=False, skip_initial_state_check=True)
        states, is_lost = last.coords, last.log_prob < last.log_prob.max() - _LOST
        states[is_lost] = rng.choice(states[~is_lost], is_lost.sum())
    while True:
        states = sampler.run_mcmc(states, _STEPS, skip_initial_state_check=True)
        converged = sampler.iteration > _LEAST_TIMES * sampler.get_autocorr_time(tol=0).max()
        if converged or sampler.iteration >= _MOST_STEPS:
            return sampler.get_chain(), bool(converged)
