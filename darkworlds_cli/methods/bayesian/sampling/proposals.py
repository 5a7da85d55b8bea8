"""The proposals. Each edits a copy of a state and returns ln q(old | new) − ln q(new | old).

−∞ withdraws the proposal. Accepting or rejecting is `moves.py`'s job.
"""

import math

import numpy as np

from darkworlds_cli.compiled.fastmath import below
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAINT,
    FAMILY,
    FIRST_HALO,
    HALO_WIDTH,
    HALO_X,
    HALO_Y,
    MAIN,
    RADII,
    STRENGTHS,
    Z_MASS,
    Prior,
    other_family,
    role_of,
    slot_start,
    strength,
    z_of,
)
from darkworlds_cli.methods.bayesian.posterior import Posterior, log_normals, log_position_prior
from darkworlds_cli.methods.bayesian.sampling.guides import (
    PositionProposal,
    StudentProposal,
    draw_position,
    draw_student,
    position_density,
    student_log_density,
)
from darkworlds_cli.sky import Array

_KEEP_SHAPE, _KEEP_POSITION = range(2)  # a third of random walks change both

# The deviations of a split's gaps: for positions, either of these times a median halo's radius.
_NEAR, _FAR, _NORMALS = 0.1, 0.5, 1.2


@kernel
def differential_evolution(
    posterior: Posterior, state: Array, slot: int, one: Array, other: Array
) -> float:
    """Within a mode: step along the difference between the nearest halos of two earlier draws."""
    if one[COUNT] == 0 or other[COUNT] == 0:
        return -math.inf
    at = slot_start(slot)
    start = _nearest(one, state, at)
    end = _nearest(other, one, start)
    scale = (0.15 + 0.75 * np.random.random()) * (2 * below(2) - 1)
    for offset in range(HALO_WIDTH):
        if posterior.prior.varies[role_of(slot), offset]:
            state[at + offset] += scale * (other[end + offset] - one[start + offset])
    # The step is reversible only if the way back would use the same pair of halos.
    return 0.0 if _nearest(one, state, at) == start else -math.inf


@kernel
def random_walk(posterior: Posterior, places: PositionProposal, state: Array, slot: int) -> float:
    """A step of a random size: in position, in all else, or in both."""
    at, kept = slot_start(slot), below(3)
    # The more galaxies, the narrower a mode can be.
    scale = math.exp(-(2.5 + 0.5 * math.log1p(posterior.size / 2000)) * np.random.random())
    # Positions move by up to about a cell of the maps, or three for a faint halo.
    reach = scale * posterior.box[2] / places.density.shape[1] * (1 if slot == 0 else 3)
    for offset in range(HALO_WIDTH):
        is_position = offset < Z_MASS
        is_kept = kept == (_KEEP_POSITION if is_position else _KEEP_SHAPE)
        if posterior.prior.varies[role_of(slot), offset] and not is_kept:
            state[at + offset] += (reach if is_position else scale) * _unit_step()
    return 0.0


@kernel
def independence_proposal(
    posterior: Posterior, student: StudentProposal, state: Array, slot: int
) -> float:
    """Across the strongest halo's mode, and between families, in one independent draw."""
    varies = posterior.prior.varies[MAIN]
    before = student_log_density(student, varies, state, slot)
    draw_student(student, varies, state, slot)
    ratio = before - student_log_density(student, varies, state, slot)
    # Not worth a likelihood for a halo far from that mode. The cut is the same both ways.
    return ratio if abs(ratio) < 20 else -math.inf


@kernel
def relocate_halo(posterior: Posterior, places: PositionProposal, state: Array, slot: int) -> float:
    """Between modes: a new halo in the place of an old one."""
    before = _log_halo_density(posterior, places, state, slot)
    return before - _draw_halo(posterior, places, state, slot)


@kernel
def recentre(posterior: Posterior, state: Array, slot: int) -> float:
    """Between a right and a wrong centre: a listed halo takes a new position from its prior."""
    x, y, error, share, wrong_error = posterior.centres[slot]
    halo, scale = state[slot_start(slot) :], wrong_error if np.random.random() < share else error
    before = log_position_prior(posterior, slot, halo[HALO_X], halo[HALO_Y])
    halo[HALO_X] = x + scale * np.random.standard_normal()
    halo[HALO_Y] = y + scale * np.random.standard_normal()
    return before - log_position_prior(posterior, slot, halo[HALO_X], halo[HALO_Y])


