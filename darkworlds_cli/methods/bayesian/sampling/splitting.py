"""The proposal that splits a halo in two, or merges two into one."""

import math

import numpy as np

from darkworlds_cli.compiled.arrays import Vector
from darkworlds_cli.compiled.fastmath import below
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAMILY,
    HALO_WIDTH,
    HALO_X,
    HALO_Y,
    MAIN,
    RADII,
    STRENGTHS,
    Z_MASS,
    Prior,
    slot_start,
    strength,
    z_of,
)
from darkworlds_cli.methods.bayesian.posterior import Posterior
from darkworlds_cli.methods.bayesian.sampling.guides import (
    Guides,
)
from darkworlds_cli.methods.bayesian.sampling.proposals import exchange, proposal
from darkworlds_cli.sky import Array

# The deviations of a split's gaps: for positions, either of these times a median halo's radius.
_NEAR, _FAR, _NORMALS = 0.1, 0.5, 1.2


def can_split(prior: Prior) -> bool:
    """Only if all halos are alike, and a heavier one is stronger."""
    return prior.are_alike and bool((np.diff(prior.tables[:, MAIN, STRENGTHS]) > 0).all())


@proposal
def split_or_merge(posterior: Posterior, guides: Guides, state: Vector, slot: int) -> float:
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
        exchange(state, fewer, slot)
    else:
        exchange(state, fewer, slot)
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
