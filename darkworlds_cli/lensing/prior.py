"""A population as tables, which turn standard normal numbers into lenses.

A *state* is one sky's halos as a flat vector: the count, the family, then a *slot* of HALO_WIDTH
numbers for each halo that there may be. A slot holds x, y, and a standard normal z for each of
mass, size, a and b. Slots past the count are empty. Slot 0 has the main role, and the rest the
faint one.
"""

import functools
import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np

from darkworlds_cli.compiled.arrays import Cube, Integers, Mask, Matrix, Vector
from darkworlds_cli.compiled.fastmath import count_below, interpolate
from darkworlds_cli.compiled.references import reference
from darkworlds_cli.compiled.wrappers import entry, kernel, portable
from darkworlds_cli.lenses import (
    LENS_COLUMNS,
    MASS,
    NFW,
    PROFILE,
    RADIUS,
    STRENGTH,
    A,
    B,
    Lenses,
    X,
    Y,
)
from darkworlds_cli.lensing.distributions import Fixed, Z
from darkworlds_cli.lensing.masses import nfw_scales
from darkworlds_cli.lensing.population import Family, Physical, Population, Role
from darkworlds_cli.lensing.profiles import load_profile
from darkworlds_cli.sky import Array, LensPlane

COUNT, FAMILY, FIRST_HALO = range(3)
HALO_WIDTH = 6
HALO_X, HALO_Y, Z_MASS, Z_SIZE, Z_A, Z_B = range(HALO_WIDTH)
MAIN, FAINT = range(2)
# The first three tables go with the z of mass. SIZES scales the radius, and BOOSTS the strength.
MASSES, STRENGTHS, RADII, SIZES, BOOSTS = range(5)

_Z_LOW, _Z_DENSITY = float(Z[0]), float(1 / (Z[1] - Z[0]))


class Prior(NamedTuple):
    """Here a *family* is one of the population's in one make-up of sky: first those of the usual
    skies, and then, if there are any, the same again for skies of comparable halos.
    """

    # [family, slot, table, z]. The last slot serves any later ones too.
    tables: Annotated[Array, "float64", 4]
    ellipticity: Matrix  # [family, role]
    varies: Mask  # [role, HALO_WIDTH]: whether that number can change the lens at all
    profiles: Integers  # [family]: their indices
    makes_arcs: Annotated[Array, "bool", 1]  # [family]
    log_shares: Vector  # [family]
    usual_families: int

    @classmethod
    def of(
        cls, population: Population, unit: float = 1.0, planes: Sequence[LensPlane | None] = (None,)
    ) -> "Prior":
        """`unit` is the length that the population's strengths and radii are measured in.

        `planes` has one for all halos, or else one for each slot.
        """

        def tables_and_varies(
            profile: int, family: Family, role: Role, plane: LensPlane | None
        ) -> tuple[Array, list[bool]]:
            if plane and (physical := population.physical) and profile == NFW:
                role = Role(physical.mass, physical.concentration, role.ellipticity)
                return _physical_tables(physical, plane), _varies(role)
            return _tables(family, role, unit), _varies(role)

        make_ups = [(1 - population.comparable, population.roles)]
        if population.comparable:
            make_ups.append((population.comparable, (population.main, population.main)))
        rows = [
            (profile, family, share * family.share, roles)
            for share, roles in make_ups
            for profile, family in zip(
                population.profiles, population.families.values(), strict=True
            )
        ]
        profiles, _, shares, roles = zip(*rows, strict=True)
        planes = planes if len(planes) > 1 else [*planes, *planes]
        found = [
            [tables_and_varies(*row[:2], row[3][role_of(n)], at) for n, at in enumerate(planes)]
            for row in rows
        ]
        return cls(
            np.array([[tables for tables, _ in slots] for slots in found]),
            np.array([[role.ellipticity for role in pair] for pair in roles], float),
            np.any([[varies for _, varies in slots[:2]] for slots in found], axis=0),
            np.array(profiles, np.int64),
            np.array([load_profile(index).makes_arcs for index in profiles]),
            np.log(np.array(shares) / sum(shares)),
            len(population.families),
        )

    @property
    def families(self) -> int:
        return len(self.profiles)

    @property
    def are_alike(self) -> bool:
        """Whether the main halo and the faint ones have the same prior."""
        pairs = (self.tables[:, MAIN], self.tables[:, FAINT]), self.varies
        return all(np.array_equal(main, faint) for main, faint in pairs)

    def free_columns(self, slot: int) -> Array:
        """Where a state holds those of a slot's numbers that change its lens."""
        return slot_start(slot) + np.flatnonzero(self.varies[role_of(slot)])

    def lenses(self, states: Array) -> Lenses:
        """Shaped [state, slot], with NaN in the empty slots."""
        values = np.full((*slots_of(states).shape[:2], len(LENS_COLUMNS)), np.nan)
        _fill_lenses(self, np.ascontiguousarray(states), values)
        return Lenses(values)

    def family_at(self, quantiles: Any) -> Array:
        return np.searchsorted(np.exp(self.log_shares).cumsum()[:-1], quantiles)

    def draw(self, positions: Array, rng: np.random.Generator) -> Array:
        """States for halos at complex `positions` [state, slot], with all else from the prior."""
        size, count = positions.shape
        states = rng.standard_normal((size, slot_start(count)))
        states[:, COUNT] = count
        states[:, FAMILY] = self.family_at(rng.random(size))
        slots = slots_of(states)
        slots[..., HALO_X], slots[..., HALO_Y] = positions.real, positions.imag
        return states


