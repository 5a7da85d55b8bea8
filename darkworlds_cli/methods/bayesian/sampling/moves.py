"""Our emcee move: every walker works through a schedule of proposals in compiled code."""

import math
from typing import Any

import emcee
import numpy as np

from darkworlds_cli.compiled.fastmath import below
from darkworlds_cli.compiled.threads import in_threads, threads
from darkworlds_cli.compiled.wrappers import entry, kernel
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
from darkworlds_cli.methods.bayesian.sampling.guides import PositionProposal, StudentProposal
from darkworlds_cli.sky import Array

DIFFERENTIAL, RANDOM_WALK, INDEPENDENCE, RELOCATE, RECENTRE = range(5)  # these move one halo
CHANGE_FAMILY, CHANGE_MAKE_UP, SWAP_LABELS, BIRTH_OR_DEATH, SPLIT_OR_MERGE = range(5, 10)
WHOLE_SKY = -1  # the slot of the last five

# What a sweep offers one halo: each proposal, and the probability that it is tried.
_SEARCHED = [(DIFFERENTIAL, 1), (RANDOM_WALK, 1), (RANDOM_WALK, 1), (RELOCATE, 0.3)]
_MAIN = [
    (INDEPENDENCE, 1),
    (DIFFERENTIAL, 0.3),
    (INDEPENDENCE, 0.3),
    (RANDOM_WALK, 0.1),
    (RELOCATE, 0.15),
]
_FAINT = [(RELOCATE, 1), (RANDOM_WALK, 0.4), (RELOCATE, 1), (DIFFERENTIAL, 0.2)]
_WARMING_MAIN = [(INDEPENDENCE, 1), (DIFFERENTIAL, 0.5), (RANDOM_WALK, 0.5), (RELOCATE, 0.1)]
_WARMING_FAINT = [(RELOCATE, 0.7), (RANDOM_WALK, 0.1)]
_CROWDED_MAIN = [(INDEPENDENCE, 1), (DIFFERENTIAL, 1), (RANDOM_WALK, 0.5), (RELOCATE, 0.3)]
_CROWDED_FAINT = [
    (INDEPENDENCE, 0.7),
    (RELOCATE, 1),
    (DIFFERENTIAL, 1),
    (RELOCATE, 0.7),
    (RANDOM_WALK, 0.7),
]
_ALIKE: list[tuple[int, float]] = [
    (INDEPENDENCE, 1),
    (DIFFERENTIAL, 1),
    (DIFFERENTIAL, 1),
    (RANDOM_WALK, 1),
    (RELOCATE, 1),
]
_TARGET = [
    (INDEPENDENCE, 1),
    (DIFFERENTIAL, 1),
    (RECENTRE, 0.7),
    (INDEPENDENCE, 1),
    (RANDOM_WALK, 0.3),
    (RELOCATE, 0.2),
]
_NEIGHBOUR = [(DIFFERENTIAL, 1), (RANDOM_WALK, 0.5), (DIFFERENTIAL, 1), (RECENTRE, 0.3)]


def search_schedule(halos: int) -> Array:
    """A sweep that climbs towards the modes of the first few halos."""
    return np.array([(move, slot, p) for slot in range(halos) for move, p in _SEARCHED], float)


def sampling_schedule(posterior: Posterior, is_crowded: bool, is_warming: bool) -> Array:
    """One sweep, as rows of (proposal, slot, probability).

    A faint halo mostly jumps between modes. In a crowded sky, any halo may have a sharp mode.
    A model whose halos are all alike, such as the cluster one, treats every sky as crowded.
    """
    main, faint = (_WARMING_MAIN, _WARMING_FAINT) if is_warming else (_MAIN, _FAINT)
    prior = posterior.prior
    if len(posterior.centres):
        main, faint = _TARGET, _NEIGHBOUR
    elif is_crowded:
        main, faint = (_ALIKE, _ALIKE) if prior.are_alike else (_CROWDED_MAIN, _CROWDED_FAINT)
    rows = [
        (proposal, slot, probability)
        for slot in range(posterior.slots)
        for proposal, probability in (faint if slot else main)
    ]
    if prior.usual_families > 1:
        rows.append((CHANGE_FAMILY, WHOLE_SKY, 0.1))
    if prior.families > prior.usual_families and posterior.slots > 1:
        rows.append((CHANGE_MAKE_UP, WHOLE_SKY, 1 if is_crowded else 0.2))
    if posterior.slots > 1:
        rows.append((SWAP_LABELS, WHOLE_SKY, 0.3 if is_crowded else 0.05))
    if np.isfinite(posterior.log_counts).sum() > 1:
        rows += [(BIRTH_OR_DEATH, WHOLE_SKY, 1)] * 4
        if proposals.can_split(prior):
            rows.append((SPLIT_OR_MERGE, WHOLE_SKY, 1))
    return np.array(rows, float)


