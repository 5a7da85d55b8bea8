"""Learn a population's values from labelled skies, with each sky's unknowns sampled alongside."""

import copy
import functools
from collections.abc import Iterator

import msgspec
import numpy as np

from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import (
    FAMILY,
    HALO_WIDTH,
    Z_MASS,
    Prior,
    other_family,
    role_of,
    slots_of,
)
from darkworlds_cli.methods.bayesian import TrainingSettings, diagnostics
from darkworlds_cli.methods.bayesian.training.gibbs import Approximation, Gibbs, Trial
from darkworlds_cli.methods.bayesian.training.labelled import LabelledSkies
from darkworlds_cli.methods.bayesian.training.parameters import FreeParameters
from darkworlds_cli.methods.interface import Each, Training
from darkworlds_cli.sky import Array, Labelled

_ANCHOR = "main.mass.high"  # mass ratios leave the unit of mass arbitrary, so this one fixes it
_MOST_TRIALS = 10_000  # to fit the approximation to: more would only take memory
_PATIENCE, _MOST_STEPS = 6, 20  # times the settings'

_ROUND, _MOST_ROUNDS = 8, 40  # of sweeps, while the chain climbs
_SETTLED = 15.0  # a round's gain in log posterior that is no more than noise


def train(
    labelled: Labelled,
    start: Population,
    settings: TrainingSettings,
    rng: np.random.Generator,
    each: Each,
) -> Training:
    fit = tuple(name for name in settings.fit if name != _ANCHOR or not settings.mass_ratios)
    parameters = FreeParameters(start, fit or settings.fit)
    skies = LabelledSkies(labelled, settings.mass_ratios)
    chains = [TrainingChain(skies, parameters, own) for own in rng.spawn(settings.chains)]
    kept, steps = np.empty((0, settings.chains, len(parameters.names))), settings.steps
    trials: list[Trial] = []
    taken = 0
    while True:
        chains, latest = map(list, zip(*each(run_chain, [(c, steps) for c in chains]), strict=True))
        kept = np.concatenate([kept, np.stack(latest, 1)])
        named = parameters.with_unit_shares(parameters.named(kept))
        draws = np.stack([named[name] for name in parameters.names], 2)
        found = diagnostics.convergence(draws, settings.chains)
        rhat = float(found.rhat.max())
        taken += steps
        if rhat <= diagnostics.MAX_RHAT or taken >= _MOST_STEPS * settings.steps:
            break
        # Go on, with proposals that use all that every chain has learnt.
        trials += [trial for chain in chains for trial in chain.move.trials]
        steps, approximation = settings.steps // 2, Approximation.of(trials[-_MOST_TRIALS:])
        # Chains this slow were still climbing when their warm-up ended, so it is done once more.
        restarts = len(kept) == taken >= _PATIENCE * settings.steps
        for chain in chains:
            chain.move.approximation, chain.move.slowness = approximation, found.bulk_ess**-2
            chain.move.trials, chain.needs_warm_up = [], restarts
        if restarts:
            kept, trials, steps = kept[:0], [], settings.steps

    model = parameters.model({name: float(f"{np.median(v):.6g}") for name, v in named.items()})
    facts = {"acceptance": float(np.mean([c.move.acceptance for c in chains])), "rhat": rhat}
    warning = ""
    if rhat > diagnostics.MAX_RHAT:
        warning = f"Training did not converge (R-hat {rhat:.2f}); raise bayesian.training.steps"
    return Training(model, diagnostics.summarise(list(parameters.names), draws), facts, warning)


def run_chain(job: tuple["TrainingChain", int]) -> tuple["TrainingChain", Array]:
    """Take that many more steps. Returns the chain at the end, and the draws [step, value]."""
    chain, steps = job
    if chain.needs_warm_up:
        chain.warm_up(steps)
    return chain, chain.run(steps, tuning=False)


class TrainingChain:
    """A `Hierarchy`, and one chain's place in it. It is plain data, to move between processes."""

    def __init__(
        self, skies: LabelledSkies, parameters: FreeParameters, rng: np.random.Generator
    ) -> None:
        self._skies, self._parameters = copy.deepcopy(skies), parameters  # it writes to its skies
        prior = Prior.of(parameters.model({}).usual)
        self._shared = np.array([parameters.start])  # [1, value]
        self._local = self._skies.start(prior, rng)[None]  # [1, sky, number]
        self.move, self.needs_warm_up = Gibbs(0.1 * parameters.directions(), rng), True
        self._families, self._may_switch = prior.families, False
        roles = [role_of(slot) for slot in range(skies.is_on.shape[1])]
        self._is_random = skies.is_on[..., None] & prior.varies[roles]  # [sky, slot, HALO_WIDTH]
        self._is_random[..., :Z_MASS] = False
        self._is_random[..., Z_MASS] &= skies.is_free
        self._odds = self._is_random.any(2) * np.where(roles, 1, 2)  # the main halo matters most

    def log_prior(self, shared: Array) -> float:
        try:
            _model_at(self._parameters, shared.tobytes())
        except msgspec.ValidationError:
            return -np.inf
        return self._parameters.log_prior(shared)

    def log_terms(self, shared: Array, local: Array) -> Array:
        return self._skies.log_terms(*_model_at(self._parameters, shared.tobytes()), local)

    def proposals(self, local: Array, rng: np.random.Generator) -> Iterator[Array]:
        """ξ → √(1 − share²)·ξ + share·noise, which keeps ξ standard normal, for one halo a sky."""
        for share in (1.0, 0.7):
            states = local.copy()
            halos, skies = slots_of(states), np.arange(len(states))
            chosen = skies, np.argmax(self._odds * rng.random(self._odds.shape), axis=1)
            noise = rng.standard_normal((len(states), HALO_WIDTH))
            redrawn = (1 - share**2) ** 0.5 * halos[chosen] + share * noise
            halos[chosen] = np.where(self._is_random[chosen], redrawn, halos[chosen])
            if self._may_switch:
                switched = np.flatnonzero(rng.random(len(states)) < 0.35), FAMILY
                choices = rng.integers(self._families - 1, size=len(switched[0]))
                states[switched] = other_family(states[switched], self._families, choices)
            yield states

    def run(self, steps: int, tuning: bool) -> Array:
        draws = self.move.run(self, self._shared, self._local, steps, tuning)
        return np.array([shared[0] for shared, _ in draws])

    def warm_up(self, steps: int) -> None:
        """Climb one value at a time, then fit the approximation twice."""
        move, before = self.move, -np.inf
        move.approximation = None
        # Settle with random families first, or from a bad start one family takes every sky.
        self._may_switch = False
        for index in range(_MOST_ROUNDS):
            for _ in range(2):
                self._skies.fit(
                    *_model_at(self._parameters, self._shared.tobytes()), self._local[0]
                )
            move.trials.clear()
            self.run(_ROUND, tuning=True)
            if index and move.log_posterior < before + _SETTLED:
                break
            self._may_switch, before = self._families > 1, move.log_posterior
        for sweeps in (steps // 6, steps // 3):
            self.run(sweeps, tuning=True)
            move.approximation = Approximation.of(move.trials)


@functools.lru_cache(maxsize=8)
def _model_at(parameters: FreeParameters, shared: bytes) -> tuple[Prior, NoiseValues]:
    model = parameters.model(parameters.named(np.frombuffer(shared)))
    return Prior.of(model.usual), NoiseValues.of(model.shapes)
