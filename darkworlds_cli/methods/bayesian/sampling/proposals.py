"""The proposals. Each edits a copy of a state and returns ln q(old | new) − ln q(new | old).

−∞ withdraws the proposal. Accepting or rejecting is `moves.py`'s job.
"""

import math

import numpy as np

from darkworlds_cli.compiled.arrays import Vector
from darkworlds_cli.compiled.fastmath import below, weighted_choice
from darkworlds_cli.compiled.wrappers import interface, kernel
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAINT,
    FAMILY,
    FIRST_HALO,
    HALO_WIDTH,
    HALO_X,
    HALO_Y,
    MAIN,
    Z_MASS,
    other_family,
    role_of,
    slot_start,
    strength,
)
from darkworlds_cli.methods.bayesian.posterior import Posterior, log_normals, log_position_prior
from darkworlds_cli.methods.bayesian.sampling.guides import (
    Guides,
    PositionProposal,
    draw_position,
    draw_student,
    position_density,
    student_log_density,
)
from darkworlds_cli.sky import Array

_KEEP_SHAPE, _KEEP_POSITION = range(2)  # a third of random walks change both
_WIDER = 1.3  # than the draws that it was fitted to

# A proposal for the whole sky is given the slot −1.
proposal, propose = interface(Posterior, Guides, Vector, int)


@proposal
def differential_evolution(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Within a mode: step along the difference between the nearest halos of two earlier draws."""
    archive, first = guides.archive, below(len(guides.archive))
    one, other = archive[first], archive[(first + 1 + below(len(archive) - 1)) % len(archive)]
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


@proposal
def random_walk(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """A step of a random size: in position, in all else, or in both."""
    at, kept = slot_start(slot), below(3)
    # The more galaxies, the narrower a mode can be.
    scale = math.exp(-(2.5 + 0.5 * math.log1p(posterior.size / 2000)) * np.random.random())
    # Positions move by up to about a cell of the maps, or three for a faint halo.
    reach = scale * posterior.box[2] / guides.main.density.shape[1] * (1 if slot == 0 else 3)
    for offset in range(HALO_WIDTH):
        is_position = offset < Z_MASS
        is_kept = kept == (_KEEP_POSITION if is_position else _KEEP_SHAPE)
        if posterior.prior.varies[role_of(slot), offset] and not is_kept:
            state[at + offset] += (reach if is_position else scale) * _unit_step()
    return 0.0


@proposal
def independence(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Across the strongest halo's mode, and between families, in one independent draw."""
    student, varies = guides.student, posterior.prior.varies[MAIN]
    before = student_log_density(student, varies, state, slot)
    draw_student(student, varies, state, slot)
    ratio = before - student_log_density(student, varies, state, slot)
    # Not worth a likelihood for a halo far from that mode. The cut is the same both ways.
    return ratio if abs(ratio) < 20 else -math.inf


@proposal
def relocate_halo(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Between modes: a new halo in the place of an old one."""
    places = guides.faint if slot else guides.main
    before = _log_halo_density(posterior, places, state, slot)
    return before - _draw_halo(posterior, places, state, slot)


@proposal
def relocate_main(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Between a weak main halo's modes, which may differ in family, and lie at low masses.

    This is `relocate_halo` with a new family, and with the z of mass drawn as μ + σ·normal, from
    that family's earlier draws. The ratio gains the families' shares, and that line's Jacobian.
    """
    student, at = guides.student, slot_start(slot) + Z_MASS
    old, new = int(state[FAMILY]) % len(student.shares), weighted_choice(student.shares)
    old_sd = _WIDER * student.roots[old, Z_MASS, Z_MASS]
    new_sd = _WIDER * student.roots[new, Z_MASS, Z_MASS]
    state[at] = (state[at] - student.means[old, Z_MASS]) / old_sd
    before = _log_halo_density(posterior, guides.main, state, slot)
    state[FAMILY] += new - old
    after = _draw_halo(posterior, guides.main, state, slot)
    state[at] = student.means[new, Z_MASS] + new_sd * state[at]
    return before - after + math.log(student.shares[old] / student.shares[new] * new_sd / old_sd)


@proposal
def recentre(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Between a right and a wrong centre: a listed halo takes a new position from its prior."""
    x, y, error, share, wrong_error = posterior.centres[slot]
    halo, scale = state[slot_start(slot) :], wrong_error if np.random.random() < share else error
    before = log_position_prior(posterior, slot, halo[HALO_X], halo[HALO_Y])
    halo[HALO_X] = x + scale * np.random.standard_normal()
    halo[HALO_Y] = y + scale * np.random.standard_normal()
    return before - log_position_prior(posterior, slot, halo[HALO_X], halo[HALO_Y])


@proposal
def change_family(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    families = posterior.prior.usual_families
    state[FAMILY] = other_family(state[FAMILY], families, below(families - 1))
    state[FIRST_HALO + Z_MASS] += 0.3 * _unit_step()  # the families' best masses differ a little
    return 0.0


@proposal
def change_make_up(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Between faint halos and comparable ones. They keep their places, and draw all else anew."""
    prior, ratio = posterior.prior, 0.0
    state[FAMILY] = (state[FAMILY] + prior.usual_families) % len(prior.profiles)
    for faint in range(1, int(state[COUNT])):
        ratio += log_normals(prior, state, faint)
        _draw_normals(posterior, state, faint)
        ratio -= log_normals(prior, state, faint)
    return ratio


@proposal
def swap_labels(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """The main halo trades places with another, and may trade the rest that both have."""
    if state[COUNT] < 2:
        return -math.inf
    other, varies = slot_start(1 + below(int(state[COUNT]) - 1)), posterior.prior.varies
    for offset in range(Z_MASS if below(2) else HALO_WIDTH):
        if varies[MAIN, offset] and varies[FAINT, offset]:
            i, j = FIRST_HALO + offset, other + offset
            state[i], state[j] = state[j], state[i]
    return 0.0


@proposal
def birth_or_death(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
    """Go to the next count that is allowed, up or down, by one halo at a time.

    Each is added in a random faint slot, or removed from one. The main halo goes last.
    """
    count, is_birth, ratio = int(state[COUNT]), below(2), 0.0
    while 0 <= (count + 1 if is_birth else count - 1) < len(posterior.log_counts):
        if is_birth:
            ratio -= _draw_halo(posterior, guides.faint, state, count)
            exchange(state, count, min(count, 1 + below(count)))
            count += 1
        else:
            count -= 1
            exchange(state, count, min(count, 1 + below(count)))
            ratio += _log_halo_density(posterior, guides.faint, state, count)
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
def exchange(state: Array, slot: int, other: int) -> None:
    for offset in range(HALO_WIDTH):
        i, j = slot_start(slot) + offset, slot_start(other) + offset
        state[i], state[j] = state[j], state[i]


@kernel
def _unit_step() -> float:
    """Uniform about 0 with unit variance, which is cheaper than a normal."""
    return 3.4641 * (np.random.random() - 0.5)
