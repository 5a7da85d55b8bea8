"""A population as tables, which turn standard normal numbers into lenses.

A *state* is one sky's halos as a flat vector: the count, the family, then a *slot* of HALO_WIDTH
numbers for each halo that there may be. A slot holds x, y, and a standard normal z for each of
mass, size, a and b. Slots past the count are empty. Slot 0 has the main role, and the rest the
faint one.
"""

from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.compiled import entry, kernel, portable
from darkworlds_cli.lenses import LENS_COLUMNS, MASS, PROFILE, RADIUS, STRENGTH, A, B, Lenses, X, Y
from darkworlds_cli.lensing.distributions import Fixed, Z
from darkworlds_cli.lensing.fastmath import interpolate
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.profiles import PROFILES, load_profile
from darkworlds_cli.sky import Array

COUNT, FAMILY, FIRST_HALO = range(3)
HALO_WIDTH = 6
HALO_X, HALO_Y, Z_MASS, Z_SIZE, Z_A, Z_B = range(HALO_WIDTH)
MAIN, FAINT = range(2)
MASSES, STRENGTHS, RADII, SIZES = range(4)  # the tables

_Z_LOW, _Z_DENSITY = float(Z[0]), float(1 / (Z[1] - Z[0]))


class Prior(NamedTuple):
    tables: Array  # [family, role, table, z]
    ellipticity: Array  # [role]
    varies: Array  # [role, HALO_WIDTH]: whether that number changes the lens at all
    profiles: Array  # [family]: an index into PROFILES
    makes_arcs: Array  # [family]
    log_shares: Array  # [family]

    @classmethod
    def of(cls, population: Population, unit: float = 1.0) -> "Prior":
        """`unit` is the length that the population's strengths and radii are measured in."""
        families, roles = population.families.values(), population.roles
        tables = np.empty((len(families), len(roles), 4, len(Z)))
        tables[:, :, MASSES] = masses = np.array([role.mass.table() for role in roles])
        tables[:, :, SIZES] = [role.size.table() for role in roles]
        for table, family in zip(tables, families, strict=True):
            table[:, STRENGTHS] = unit * family.strength * masses**family.strength_power
            table[:, RADII] = unit * family.radius * masses**family.radius_power
        varies = np.ones((len(roles), HALO_WIDTH), bool)
        for row, role in zip(varies, roles, strict=True):
            row[Z_MASS] = not isinstance(role.mass, Fixed)
            row[Z_SIZE] = not isinstance(role.size, Fixed)
            row[Z_A] = row[Z_B] = role.ellipticity > 0
        shares = np.array([family.share for family in families])
        return cls(
            tables,
            np.array([role.ellipticity for role in roles], float),
            varies,
            np.array([PROFILES.index(name) for name in population.families]),
            np.array([load_profile(name).makes_arcs for name in population.families]),
            np.log(shares / shares.sum()),
        )

    @property
    def families(self) -> int:
        return len(self.profiles)

    def free_columns(self, slot: int) -> Array:
        """Where a state holds those of a slot's numbers that change its lens."""
        return slot_start(slot) + np.flatnonzero(self.varies[role_of(slot)])

    def lenses(self, states: Array) -> Lenses:
        """Shaped [state, slot], with NaN in the empty slots."""
        values = np.full((*slots_of(states).shape[:2], len(LENS_COLUMNS)), np.nan)
        _fill_lenses(self, np.ascontiguousarray(states), values)
        return Lenses(values)

    def draw(self, positions: Array, rng: np.random.Generator) -> Array:
        """States for halos at complex `positions` [state, slot], with all else from the prior."""
        size, count = positions.shape
        states = rng.standard_normal((size, slot_start(count)))
        states[:, COUNT] = count
        states[:, FAMILY] = np.searchsorted(np.exp(self.log_shares).cumsum()[:-1], rng.random(size))
        slots = slots_of(states)
        slots[..., HALO_X], slots[..., HALO_Y] = positions.real, positions.imag
        return states


def slots_of(states: Array) -> Array:
    """A view of states [state, number] as [state, slot, HALO_WIDTH]."""
    slots = (states.shape[1] - FIRST_HALO) // HALO_WIDTH
    return states[:, FIRST_HALO:].reshape(len(states), slots, HALO_WIDTH)


@portable
def slot_start(slot: int) -> int:
    return FIRST_HALO + HALO_WIDTH * slot


@portable
def role_of(slot: int) -> int:
    return min(slot, FAINT)


@portable
def switch_family(state: Array, families: int, choice: Any, mass_step: Any) -> None:
    """Go to another family, where `choice` is below families − 1. The main mass moves too, since
    the families' best masses differ a little. `state` may be [number, state], to switch many.
    """
    state[FAMILY] = (state[FAMILY] + 1 + choice) % families
    state[FIRST_HALO + Z_MASS] += mass_step


@kernel
def strength(prior: Prior, state: Array, slot: int) -> float:
    mass = (state[slot_start(slot) + Z_MASS] - _Z_LOW) * _Z_DENSITY
    return interpolate(prior.tables[int(state[FAMILY]), role_of(slot), STRENGTHS], mass)


@kernel
def fill_lens(prior: Prior, state: Array, slot: int, lens: Array) -> None:
    family, role, at = int(state[FAMILY]), role_of(slot), slot_start(slot)
    tables = prior.tables[family, role]
    mass = (state[at + Z_MASS] - _Z_LOW) * _Z_DENSITY  # as a place in the tables
    size = (state[at + Z_SIZE] - _Z_LOW) * _Z_DENSITY
    lens[X], lens[Y] = state[at + HALO_X], state[at + HALO_Y]
    lens[MASS] = interpolate(tables[MASSES], mass)
    lens[STRENGTH] = strength(prior, state, slot)
    lens[RADIUS] = interpolate(tables[RADII], mass) * interpolate(tables[SIZES], size)
    lens[A] = prior.ellipticity[role] * state[at + Z_A]
    lens[B] = prior.ellipticity[role] * state[at + Z_B]
    lens[PROFILE] = prior.profiles[family]


@entry
def _fill_lenses(prior: Prior, states: Array, lenses: Array) -> None:
    for index in range(len(states)):
        for slot in range(int(states[index, COUNT])):
            fill_lens(prior, states[index], slot, lenses[index, slot])