class CompiledMoves(emcee.moves.Move):
    """Each row of the `schedule` is a Metropolis-Hastings update, and `sweeps` passes make a draw.

    One emcee step makes several `draws`, since a step costs emcee as much as thirty likelihoods.
    It hands them to emcee as the walker's blob
    [draw, number], with the log posterior after the state's numbers. No walker reads another's
    present state. All of them use `places`, `student` and the `archive` of earlier draws.
    """

    def __init__(
        self, posterior: Posterior, places: PositionProposal, rng: np.random.Generator
    ) -> None:
        width = slot_start(posterior.slots)
        self.posterior, self.student = posterior, StudentProposal.unfitted()
        self.places = [places, places]  # for each role
        self.archive, self.schedule, self.sweeps = np.empty((0, width)), search_schedule(1), 1
        self.draws, self.proposed, self.accepted = 1, 0, 0
        self._rng = rng
        self._scratch = [(tuple(Cache.of(posterior)), np.empty(width)) for _ in range(threads())]

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        before = state.log_prob.copy()
        fitted = *map(tuple, self.places), tuple(self.student), self.archive
        parts, plan = self.posterior.as_tuples(), (self.schedule, self.sweeps)
        state.blobs = np.empty((len(before), self.draws, state.coords.shape[1] + 1))
        # Each walker has its own seed, so its draws are the same whichever thread makes them.
        walkers = state.coords, state.log_prob, state.blobs, self._rng.random(len(before))

        def step(thread: int) -> tuple[int, int]:
            share = thread, len(self._scratch)
            return _step(parts, fitted, plan, self._scratch[thread], walkers, share)

        for proposed, accepted in in_threads(step, range(len(self._scratch))):
            self.proposed += proposed
            self.accepted += accepted
        return state, state.log_prob != before


@entry
def _step(
    parts: Any, fitted: Any, plan: Any, scratch: Any, walkers: Any, share: tuple[int, int]
) -> tuple[int, int]:
    """Update one thread's share of the walkers: from which one, and with what stride.

    Returns how many proposals were made and accepted.
    """
    posterior, cache, trial = from_tuples(parts), Cache(*scratch[0]), scratch[1]
    main_places, faint_places = PositionProposal(*fitted[0]), PositionProposal(*fitted[1])
    student, archive = StudentProposal(*fitted[2]), fitted[3]
    (rows, sweeps), (states, values, blobs, seeds) = plan, walkers
    proposed = accepted = 0
    for walker in range(share[0], len(states), share[1]):
        np.random.seed(int(seeds[walker] * 2**32))
        state = states[walker]
        cast_state(posterior, cache, state)
        adopt(cache)
        for draw in blobs[walker]:
            for turn in range(sweeps * len(rows)):
                row = rows[turn % len(rows)]
                proposal, slot, probability = int(row[0]), int(row[1]), row[2]
                if slot >= state[COUNT] or np.random.random() > probability:
                    continue
                assign(trial, state)
                places = main_places if slot == 0 else faint_places
                ratio = _propose(proposal, posterior, places, student, archive, trial, slot)
                if ratio == -math.inf:
                    continue
                value = log_posterior(posterior, cache, trial)
                proposed += 1
                if math.log(np.random.random()) < value - values[walker] + ratio:
                    assign(state, trial)
                    adopt(cache)
                    values[walker] = value
                    accepted += 1
            assign(draw, state)
            draw[-1] = values[walker]
    return proposed, accepted


@kernel
def _propose(
    proposal: int,
    posterior: Posterior,
    places: PositionProposal,
    student: StudentProposal,
    archive: Array,
    trial: Array,
    slot: int,
) -> float:
    if proposal == INDEPENDENCE:
        return proposals.independence_proposal(posterior, student, trial, slot)
    if proposal == DIFFERENTIAL:
        first = below(len(archive))
        one, other = archive[first], archive[(first + 1 + below(len(archive) - 1)) % len(archive)]
        return proposals.differential_evolution(posterior, trial, slot, one, other)
    if proposal == RANDOM_WALK:
        return proposals.random_walk(posterior, places, trial, slot)
    if proposal == RELOCATE:
        return proposals.relocate_halo(posterior, places, trial, slot)
    if proposal == RECENTRE:
        return proposals.recentre(posterior, trial, slot)
    if proposal == CHANGE_FAMILY:
        return proposals.change_family(posterior, trial)
    if proposal == CHANGE_MAKE_UP:
        return proposals.change_make_up(posterior, trial)
    if proposal == SWAP_LABELS:
        return proposals.swap_labels(posterior, trial)
    if proposal == SPLIT_OR_MERGE:
        return proposals.split_or_merge(posterior, trial)
    return proposals.birth_or_death(posterior, places, trial)
