"""One sky's posterior, and the cache that lets a move recompute only the halos it changed."""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled import kernel, routine
from darkworlds_cli.lensing import fields
from darkworlds_cli.lensing.lenses import LENS_COLUMNS
from darkworlds_cli.lensing.likelihoods import Box, Noise, log_likelihood
from darkworlds_cli.lensing.prior import COUNT, FAMILY, FIRST, SLOT, Prior, fill_lens
from darkworlds_cli.sky import Array, Sky

_LOG_ROOT_TAU = math.log(math.tau) / 2


class Posterior(NamedTuple):
    galaxies: Array
    size: int
    box: Box
    covered: Array
    log_area: float
    noise: Noise
    prior: Prior
    log_counts: Array  # the prior of each count, from 0 to the number of slots

    @classmethod
    def of(cls, sky: Sky, noise: Noise, prior: Prior, counts: dict[int, float]) -> "Posterior":
        log_counts = np.full(max(*counts, 1) + 1, -np.inf)
        for count, chance in counts.items():
            log_counts[count] = math.log(chance)
        field = sky.field
        covered = np.ascontiguousarray(field.covered)
        area = math.log(field.area)
        return cls(fields.pack(sky), len(sky), field.box, covered, area, noise, prior, log_counts)

    @property
    def slots(self) -> int:
        return len(self.log_counts) - 1


class Cache(NamedTuple):
    """Two fields for each slot: the current state's, and a spare for proposals."""

    fields: Array  # [slot, copy, 3, galaxy]
    lenses: Array  # [slot, copy, LENS_COLUMNS]: what each field was cast from
    current: Array  # [slot]: the current state's copy
    proposed: Array  # [slot]: the last proposal's copy
    trial: Array  # [slot, LENS_COLUMNS]: the last proposal's lenses
    total: Array  # the summed field, and a spare row

    @classmethod
    def of(cls, posterior: Posterior) -> "Cache":
        slots, width = posterior.slots, posterior.galaxies.shape[1]
        columns = len(LENS_COLUMNS)
        return cls(
            fields.aligned_zeros(slots, 2, 3, width),
            np.full((slots, 2, columns), np.nan),
            np.zeros(slots, np.int64),
            np.zeros(slots, np.int64),
            np.zeros((slots, columns)),
            fields.aligned_zeros(4, width),
        )


@kernel
def cell_value(grid: Array, box: Box, x: float, y: float) -> float:
    """The value at a point of a grid [y, x] that spans the box, or 0 outside the box."""
    across, up = (x - box[0]) / box[2], (y - box[1]) / box[3]
    if not (0 <= across < 1 and 0 <= up < 1):
        return 0.0
    return grid[int(up * grid.shape[0]), int(across * grid.shape[1])]


@kernel
def log_normals(prior: Prior, state: Array, slot: int) -> float:
    """The prior of a halo's standard normals. Those that change nothing are left out."""
    total = 0.0
    for offset in range(2, SLOT):
        if prior.varies[min(slot, 1), offset]:
            total -= 0.5 * state[FIRST + SLOT * slot + offset] ** 2 + _LOG_ROOT_TAU
    return total


@kernel
def log_prior(posterior: Posterior, state: Array) -> float:
    count = int(state[COUNT])
    total = posterior.log_counts[count] + posterior.prior.log_shares[int(state[FAMILY])]
    for slot in range(count):
        at = FIRST + SLOT * slot
        if not cell_value(posterior.covered, posterior.box, state[at], state[at + 1]):
            return -math.inf
        total += log_normals(posterior.prior, state, slot) - posterior.log_area
    return total


@routine
def cast_state(posterior: Posterior, cache: Cache, state: Array) -> None:
    """Cast those halos that differ from the current state's."""
    for slot in range(int(state[COUNT])):
        lens, copy = cache.trial[slot], cache.current[slot]
        fill_lens(posterior.prior, state, slot, lens)
        if not _same(lens, cache.lenses[slot, copy]):
            copy = 1 - copy
            fields.cast(posterior.galaxies, lens, cache.fields[slot, copy])
            assign(cache.lenses[slot, copy], lens)
        cache.proposed[slot] = copy


@routine
def log_posterior(posterior: Posterior, cache: Cache, state: Array) -> float:
    """The log of prior × likelihood. Call `adopt` afterwards if the state becomes the current."""
    prior = log_prior(posterior, state)
    if prior == -math.inf:
        return prior
    count = int(state[COUNT])
    cast_state(posterior, cache, state)
    fields.clear(cache.total)
    for slot in range(count):
        fields.add(cache.fields[slot, cache.proposed[slot]], cache.total)
    galaxies, size, box, noise = posterior.galaxies, posterior.size, posterior.box, posterior.noise
    return prior + log_likelihood(galaxies, size, box, noise, cache.trial[:count], cache.total)


@kernel
def adopt(cache: Cache) -> None:
    for slot in range(len(cache.current)):
        cache.current[slot] = cache.proposed[slot]


@kernel
def assign(target: Array, source: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _same(first: Array, second: Array) -> bool:
    for index in range(len(first)):  # noqa: SIM110
        if first[index] != second[index]:
            return False
    return True
