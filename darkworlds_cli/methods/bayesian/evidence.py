"""Marginal likelihoods, by importance sampling."""

import math
from typing import Any

import numpy as np
from scipy import special, stats

from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import COUNT, FAMILY, Z_MASS, Prior
from darkworlds_cli.methods.bayesian.posterior import Posterior, log_position_prior
from darkworlds_cli.sky import Array, Sky, Truth

_DRAWS = 8192
_TAILS = 5


def log_mean_exp(values: Array) -> float:
    return float(special.logsumexp(values) - math.log(len(values)))


def envelope_of(draws: Array) -> Any:
    """A Student's t fitted to draws [draw, dimension]: like them, but with wider tails."""
    covariance = np.cov(draws.T)
    # Quantities differ in scale by many orders, which SciPy would take for a singular matrix.
    ridge = 1e-9 * covariance.diagonal().max() + 1e-12
    return stats.multivariate_t(draws.mean(0), covariance + ridge * np.eye(len(covariance)), _TAILS)


def sky_log_evidence(
    sky: Sky, posterior: Posterior, states: Array, rng: np.random.Generator
) -> float:
    """ln p(shapes | count): the mean of likelihood × prior / proposal over draws of the proposal.

    Each halo is proposed from its draws' envelope half of the time. Otherwise it is anywhere in
    the footprint's box, which keeps the weights bounded where the posterior is flat.
    """
    states = states.reshape(-1, states.shape[-1])
    count, (left, bottom, width, height) = int(states[0, COUNT]), posterior.box
    across, up = rng.random((2, _DRAWS, count))
    trials = posterior.prior.draw(left + width * across + 1j * (bottom + height * up), rng)
    log_weights = np.zeros(_DRAWS)
    for slot in range(count):
        columns = posterior.prior.free_columns(slot)
        envelope, guided = envelope_of(states[:, columns]), np.flatnonzero(rng.random(_DRAWS) < 0.5)
        trials[guided[:, None], columns] = envelope.rvs(len(guided), rng)
        x, y, *normals = trials[:, columns].T
        log_normals = -sum(z**2 + math.log(math.tau) for z in normals) / 2
        log_prior = log_normals + log_position_prior(posterior, slot, x, y)
        log_prior[~sky.footprint.contains(x, y)] = -np.inf
        log_anywhere = log_normals - math.log(width * height)
        log_guided = envelope.logpdf(trials[:, columns])
        log_weights += log_prior - (np.logaddexp(log_guided, log_anywhere) - math.log(2))
    log_likelihoods = _log_likelihoods(sky, posterior.noise, posterior.prior, trials)
    return log_mean_exp(log_weights + log_likelihoods)


def labelled_log_likelihood(
    sky: Sky, truth: Truth, model: Population, rng: np.random.Generator
) -> float:
    """ln p(galaxies | true positions), with all else about a usual sky's halos integrated out.

    Sobol's points cover the prior so evenly that a quarter as many do as well as random ones.
    """
    prior = Prior.of(model.usual)
    trials = prior.draw(np.tile(truth.positions, (_DRAWS // 4, 1)), rng)
    slots = range(len(truth.positions))
    columns = [column for slot in slots for column in prior.free_columns(slot)[Z_MASS:]]
    points = stats.qmc.Sobol(1 + len(columns), seed=rng).random(len(trials))
    trials[:, FAMILY], trials[:, columns] = (
        prior.family_at(points[:, 0]),
        special.ndtri(points[:, 1:]),
    )
    return log_mean_exp(_log_likelihoods(sky, NoiseValues.of(model.shapes), prior, trials))


def _log_likelihoods(sky: Sky, noise: NoiseValues, prior: Prior, states: Array) -> Array:
    counts = states[:, COUNT].astype(int)
    return PackedSkies([sky]).log_likelihoods(
        noise, prior.profiles, prior.lenses(states), counts, np.zeros_like(counts)
    )
