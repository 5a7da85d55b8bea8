"""Our emcee move: every walker works through a schedule of proposals in compiled code."""

import math
from typing import Any

import emcee
import numpy as np

from darkworlds_cli.compiled import entry, kernel
from darkworlds_cli.lensing.prior import COUNT, slot_start
from darkworlds_cli.methods.bayesian.posterior import (
    Cache,
    Posterior,
    adopt,
    assign,
    cast_state,
    from_tuples,
    log_posterior,
)
from darkworlds_cli.methods.bayesian.sampling import proposals
from darkworlds_cli.methods.bayesian.sampling.choices import below
from darkworlds_cli.methods.bayesian.sampling.position_proposal import PositionProposal
from darkworlds_cli.methods.bayesian.sampling.student_proposal import StudentProposal
from darkworlds_cli.sky import Array

DIFFERENTIAL, RANDOM_WALK, INDEPENDENCE, RELOCATE = range(4)  # these move one halo
CHANGE_FAMILY, SWAP_LABELS, BIRTH_OR_DEATH = range(4, 7)
WHOLE_SKY = -1  # the slot of the last three

# What a sweep offers one halo: each proposal, and the probability that it is tried.
_SEARCHING = [(DIFFERENTIAL, 1), (RANDOM_WALK, 1), (RANDOM_WALK, 1), (RELOCATE, 0.3)]
_MAIN = [(INDEPENDENCE, 0.9), (DIFFERENTIAL, 0.3), (RANDOM_WALK, 0.2), (RELOCATE, 0.15)]
_FAINT = [(RELOCATE, 1), (RANDOM_WALK, 0.25), (RELOCATE, 1), (RELOCATE, 0.5)]
_ALIKE = [(INDEPENDENCE, 1), (DIFFERENTIAL, 1), (RANDOM_WALK, 1), (RELOCATE, 0.5)]


def schedule(posterior: Posterior, alike: bool, searching: bool) -> Array:
    """One sweep, as rows of (proposal, slot, probability). `alike` halos are all main ones."""
    if searching:  # faint halos wait, or they would crowd in to stand for the main one
        main, faint = _SEARCHING, _SEARCHING if alike else []
    else:
        main, faint = (_ALIKE, _ALIKE) if alike else (_MAIN, _FAINT)
    rows = [
        (proposal, slot, probability)
        for slot in range(posterior.slots)
        for proposal, probability in (faint if slot else main)
    ]
    if posterior.prior.families > 1:
        rows.append((CHANGE_FAMILY, WHOLE_SKY, 0.1))
    if posterior.slots > 1:
        rows.append((SWAP_LABELS, WHOLE_SKY, 0.3 if alike else 0.05))
    if np.isfinite(posterior.log_counts).sum() > 1:
        rows += [(BIRTH_OR_DEATH, WHOLE_SKY, 1)] * 4
    return np.array(rows, float)


class CompiledMoves(emcee.moves.Move):
    """One emcee step is `sweeps` passes over the `schedule`, each row a Metropolis-Hastings update.

    Each run of `walkers` consecutive walkers is an ensemble, and never sees another's states.
    """

    def __init__(
        self,
        posterior: Posterior,
        places: PositionProposal,
        schedule: Array,
        walkers: int,
        rng: np.random.Generator,
    ) -> None:
        self.places, self.student = places, StudentProposal.unfitted()
        self.schedule, self.walkers, self.sweeps = schedule, walkers, 1
        self.proposed = self.accepted = 0
        self._posterior, self._rng = posterior.as_tuples(), rng
        self._scratch = tuple(Cache.of(posterior)), np.empty(slot_start(posterior.slots))

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        before, fitted = state.log_prob.copy(), (tuple(self.places), tuple(self.student))
        plan = self.schedule, self.walkers, self.sweeps, int(self._rng.random() * 2**32)
        proposed, accepted = _sweep(
            self._posterior, fitted, plan, self._scratch, state.coords, state.log_prob
        )
        self.proposed += proposed
        self.accepted += accepted
        return state, state.log_prob != before


@entry
def _sweep(
    parts: Any, fitted: Any, plan: Any, scratch: Any, states: Array, values: Array
) -> tuple[int, int]:
    """Update the walkers' states and log posteriors. Returns the proposals made and accepted."""
    posterior, cache, trial = from_tuples(parts), Cache(*scratch[0]), scratch[1]
    places, student = PositionProposal(*fitted[0]), StudentProposal(*fitted[1])
    rows, walkers, sweeps, seed = plan
    np.random.seed(seed)
    proposed = accepted = 0
    for walker in range(len(states)):
        state, first = states[walker], walker - walker % walkers
        ensemble = states[first : first + walkers]
        cast_state(posterior, cache, state)
        adopt(cache)
        for turn in range(sweeps * len(rows)):
            row = rows[turn % len(rows)]
            proposal, slot, probability = int(row[0]), int(row[1]), row[2]
            if slot >= state[COUNT] or np.random.random() > probability:
                continue
            assign(trial, state)
            ratio = _propose(proposal, posterior, places, student, trial, slot, ensemble, walker)
            if ratio == -math.inf:
                continue
            value = log_posterior(posterior, cache, trial)
            proposed += 1
            if math.log(np.random.random()) < value - values[walker] + ratio:
                assign(state, trial)
                adopt(cache)
                values[walker] = value
                accepted += 1
    return proposed, accepted


@kernel
def _propose(
    proposal: int,
    posterior: Posterior,
    places: PositionProposal,
    student: StudentProposal,
    trial: Array,
    slot: int,
    ensemble: Array,
    walker: int,
) -> float:
    if proposal == INDEPENDENCE:
        return proposals.independence_proposal(posterior, student, trial, slot)
    if proposal == DIFFERENTIAL:
        one, other = _two_others(ensemble, walker)
        return proposals.differential_evolution(posterior, trial, slot, one, other)
    if proposal == RANDOM_WALK:
        return proposals.random_walk(posterior, places, trial, slot)
    if proposal == RELOCATE:
        return proposals.relocate_halo(posterior, places, trial, slot)
    if proposal == CHANGE_FAMILY:
        return proposals.change_family(posterior, trial)
    if proposal == SWAP_LABELS:
        return proposals.swap_labels(posterior, trial)
    return proposals.birth_or_death(posterior, places, trial)


@kernel
def _two_others(ensemble: Array, walker: int) -> tuple[Array, Array]:
    """The states of two different walkers, neither of them this one."""
    size = len(ensemble)
    one = below(size - 1)
    other = (one + 1 + below(size - 2)) % (size - 1)
    return ensemble[(walker + 1 + one) % size], ensemble[(walker + 1 + other) % size]