@functools.lru_cache(maxsize=64)
def _tables(family: Family, role: Role, unit: float) -> Array:
    masses = role.mass.table()
    strengths = unit * family.strength * masses**family.strength_power
    radii = unit * family.radius * masses**family.radius_power
    return np.array([masses, strengths, radii, role.size.table(), np.ones(len(Z))])


def _physical_tables(physical: Physical, plane: LensPlane) -> Array:
    """The boost that a concentration gives is worked out at the median mass. At other masses it
    differs by a few percent, so a draw's M200 is measured from its lens, not read from MASSES.
    """
    masses, scatter, middle = physical.mass.table(), physical.concentration.table(), len(Z) // 2
    usual = scatter[middle] * masses**physical.mass_power * (1 + plane.z) ** physical.redshift_power
    m200 = 1e14 / plane.h70 * masses
    strengths, radii = nfw_scales(m200, usual, plane)
    others = nfw_scales(m200[middle], usual[middle] * scatter / scatter[middle], plane)
    boosts, sizes = (values / values[middle] for values in others)
    return np.array([m200, strengths, radii, sizes, boosts])


def _varies(role: Role) -> list[bool]:
    is_free = [not isinstance(distribution, Fixed) for distribution in (role.mass, role.size)]
    return [True, True, *is_free, role.ellipticity > 0, role.ellipticity > 0]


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
def other_family(family: Any, families: int, choice: Any) -> Any:
    """Another of the population's families, in the same make-up. `choice` is below families − 1."""
    own = family % families
    return family - own + (own + 1 + choice) % families


@portable
def centre_densities(squares: Any, error: float, share: float, wrong_error: float) -> Any:
    """The prior at these squared distances from a `Centre`: its parts if right, and if wrong."""
    right = (1 - share) * np.exp(-squares / (2 * error**2)) / (math.tau * error**2)
    return right, share * np.exp(-squares / (2 * wrong_error**2)) / (math.tau * wrong_error**2)


@kernel
def _table_of(prior: Prior, slot: int) -> int:
    return min(slot, prior.tables.shape[1] - 1)


@kernel
def strength(prior: Prior, state: Array, slot: int) -> float:
    """As the halo's mass gives it, without its size's boost."""
    mass = (state[slot_start(slot) + Z_MASS] - _Z_LOW) * _Z_DENSITY
    return interpolate(prior.tables[int(state[FAMILY]), _table_of(prior, slot), STRENGTHS], mass)


@kernel
def z_of(table: Array, value: float) -> tuple[float, float]:
    """The z at which a rising table holds this value, and its slope there. NaN if it never does."""
    if not table[0] < value < table[-1]:
        return np.nan, np.nan
    low = count_below(table, value) - 1
    rise = table[low + 1] - table[low]
    return _Z_LOW + (low + (value - table[low]) / rise) / _Z_DENSITY, rise * _Z_DENSITY


@kernel
def slope_at(table: Array, z: float) -> float:
    """Unlike that of `z_of`, it does not jump from one entry to the next."""
    place = (z - _Z_LOW) * _Z_DENSITY
    return (interpolate(table, place + 0.5) - interpolate(table, place - 0.5)) * _Z_DENSITY


@kernel
def fill_lens(prior: Prior, state: Array, slot: int, lens: Array) -> None:
    family, role, at = int(state[FAMILY]), role_of(slot), slot_start(slot)
    tables = prior.tables[family, _table_of(prior, slot)]
    mass = (state[at + Z_MASS] - _Z_LOW) * _Z_DENSITY  # as a place in the tables
    size = (state[at + Z_SIZE] - _Z_LOW) * _Z_DENSITY
    lens[X], lens[Y] = state[at + HALO_X], state[at + HALO_Y]
    lens[MASS] = interpolate(tables[MASSES], mass)
    lens[STRENGTH] = strength(prior, state, slot) * interpolate(tables[BOOSTS], size)
    lens[RADIUS] = interpolate(tables[RADII], mass) * interpolate(tables[SIZES], size)
    lens[A] = prior.ellipticity[family, role] * state[at + Z_A]
    lens[B] = prior.ellipticity[family, role] * state[at + Z_B]
    lens[PROFILE] = prior.profiles[family]


@entry
def _fill_lenses(prior: Prior, states: Matrix, lenses: Cube) -> None:
    prior_at = reference(prior)
    for index in range(len(states)):
        for slot in range(int(states[index, COUNT])):
            fill_lens(prior_at, states[index], slot, lenses[index, slot])
