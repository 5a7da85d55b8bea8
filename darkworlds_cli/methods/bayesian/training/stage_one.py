"""The two-stage model's supervised stage, whose posterior becomes the second stage's prior.

sig2 is shared by all skies, and rmax by all halos of a role. Each halo has its own lm, x and y.
"""

import math
from collections.abc import Iterator

import numpy as np

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.distributions import LogNormal, ReciprocalNormal
from darkworlds_cli.lensing.likelihoods import NoiseValues, ShapeNoise
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.lensing.population import Family, Population, Role
from darkworlds_cli.lensing.profiles import PROFILES
from darkworlds_cli.methods.bayesian import TrainingSettings, diagnostics
from darkworlds_cli.methods.bayesian.evidence import envelope_of, log_mean_exp
from darkworlds_cli.methods.bayesian.training.gibbs import Gibbs, Hierarchy
from darkworlds_cli.methods.bayesian.training.labelled import true_slots
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.sky import Array, Labelled

# The published priors: rmax is uniform, lm normal, and sig2 inverse-gamma.
RMAX_LOW, RMAX_HIGH = 0.001, 0.1
LM_MEAN, LM_VARIANCE = 1.0, 10.0
SIG2_SHAPE = SIG2_SCALE = 0.1
_FLAT_CORE = np.array([PROFILES.index("flat-core")])


class _StageOne:
    """A `Hierarchy`. Shared: sig2, then each role's rmax. Local: each halo's dx, dy and lm."""

    def __init__(self, labelled: Labelled) -> None:
        self._counts, self.on, self.truths = true_slots(labelled)
        self.roles = np.minimum(np.arange(self.on.shape[1]), 1)
        self._packed = PackedSkies([sky for sky, _ in labelled])

    def log_prior(self, shared: Array) -> float:
        sig2, rmax = shared[0], shared[1:]
        if sig2 <= 0 or rmax.min() < RMAX_LOW or rmax.max() > RMAX_HIGH:
            return -math.inf
        gamma = (
            SIG2_SHAPE * math.log(SIG2_SCALE / sig2) - SIG2_SCALE / sig2 - math.lgamma(SIG2_SHAPE)
        )
        return gamma - math.log(sig2) - len(rmax) * math.log(RMAX_HIGH - RMAX_LOW)

    def log_terms(self, shared: Array, local: Array) -> Array:
        """dx and dy are offsets from the truth."""
        sig2, (dx, dy, lm) = shared[0], local.reshape(len(local), -1, 3).transpose(2, 0, 1)
        lenses = Lenses.zeros(*self.on.shape)
        lenses.x[:], lenses.y[:] = self.truths.real + dx, self.truths.imag + dy
        lenses.strength[:], lenses.radius[:] = np.exp(lm), 1 / shared[1 + self.roles]
        lenses.profile[:] = _FLAT_CORE
        priors = (
            _log_normal(dx, sig2) + _log_normal(dy, sig2) + _log_normal(lm - LM_MEAN, LM_VARIANCE)
        )
        noise, skies = NoiseValues.of(ShapeNoise("linear", math.sqrt(sig2))), np.arange(len(local))
        likelihoods = self._packed.log_likelihoods(noise, _FLAT_CORE, lenses, self._counts, skies)
        return (priors * self.on).sum(1) + likelihoods

    def proposals(self, local: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Random walks in each halo's position and then its lm, of a tenth to all of a scale."""
        for at in range(0, local.shape[1], 3):
            for columns, scale in (([at, at + 1], 0.8), ([at + 2], 2.5)):
                trial, sizes = local.copy(), scale * 10 ** -rng.random((len(local), 1))
                trial[:, columns] += sizes * rng.standard_normal((len(local), len(columns)))
                yield trial


def train(labelled: Labelled, settings: TrainingSettings, rng: np.random.Generator) -> Training:
    hierarchy = _StageOne(labelled)
    on, truths, roles = hierarchy.on, hierarchy.truths, hierarchy.roles
    start = np.array([0.05, 0.01, 0.01][: 2 + roles.max()])
    move = Gibbs(np.diag(start / 5), rng)
    shared = np.tile(start, (settings.chains, 1))
    local = np.tile([0.0, 0.0, 3.0], (settings.chains, *on.shape))
    # Many skies pin the shared values down, and pool their halos' draws, in far fewer steps.
    steps = max(settings.steps // math.isqrt(len(labelled)), 30)
    *_, (shared, local) = move.run(hierarchy, shared, local, max(steps // 3, 100), tuning=True)
    chain = move.run(hierarchy, shared, local, steps, tuning=False)
    shared, local = map(np.array, zip(*chain, strict=True))

    columns, priors = {}, []
    facts = {"acceptance": move.acceptance}
    if len(labelled) == 1:
        places = truths[0, 0] + local[..., 0, 0] + 1j * local[..., 0, 1]
        columns = {"x": places.real, "y": places.imag}
        facts["log_evidence"] = _log_evidence(hierarchy, shared, local, rng)
    for role, suffix in enumerate(["", "_faint"][: 1 + roles.max()]):
        rmax, lm = shared[..., 1 + role], local[..., 2::3][..., on & (roles == role)]
        columns |= {f"rmax{suffix}": rmax, f"lm{suffix}": lm.mean(2)}
        size = ReciprocalNormal(float(rmax.mean()), float(rmax.std()))
        priors.append(Role(LogNormal(float(lm.mean()), float(lm.std())), size))
    columns["sig2"] = shared[..., 0]
    shapes = ShapeNoise("linear", math.sqrt(shared[..., 0].mean()))
    faint = priors[1] if roles.max() else None
    model = Population({"flat-core": Family()}, priors[0], shapes, faint)
    summary = diagnostics.summarise(list(columns), np.stack(list(columns.values()), 2))
    return Training(model, summary, facts)


def _log_normal(deviation: Array, variance: float) -> Array:
    return -(deviation**2 / variance + math.log(math.tau * variance)) / 2


def _log_evidence(
    hierarchy: Hierarchy, shared: Array, local: Array, rng: np.random.Generator
) -> float:
    draws = np.concatenate([shared, local[:, :, 0]], axis=2)
    envelope = envelope_of(draws.reshape(-1, draws.shape[2]))
    trials, split = envelope.rvs(3000, rng), shared.shape[2]
    values = np.array([hierarchy.log_prior(trial[:split]) for trial in trials])
    for index in np.flatnonzero(np.isfinite(values)):
        values[index] += hierarchy.log_terms(trials[index, :split], trials[index, None, split:])[0]
    return log_mean_exp(values - envelope.logpdf(trials))
