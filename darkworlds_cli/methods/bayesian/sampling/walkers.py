"""emcee's walkers, under our compiled moves or under its own."""

from typing import Any

import emcee
import numpy as np
from msgspec.structs import replace

from darkworlds_cli.lensing.prior import (
    COUNT,
    FAMILY,
    Z_MASS,
    slots_of,
)
from darkworlds_cli.methods.bayesian import SamplerSettings
from darkworlds_cli.methods.bayesian.posterior import ContinuousPosterior, Posterior
from darkworlds_cli.methods.bayesian.sampling.guides import (
    Guides,
    PositionProposal,
    StudentProposal,
)
from darkworlds_cli.methods.bayesian.sampling.moves import CompiledMoves
from darkworlds_cli.sky import Array

_LOST = 10.0  # a walker this far below the best log posterior is lost, not exploring

_MOVES = {"stretch": emcee.moves.StretchMove, "de": emcee.moves.DEMove}
_UPDATES_PER_SWEEP = 4  # about as many as a sweep of our moves gives a halo
_WALKERS_PER_DIMENSION = 3


class CompiledWalkers:
    def __init__(
        self, posterior: Posterior, places: PositionProposal, start: Array, rng: np.random.Generator
    ) -> None:
        guides = Guides(places, places, StudentProposal.unfitted(), start)
        self.move = CompiledMoves(posterior, guides, rng)
        self._sampler = emcee.EnsembleSampler(
            *start.shape, self.move.log_prob, moves=self.move, vectorize=True
        )
        self._kept = np.empty((0, len(start), start.shape[1] + 1))  # as `_run` gives them
        self._fitted_to = 0
        self.is_crowded = False  # whether more halos than the first have sharp modes
        self.restart(posterior, start)

    def restart(self, posterior: Posterior, states: Array) -> None:
        self.move.posterior = posterior
        self._state = emcee.State(states, self.move.log_prob(states))
        self.guide(archive=states.copy())

    def guide(self, **changes: Any) -> None:
        self.move.guides = self.move.guides._replace(**changes)

    @property
    def posterior(self) -> Posterior:
        return self.move.posterior

    @property
    def states(self) -> Array:
        """[walker, number]"""
        return self._state.coords

    @property
    def best(self) -> Array:
        """The best walker's state, as [1, number]."""
        return self.states[[self._merits().argmax()]]

    @property
    def acceptance(self) -> float:
        return self.move.accepted / max(self.move.proposed, 1)

    def advance(self, draws: int) -> Array:
        """Make this many draws for each walker, to warm up. Returns them [draw, walker, number]."""
        return self._run(draws)[..., :-1]

    def extend(self, steps: int, discard: int) -> tuple[Array, Array]:
        """Make this many more draws to keep. Returns the states [draw, walker, number]
        and their log posteriors, for all the kept draws but the first `discard`.
        """
        if not len(self._kept):
            self.move.proposed = self.move.accepted = 0
        elif len(self._kept) >= 2 * self._fitted_to:  # a few more draws would teach them little
            self.fit_proposals(self._kept[discard:, :, :-1])
            self._fitted_to = len(self._kept)
        self._kept = np.concatenate([self._kept, self._run(steps)])
        return self._kept[discard:, :, :-1], self._kept[discard:, :, -1]

    def _run(self, draws: int) -> Array:
        """One of emcee's steps. Returns [draw, walker, number], with the log posterior last."""
        start, self.move.draws = emcee.State(self.states, self._state.log_prob), draws
        # The check is for emcee's own moves: it rejects a column that all walkers share.
        self._state = self._sampler.run_mcmc(start, 1, store=False, skip_initial_state_check=True)
        return self._state.blobs.swapaxes(0, 1)

    def fit_proposals(self, draws: Array) -> None:
        """To earlier draws [..., number]. They then stay fixed for a run of steps."""
        states, prior = draws[draws[..., COUNT] > 0], self.posterior.prior
        if len(states) < 4:
            return
        strongest = np.zeros(len(states), int)
        if self.is_crowded and not len(self.posterior.centres):  # a target keeps its slot
            strongest = np.nanargmax(prior.lenses(states).strength, axis=1)
        halos, (main, faint, *_) = slots_of(states), self.move.guides
        leading, slots = halos[np.arange(len(states)), strongest], np.arange(halos.shape[1])
        others = halos[(slots < states[:, COUNT, None]) & (slots != strongest[:, None])]
        self.move.guides = Guides(
            main.with_visits(leading[:, :Z_MASS]),
            faint.with_visits(others[:, :Z_MASS]),
            StudentProposal.of(prior, states[:, FAMILY], leading),
            states,
        )

    def rescue_lost(self, groups: Array | None = None) -> Array:
        """Move each lost walker to the best one of its group, or of all. Returns who was lost."""
        merits = self._merits()
        rivals = merits if groups is None else np.where(groups == groups[:, None], merits, -np.inf)
        best = np.broadcast_to(rivals.argmax(-1), merits.shape)
        lost = merits < merits[best] - _LOST
        self._state.coords[lost] = self._state.coords[best[lost]]
        self._state.log_prob[lost] = self._state.log_prob[best[lost]]
        return lost

    def _merits(self) -> Array:
        """Log posteriors without each halo's 1 / area, so that different counts can be compared."""
        return self._state.log_prob + self.states[:, COUNT] * self.posterior.log_area