@kernel
def change_family(posterior: Posterior, state: Array) -> float:
    families = posterior.prior.usual_families
    state[FAMILY] = other_family(state[FAMILY], families, below(families - 1))
    state[FIRST_HALO + Z_MASS] += 0.3 * _unit_step()  # the families' best masses differ a little
    return 0.0


@kernel
def change_make_up(posterior: Posterior, state: Array) -> float:
    """Between faint halos and comparable ones. They keep their places, and draw all else anew."""
    prior, ratio = posterior.prior, 0.0
    state[FAMILY] = (state[FAMILY] + prior.usual_families) % len(prior.profiles)
    for slot in range(1, int(state[COUNT])):
        ratio += log_normals(prior, state, slot)
        _draw_normals(posterior, state, slot)
        ratio -= log_normals(prior, state, slot)
    return ratio


@kernel
def swap_labels(posterior: Posterior, state: Array) -> float:
    """The main halo trades places with another, and may trade the rest that both have."""
    if state[COUNT] < 2:
        return -math.inf
    other, varies = slot_start(1 + below(int(state[COUNT]) - 1)), posterior.prior.varies
    for offset in range(Z_MASS if below(2) else HALO_WIDTH):
        if varies[MAIN, offset] and varies[FAINT, offset]:
            i, j = FIRST_HALO + offset, other + offset
            state[i], state[j] = state[j], state[i]
    return 0.0


@kernel
def birth_or_death(posterior: Posterior, places: PositionProposal, state: Array) -> float:
    """Go to the next count that is allowed, up or down, by one halo at a time.

    Each is added in a random faint slot, or removed from one. The main halo goes last.
    """
    count, is_birth, ratio = int(state[COUNT]), below(2), 0.0
    while 0 <= (count + 1 if is_birth else count - 1) < len(posterior.log_counts):
        if is_birth:
            ratio -= _draw_halo(posterior, places, state, count)
            _exchange(state, count, min(count, 1 + below(count)))
            count += 1
        else:
            count -= 1
            _exchange(state, count, min(count, 1 + below(count)))
            ratio += _log_halo_density(posterior, places, state, count)
        if posterior.log_counts[count] > -math.inf:
            state[COUNT] = count
            return ratio
    return -math.inf


@kernel
def _draw_halo(posterior: Posterior, places: PositionProposal, state: Array, slot: int) -> float:
    """A position from `places`, and all else from the prior. Returns the draw's log density."""
    at = slot_start(slot)
    _draw_normals(posterior, state, slot)
    radius = _arc_radius(posterior, state, slot)
    state[at + HALO_X], state[at + HALO_Y] = draw_position(places, posterior.box, radius)
    return _log_halo_density(posterior, places, state, slot)


@kernel
def _draw_normals(posterior: Posterior, state: Array, slot: int) -> None:
    for offset in range(Z_MASS, HALO_WIDTH):
        if posterior.prior.varies[role_of(slot), offset]:
            state[slot_start(slot) + offset] = np.random.standard_normal()


@kernel
def _log_halo_density(
    posterior: Posterior, places: PositionProposal, state: Array, slot: int
) -> float:
    """The log density with which `_draw_halo` draws this slot's halo."""
    at, radius = slot_start(slot), _arc_radius(posterior, state, slot)
    x, y = state[at + HALO_X], state[at + HALO_Y]
    density = position_density(places, posterior.box, radius, x, y)
    return math.log(density) + log_normals(posterior.prior, state, slot)


@kernel
def _arc_radius(posterior: Posterior, state: Array, slot: int) -> float:
    """The Einstein radius of a faint halo that makes arcs, or else 0."""
    makes_arcs = slot > 0 and posterior.prior.makes_arcs[int(state[FAMILY])]
    return strength(posterior.prior, state, slot) if makes_arcs else 0.0


@kernel
def _nearest(state: Array, target: Array, at: int) -> int:
    """Where in `state` the halo starts that is nearest to the one starting at target[at]."""
    best, least = FIRST_HALO, math.inf
    for start in range(FIRST_HALO, slot_start(int(state[COUNT])), HALO_WIDTH):
        dx = state[start + HALO_X] - target[at + HALO_X]
        dy = state[start + HALO_Y] - target[at + HALO_Y]
        if dx * dx + dy * dy < least:
            best, least = start, dx * dx + dy * dy
    return best


@kernel
def _exchange(state: Array, slot: int, other: int) -> None:
    for offset in range(HALO_WIDTH):
        i, j = slot_start(slot) + offset, slot_start(other) + offset
        state[i], state[j] = state[j], state[i]


@kernel
def _unit_step() -> float:
    """Uniform about 0 with unit variance, which is cheaper than a normal."""
    return 3.4641 * (np.random.random() - 0.5)


