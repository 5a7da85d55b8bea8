"""One chain of a population's training. Its state is plain data, to move between processes."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np

from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.prior import (
    FAMILY,
    HALO_WIDTH,
    Z_MASS,
    Prior,
    other_family,
    role_of,
    slots_of,
)
from darkworlds_cli.methods.bayesian.training.approximation import Approximation, Trial
from darkworlds_cli.methods.bayesian.training.labelled import LabelledSkies
from darkworlds_cli.methods.bayesian.training.parameters import FreeParameters
from darkworlds_cli.sky import Array

_ROUND, _MOST_ROUNDS = 8, 40  # of sweeps, while the chain climbs
_SETTLED = 15.0  # a round's gain in log posterior that is no more than noise


@dataclass
class ChainState:
    rng: np.random.Generator
    shared: Array  # [1, value]
    local: Array  # [1, sky, number]
    fits: Array
    directions: Array
    approximation: Approximation | None = None
    slowness: Array | None = None  # of each value, as far as the draws so far show it
    needs_warm_up: bool = False


@dataclass(frozen=True)
class Segment:
    """Some more steps of a chain."""

    state: ChainState  # at the end
    draws: Array  # [step, value]
    acceptance: float
    trials: list[Trial]


def run_chain(
    job: tuple[LabelledSkies, FreeParameters, ChainState | np.random.Generator, int],
) -> Segment:
    """From a generator, start a chain and warm it up first."""
    skies, parameters, start, steps = job
    chain = _Chain(copy.deepcopy(skies), parameters, start)  # each chain writes to its own
    if isinstance(start, np.random.Generator) or start.needs_warm_up:
        chain.warm_up(steps)
    segment = chain.sample(steps)
    vars(chain).clear()  # its parts refer to each other, so its skies would be slow to be freed
    return segment


class _Chain:
    def __init__(
        self,
        skies: LabelledSkies,
        parameters: FreeParameters,
        start: ChainState | np.random.Generator,
    ) -> None:
        # Imported here, so that only the processes that run chains load emcee.
        from darkworlds_cli.methods.bayesian.training.gibbs import Gibbs, Hierarchy

        self._skies, self._parameters = skies, parameters
        self._model = functools.lru_cache(maxsize=8)(self._build_model)
        self._prior = prior = Prior.of(parameters.model({}).usual)
        if isinstance(start, np.random.Generator):
            local = skies.start(prior, start)[None]
            directions = 0.1 * parameters.directions()
            start = ChainState(start, parameters.start[None], local, skies.fits, directions)
        self._state, skies.fits = start, start.fits
        proposals = [self._redraw(1.0), self._redraw(0.7)]
        hierarchy = Hierarchy(self._log_prior, self._log_terms, proposals)
        self._move = Gibbs(hierarchy, start.directions, start.rng)
        self._move.approximation, self._may_switch = start.approximation, prior.families > 1

    def _build_model(self, shared: bytes) -> tuple[Prior, NoiseValues] | None:
        try:
            model = self._parameters.model(self._parameters.named(np.frombuffer(shared)))
        except msgspec.ValidationError:
            return None
        return Prior.of(model.usual), NoiseValues.of(model.shapes)

    def _log_prior(self, shared: Array) -> float:
        return self._parameters.log_prior(shared) if self._model(shared.tobytes()) else -np.inf

    def _log_terms(self, shared: Array, local: Array) -> Array:
        model = self._model(shared.tobytes())
        assert model is not None
        return self._skies.log_terms(*model, local)

    def _redraw(self, share: float) -> Callable[[Array], None]:
        """ξ → √(1 − share²)·ξ + share·noise, which keeps ξ standard normal, for one halo a sky."""
        rng, prior = self._state.rng, self._prior
        slots = self._skies.is_on.shape[1]
        is_random = self._skies.is_on[..., None] & prior.varies[[role_of(n) for n in range(slots)]]
        is_random[..., :Z_MASS] = False
        is_random[..., Z_MASS] &= self._skies.is_free
        odds = is_random.any(2) * np.where(np.arange(slots), 1, 2)  # the main halo matters most

        def propose(states: Array) -> None:
            halos, skies = slots_of(states), np.arange(len(states))
            chosen = skies, np.argmax(odds * rng.random(odds.shape), axis=1)
            noise = rng.standard_normal((len(states), HALO_WIDTH))
            halos[chosen] = np.where(
                is_random[chosen],
                (1 - share**2) ** 0.5 * halos[chosen] + share * noise,
                halos[chosen],
            )
            if self._may_switch:
                switched = np.flatnonzero(rng.random(len(states)) < 0.35)
                choices = rng.integers(prior.families - 1, size=len(switched))
                states[switched, FAMILY] = other_family(
                    states[switched, FAMILY], prior.families, choices
                )

        return propose

    def _run(self, steps: int, tuning: bool) -> Array:
        state, draws = self._state, []
        for shared, local in self._move.run(state.shared, state.local, steps, tuning):
            state.shared, state.local = shared, local
            draws.append(shared[0])
        return np.array(draws)

    def _fit_skies(self) -> None:
        model = self._model(self._state.shared[0].tobytes())
        assert model is not None
        for _ in range(2):
            self._skies.fit(*model, self._state.local[0])

    def warm_up(self, steps: int) -> None:
        """Climb one value at a time, then fit the approximation twice."""
        move, may_switch, before = self._move, self._may_switch, -np.inf
        move.approximation = None
        # Settle with random families first, or from a bad start one family takes every sky.
        self._may_switch = False
        for index in range(_MOST_ROUNDS):
            self._fit_skies()
            move.trials.clear()
            self._run(_ROUND, tuning=True)
            if index and move.log_posterior < before + _SETTLED:
                break
            self._may_switch, before = may_switch, move.log_posterior
        for sweeps in (steps // 6, steps // 3):
            self._run(sweeps, tuning=True)
            move.approximation = Approximation.of(move.trials)

    def sample(self, steps: int) -> Segment:
        move, state = self._move, self._state
        if state.slowness is not None:
            move.slowness = state.slowness
        draws = self._run(steps, tuning=False)
        state.fits, state.directions = self._skies.fits, move.directions
        state.approximation = move.approximation
        return Segment(state, draws, move.accepted / max(move.proposed, 1), move.trials)
