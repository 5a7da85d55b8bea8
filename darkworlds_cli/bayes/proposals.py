"""The proposals. Each edits a copy of a state and returns ln q(old | new) − ln q(new | old).

−∞ withdraws the proposal. Accepting or rejecting is `moves.py`'s job.
"""

import math

import numpy as np

from darkworlds_cli.bayes import island
from darkworlds_cli.bayes.guide import Guide, draw_position, position_density
from darkworlds_cli.bayes.posterior import Posterior, log_normals
from darkworlds_cli.compiled import kernel, routine
from darkworlds_cli.lensing.prior import COUNT, FAMILY, FIRST, SLOT, Z_MASS, strength
from darkworlds_cli.lensing.profiles import ISOTHERMAL
from darkworlds_cli.sky import Array


@routine
def differential(posterior: Posterior, state: Array, slot: int, one: Array, other: Array) -> float:
    """Within an island: step along the difference between two other walkers' nearest halos."""
    if one[COUNT] == 0 or other[COUNT] == 0:
        return -math.inf
    at = FIRST + SLOT * slot
    start = _nearest(one, state, at)
    end = _nearest(other, one, start)
    scale = (0.15 + 0.75 * np.random.random()) * (2 * below(2) - 1)
    for offset in range(SLOT):
        if posterior.prior.varies[min(slot, 1), offset]:
            state[at + offset] += scale * (other[end + offset] - one[start + offset])
    # The way back must use the same pair.
    return 0.0 if _nearest(one, state, at) == start else -math.inf


@routine
def nudge(posterior: Posterior, guide: Guide, state: Array, slot: int) -> float:
    """A random-walk step of a random size, in position, in all else, or in both."""
    at, part = FIRST + SLOT * slot, below(3)
    scale = math.exp(-2.5 * np.random.random())
    reach = scale * posterior.box[2] / guide.density.shape[1] * (1 if slot == 0 else 3)
    for offset in range(SLOT):
        is_position = offset < 2
        if posterior.prior.varies[min(slot, 1), offset] and part != is_position:
            state[at + offset] += (reach if is_position else scale) * _jitter()
    return 0.0


@routine
def leap(posterior: Posterior, aim: island.Island, state: Array, slot: int) -> float:
    """Across the strongest halo's island, and between families, in one independent draw."""
    varies = posterior.prior.varies[0]
    before = island.log_chance(aim, varies, state, slot)
    island.draw(aim, varies, state, slot)
    ratio = before - island.log_chance(aim, varies, state, slot)
    # Not worth a likelihood for a halo far from the island. The cut is the same both ways.
    return ratio if abs(ratio) < 20 else -math.inf


@routine
def redraw(posterior: Posterior, guide: Guide, state: Array, slot: int) -> float:
    """Between islands: a new halo in the place of an old one."""
    before = _log_chance(posterior, guide, state, slot)
    return before - _draw_halo(posterior, guide, state, slot)


@routine
def switch_family(posterior: Posterior, state: Array) -> float:
    families = len(posterior.prior.profiles)
    state[FAMILY] = (int(state[FAMILY]) + 1 + below(families - 1)) % families
    state[FIRST + Z_MASS] += 0.3 * _jitter()  # the families' best masses differ a little
    return 0.0


@routine
def swap_labels(posterior: Posterior, state: Array) -> float:
    """The main halo trades places with another, and may trade the rest that both have."""
    if state[COUNT] < 2:
        return -math.inf
    other, varies = FIRST + SLOT * (1 + below(int(state[COUNT]) - 1)), posterior.prior.varies
    for offset in range(2 if below(2) else SLOT):
        if varies[0, offset] and varies[1, offset]:
            i, j = FIRST + offset, other + offset
            state[i], state[j] = state[j], state[i]
    return 0.0


@routine
def birth_or_death(posterior: Posterior, guide: Guide, state: Array) -> float:
    """Switch on a halo in a random faint slot, or switch one off. The main halo goes last."""
    count = int(state[COUNT])
    if below(2):
        if count == len(posterior.log_counts) - 1:
            return -math.inf
        chance = _draw_halo(posterior, guide, state, count)
        _exchange(state, count, min(count, 1 + below(count)))
        state[COUNT] = count + 1
        return -chance
    if count == 0:
        return -math.inf
    last = count - 1
    _exchange(state, last, min(last, 1 + below(last)))
    state[COUNT] = last
    return _log_chance(posterior, guide, state, last)


@routine
def _draw_halo(posterior: Posterior, guide: Guide, state: Array, slot: int) -> float:
    at = FIRST + SLOT * slot
    for offset in range(2, SLOT):
        if posterior.prior.varies[min(slot, 1), offset]:
            state[at + offset] = np.random.standard_normal()
    radius = _perch_radius(posterior, state, slot)
    state[at], state[at + 1] = draw_position(guide, posterior.box, radius)
    return _log_chance(posterior, guide, state, slot)


@routine
def _log_chance(posterior: Posterior, guide: Guide, state: Array, slot: int) -> float:
    """The log density with which `_draw_halo` draws this slot's halo."""
    at = FIRST + SLOT * slot
    radius = _perch_radius(posterior, state, slot)
    density = position_density(guide, posterior.box, radius, state[at], state[at + 1])
    return math.log(density) + log_normals(posterior.prior, state, slot)


@kernel
def _perch_radius(posterior: Posterior, state: Array, slot: int) -> float:
    can_perch = slot > 0 and posterior.prior.profiles[int(state[FAMILY])] == ISOTHERMAL
    return strength(posterior.prior, state, slot) if can_perch else 0.0


@routine
def _nearest(state: Array, target: Array, at: int) -> int:
    """Where in `state` the halo starts that is nearest to the one starting at target[at]."""
    best, least = FIRST, math.inf
    for start in range(FIRST, FIRST + SLOT * int(state[COUNT]), SLOT):
        dx, dy = state[start] - target[at], state[start + 1] - target[at + 1]
        if dx * dx + dy * dy < least:
            best, least = start, dx * dx + dy * dy
    return best


@routine
def _exchange(state: Array, slot: int, other: int) -> None:
    for offset in range(SLOT):
        i, j = FIRST + SLOT * slot + offset, FIRST + SLOT * other + offset
        state[i], state[j] = state[j], state[i]


@kernel
def below(limit: int) -> int:
    return int(np.random.random() * limit)


@kernel
def _jitter() -> float:
    """Symmetric with unit variance, and cheaper than a normal."""
    return 3.4641 * (np.random.random() - 0.5)