def stock_settings(settings: SamplerSettings, posterior: Posterior) -> SamplerSettings:
    """emcee's moves stay in the space that the walkers span, so they need many. With ten times the
    walkers, a tenth of the steps is as long a run.
    """
    dimensions = sum(len(posterior.prior.free_columns(slot)) for slot in range(posterior.slots))
    return replace(
        settings,
        walkers=max(settings.walkers, _WALKERS_PER_DIMENSION * dimensions),
        max_steps=max(settings.steps, settings.max_steps // 10),
    )


class StockWalkers:
    """Under emcee's own stretch or differential-evolution move, at a given count.

    Each ensemble has a sampler, since these moves pair a walker with any other of its own.
    """

    def __init__(
        self,
        posterior: Posterior,
        start: Array,
        settings: SamplerSettings,
        rng: np.random.Generator,
    ) -> None:
        """`start` holds whole states [walker, number], ensemble after ensemble."""
        self._log_prob = ContinuousPosterior(posterior, int(start[0, COUNT]))
        self._thinning, self._rng = _UPDATES_PER_SWEEP * settings.sweeps, rng
        self._samplers = []
        for points in np.split(start[:, self._log_prob.columns], settings.ensembles):
            move = _MOVES[settings.moves]()
            sampler = emcee.EnsembleSampler(
                *points.shape, self._log_prob, moves=move, vectorize=True
            )
            random = np.random.RandomState(rng.integers(2**32)).get_state()
            sampler.run_mcmc(
                emcee.State(points, random_state=random),
                settings.warmup_stages * settings.warmup_steps * self._thinning,
                store=False,
                skip_initial_state_check=True,
            )
            self._samplers.append(sampler)

    @property
    def acceptance(self) -> float:
        return float(np.mean([sampler.acceptance_fraction for sampler in self._samplers]))

    def extend(self, steps: int, discard: int) -> tuple[Array, Array]:
        """As `CompiledWalkers.extend`."""
        for sampler in self._samplers:
            sampler.run_mcmc(None, steps, thin_by=self._thinning, skip_initial_state_check=True)
        points = np.hstack([sampler.get_chain(discard=discard) for sampler in self._samplers])
        states, values = self._log_prob.states(points.reshape(-1, points.shape[2]), self._rng)
        return states.reshape(*points.shape[:2], -1), values.reshape(points.shape[:2])