def can_split(prior: Prior) -> bool:
    """Only if all halos are alike, and a heavier one is stronger."""
    return prior.are_alike and bool((np.diff(prior.tables[:, MAIN, STRENGTHS]) > 0).all())


@kernel
def split_or_merge(posterior: Posterior, state: Array) -> float:
    """Split a halo into two neighbours, or merge two into one: a reversible jump (Green 1995).

    Two stacked halos can cast nearly the field of one. Neither can die while the other is too weak
    to stand for both, so without this move a chain would keep them for ever. The new halo has a
    random slot, but never the first.
    """
    count = int(state[COUNT])
    after = count + 1 if below(2) else count - 1
    fewer = min(count, after)
    if fewer < 1 or after >= len(posterior.log_counts):
        return -math.inf
    state[COUNT], old, slot = after, below(fewer), 1 + below(fewer)
    if after > count:
        ratio = _split(posterior.prior, state, old, fewer)
        _exchange(state, fewer, slot)
    else:
        _exchange(state, fewer, slot)
        ratio = -_merge(posterior.prior, state, old, fewer)
    return -math.inf if math.isnan(ratio) else ratio


@kernel
def _split(prior: Prior, state: Array, old: int, new: int) -> float:
    """Give the new halo a share f of the strength s.

    Each of the other numbers v becomes v − fd for the old halo and v + (1 − f)d for the new one,
    where d is random. That keeps the pair's centre of strength, and has the Jacobian 1. The
    strengths' Jacobian is s, and their z's add the slopes of the table of strengths.
    """
    whole, share = strength(prior, state, old), np.random.random()
    kept, born = state[slot_start(old) :], state[slot_start(new) :]
    reach = (_NEAR if below(2) else _FAR) * _median_radius(prior, state)
    for offset in range(HALO_WIDTH):
        if offset != Z_MASS and prior.varies[MAIN, offset]:
            gap = (reach if offset < Z_MASS else _NORMALS) * np.random.standard_normal()
            kept[offset] -= share * gap
            born[offset] = kept[offset] + gap
    strengths = prior.tables[int(state[FAMILY]), MAIN, STRENGTHS]
    kept[Z_MASS] = z_of(strengths, (1 - share) * whole)[0]
    born[Z_MASS] = z_of(strengths, share * whole)[0]
    if math.isnan(kept[Z_MASS] + born[Z_MASS]):
        return math.nan
    return _log_split_ratio(prior, state, old, new)


@kernel
def _merge(prior: Prior, state: Array, old: int, new: int) -> float:
    """Returns the ratio of the split that would undo it."""
    ratio = _log_split_ratio(prior, state, old, new)
    whole = strength(prior, state, old) + strength(prior, state, new)
    share = strength(prior, state, new) / whole
    kept, gone = state[slot_start(old) :], state[slot_start(new) :]
    for offset in range(HALO_WIDTH):
        if prior.varies[MAIN, offset]:
            kept[offset] += share * (gone[offset] - kept[offset])
    kept[Z_MASS] = z_of(prior.tables[int(state[FAMILY]), MAIN, STRENGTHS], whole)[0]
    return ratio


@kernel
def _log_split_ratio(prior: Prior, state: Array, old: int, new: int) -> float:
    """ln(Jacobian / the density of d), for the split that gives these two halos."""
    first, second = state[slot_start(old) :], state[slot_start(new) :]
    strengths = prior.tables[int(state[FAMILY]), MAIN, STRENGTHS]
    one, other = strength(prior, state, old), strength(prior, state, new)
    slopes = z_of(strengths, one)[1] * z_of(strengths, other)[1]
    ratio = math.log((one + other) * z_of(strengths, one + other)[1] / slopes)

    squares = (first[HALO_X] - second[HALO_X]) ** 2 + (first[HALO_Y] - second[HALO_Y]) ** 2
    density = 1e-300
    for share in (_NEAR, _FAR):
        variance = (share * _median_radius(prior, state)) ** 2
        density += math.exp(-squares / (2 * variance)) / (2 * math.tau * variance)
    for offset in range(Z_MASS + 1, HALO_WIDTH):
        if prior.varies[MAIN, offset]:
            gap = (first[offset] - second[offset]) / _NORMALS
            ratio += gap * gap / 2 + math.log(_NORMALS * math.sqrt(math.tau))
    return ratio - math.log(density)


@kernel
def _median_radius(prior: Prior, state: Array) -> float:
    radii = prior.tables[int(state[FAMILY]), MAIN, RADII]
    return radii[len(radii) // 2]
