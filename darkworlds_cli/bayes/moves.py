"""The emcee move: every walker works through a schedule of proposals in compiled code."""

import math
from typing import Any

import emcee
import numpy as np

from darkworlds_cli.bayes import proposals
from darkworlds_cli.bayes.guide import Guide
from darkworlds_cli.bayes.island import Island
from darkworlds_cli.bayes.posterior import (
    Cache,
    Posterior,
    adopt,
    assign,
    cast_state,
    log_posterior,
)
from darkworlds_cli.compiled import entry, kernel
from darkworlds_cli.lensing.likelihoods import Noise
from darkworlds_cli.lensing.prior import COUNT, FIRST, SLOT, Prior
from darkworlds_cli.sky import Array

DIFFERENTIAL, NUDGE, LEAP, REDRAW, SWITCH_FAMILY, SWAP_LABELS, BIRTH_OR_DEATH = range(7)


_SEARCH = [(DIFFERENTIAL, 1), (NUDGE, 1), (NUDGE, 1), (REDRAW, 0.3)]
_MAIN = [(LEAP, 0.9), (DIFFERENTIAL, 0.3), (NUDGE, 0.2), (REDRAW, 0.15)]
_FAINT = [(REDRAW, 1), (NUDGE, 0.25), (REDRAW, 1), (REDRAW, 0.5)]
_ALIKE = [(LEAP, 1), (DIFFERENTIAL, 1), (NUDGE, 1), (REDRAW, 0.5)]


def schedule(posterior: Posterior, alike: bool, searching: bool) -> Array:
    """One sweep, as rows of (proposal, slot, chance). `alike` halos all count as main ones."""
    if searching:  # faint halos wait, or they would crowd in to stand for the main one
        main, faint = _SEARCH, _SEARCH * alike
    else:
        main, faint = (_ALIKE, _ALIKE) if alike else (_MAIN, _FAINT)
    rows = [
        (proposal, slot, chance)
        for slot in range(posterior.slots)
        for proposal, chance in (faint if slot else main)
    ]
    if len(posterior.prior.profiles) > 1:
        rows.append((SWITCH_FAMILY, -1, 0.1))
    if posterior.slots > 1:
        rows.append((SWAP_LABELS, -1, 0.3 if alike else 0.05))
    if np.isfinite(posterior.log_counts).sum() > 1:
        rows += [(BIRTH_OR_DEATH, -1, 1)] * 4
    return np.array(rows, float)


class Sweeps(emcee.moves.Move):
    """Each run of `walkers` consecutive walkers is an ensemble, and never sees another's."""

    def __init__(
        self,
        posterior: Posterior,
        guide: Guide,
        rows: Array,
        walkers: int,
        rng: np.random.Generator,
    ) -> None:
        self.posterior, self.guide, self.island = posterior, guide, Island.unknown()
        self.rows, self.walkers, self.sweeps = rows, walkers, 1
        self.tally = np.zeros(2, np.int64)  # proposals made and accepted
        self._rng = rng
        self._cache = Cache.of(posterior)
        self._trial = np.empty(FIRST + SLOT * posterior.slots)

    def propose(self, model: Any, state: emcee.State) -> tuple[emcee.State, Array]:
        before = state.log_prob.copy()
        self._run(state.coords, state.log_prob, self.sweeps, int(self._rng.random() * 2**32))
        return state, state.log_prob != before

    def log_prob(self, states: Array) -> Array:
        values = np.empty(len(states))
        self._run(np.ascontiguousarray(states), values, 0, 0)
        return values

    def _run(self, states: Array, values: Array, sweeps: int, seed: int) -> None:
        # Plain tuples, because numba takes 30 µs to work out a named tuple's type.
        posterior = self.posterior
        parts = posterior[:5], tuple(posterior.noise), tuple(posterior.prior), posterior.log_counts
        plan = self.rows, self.walkers, sweeps, seed
        work = tuple(self._cache), self._trial, self.tally
        _sweep(parts, (tuple(self.guide), tuple(self.island)), plan, work, states, values)


@entry
def _sweep(parts: Any, aim: Any, plan: Any, work: Any, states: Array, values: Array) -> None:
    posterior = Posterior(*(parts[0] + (Noise(*parts[1]), Prior(*parts[2]), parts[3])))
    aims = Guide(*aim[0]), Island(*aim[1])
    cache, trial, tally = Cache(*work[0]), work[1], work[2]
    rows, walkers, sweeps, seed = plan
    np.random.seed(seed)
    for walker in range(len(states)):
        state = states[walker]
        if sweeps:  # its value is known already
            cast_state(posterior, cache, state)
        else:
            values[walker] = log_posterior(posterior, cache, state)
        adopt(cache)
        for turn in range(sweeps * len(rows)):
            row = rows[turn % len(rows)]
            proposal, slot = int(row[0]), int(row[1])
            if slot >= state[COUNT] or np.random.random() > row[2]:
                continue
            assign(trial, state)
            ratio = _propose(proposal, posterior, aims, trial, slot, states, walker, walkers)
            if ratio == -math.inf:
                continue
            value = log_posterior(posterior, cache, trial)
            tally[0] += 1
            if math.log(np.random.random()) < value - values[walker] + ratio:
                assign(state, trial)
                adopt(cache)
                values[walker] = value
                tally[1] += 1


@kernel
def _propose(
    proposal: int,
    posterior: Posterior,
    aims: tuple[Guide, Island],
    trial: Array,
    slot: int,
    states: Array,
    walker: int,
    walkers: int,
) -> float:
    guide, island = aims
    if proposal == LEAP:
        return proposals.leap(posterior, island, trial, slot)
    if proposal == DIFFERENTIAL:
        first = walker - walker % walkers
        one = proposals.below(walkers - 1)
        other = (one + 1 + proposals.below(walkers - 2)) % (walkers - 1)
        one, other = first + (walker + 1 + one) % walkers, first + (walker + 1 + other) % walkers
        return proposals.differential(posterior, trial, slot, states[one], states[other])
    if proposal == NUDGE:
        return proposals.nudge(posterior, guide, trial, slot)
    if proposal == REDRAW:
        return proposals.redraw(posterior, guide, trial, slot)
    if proposal == SWITCH_FAMILY:
        return proposals.switch_family(posterior, trial)
    if proposal == SWAP_LABELS:
        return proposals.swap_labels(posterior, trial)
    return proposals.birth_or_death(posterior, guide, trial)
