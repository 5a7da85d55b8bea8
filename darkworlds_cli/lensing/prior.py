"""A population as tables, which turn standard normal numbers into lenses.

A *state* is one sky's halos as a flat vector: the count, the family, then SLOT numbers a halo:
x, y, and a standard normal for each of mass, size, a and b. Slots past the count are off.
"""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled import entry, kernel
from darkworlds_cli.lensing.distributions import Fixed, Z
from darkworlds_cli.lensing.lenses import LENS_COLUMNS, MASS, PROFILE, RADIUS, STRENGTH, A, B, X, Y
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.profiles import PROFILES, interpolate
from darkworlds_cli.sky import Array

COUNT, FAMILY, FIRST = 0, 1, 2
SLOT = 6
Z_MASS, Z_SIZE, Z_A, Z_B = 2, 3, 4, 5

_Z_LOW, _Z_DENSITY = float(Z[0]), float(1 / (Z[1] - Z[0]))


class Prior(NamedTuple):
    tables: Array  # [family, role, (mass, strength, radius, size), z]
    ellipticity: Array  # [role]
    varies: Array  # [role, SLOT]: whether that number changes the lens at all
    profiles: Array  # [family]
    log_shares: Array  # [family]

    @classmethod
    def of(cls, population: Population, unit: float = 1.0) -> "Prior":
        """`unit` is the length that the population's strengths and radii are measured in."""
        families, roles = population.families.values(), population.roles
        tables = np.empty((len(families), 2, 4, len(Z)))
        tables[:, :, 0] = masses = np.array([role.mass.table() for role in roles])
        tables[:, :, 3] = [role.size.table() for role in roles]
        for table, family in zip(tables, families, strict=True):
            table[:, 1] = unit * family.strength * masses**family.strength_power
            table[:, 2] = unit * family.radius * masses**family.radius_power
        varies = [
            [True, True, *(not isinstance(d, Fixed) for d in (role.mass, role.size))]
            + [role.ellipticity > 0] * 2
            for role in roles
        ]
        shares = np.array([family.share for family in families])
        return cls(
            tables,
            np.array([role.ellipticity for role in roles], float),
            np.array(varies),
            np.array([PROFILES.index(name) for name in population.families]),
            np.log(shares / shares.sum()),
        )

    def lenses(self, states: Array) -> Array:
        """[state, slot, LENS_COLUMNS], with NaN in the slots that are off."""
        slots = (states.shape[1] - FIRST) // SLOT
        lenses = np.full((len(states), slots, len(LENS_COLUMNS)), np.nan)
        _fill_lenses(self, np.ascontiguousarray(states), lenses)
        return lenses

    def draw(self, positions: Array, rng: np.random.Generator) -> Array:
        """States for halos at complex `positions` [state, slot], with all else from the prior."""
        size, count = positions.shape
        states = rng.standard_normal((size, FIRST + SLOT * count))
        states[:, COUNT] = count
        states[:, FAMILY] = np.searchsorted(np.exp(self.log_shares).cumsum()[:-1], rng.random(size))
        states[:, FIRST::SLOT], states[:, FIRST + 1 :: SLOT] = positions.real, positions.imag
        return states


@kernel
def strength(prior: Prior, state: Array, slot: int) -> float:
    mass = (state[FIRST + SLOT * slot + Z_MASS] - _Z_LOW) * _Z_DENSITY
    return interpolate(prior.tables[int(state[FAMILY]), min(slot, 1), 1], mass)


@kernel
def fill_lens(prior: Prior, state: Array, slot: int, lens: Array) -> None:
    family, role, at = int(state[FAMILY]), min(slot, 1), FIRST + SLOT * slot
    tables = prior.tables[family, role]
    mass = (state[at + Z_MASS] - _Z_LOW) * _Z_DENSITY
    size = (state[at + Z_SIZE] - _Z_LOW) * _Z_DENSITY
    lens[X], lens[Y] = state[at], state[at + 1]
    lens[MASS] = interpolate(tables[0], mass)
    lens[STRENGTH] = strength(prior, state, slot)
    lens[RADIUS] = interpolate(tables[2], mass) * interpolate(tables[3], size)
    lens[A] = prior.ellipticity[role] * state[at + Z_A]
    lens[B] = prior.ellipticity[role] * state[at + Z_B]
    lens[PROFILE] = prior.profiles[family]


@entry
def _fill_lenses(prior: Prior, states: Array, lenses: Array) -> None:
    for index in range(len(states)):
        for slot in range(int(states[index, COUNT])):
            fill_lens(prior, states[index], slot, lenses[index, slot])
