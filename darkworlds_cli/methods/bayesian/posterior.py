"""One sky's posterior, and the cache that lets a move recompute only the halos it changed."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Counts
from darkworlds_cli.compiled.arrays import Cube, Integers, Mask, Matrix, Rows, Vector
from darkworlds_cli.compiled.references import reference
from darkworlds_cli.compiled.wrappers import entry, kernel, portable
from darkworlds_cli.lenses import LENS_COLUMNS
from darkworlds_cli.lensing import lens_field, maps
from darkworlds_cli.lensing.lens_field import FIELD_ROWS, aligned_zeros, pack, without_lenses
from darkworlds_cli.lensing.likelihoods import Fitted, NoiseValues, load_likelihood
from darkworlds_cli.lensing.likelihoods.dispatch import Kernels, log_likelihood
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAMILY,
    HALO_WIDTH,
    HALO_X,
    HALO_Y,
    Z_MASS,
    Prior,
    centre_densities,
    fill_lens,
    role_of,
    slot_start,
)
from darkworlds_cli.sky import Array, Box, Sky

SIGMA_RANGE = (0.02, 0.7)  # of a sky's fitted noise
CENTRE_COLUMNS = 5  # of a `Centre`: x, y, error, wrong_share and wrong_error
_LOG_ROOT_TAU = math.log(math.tau) / 2


def fit_sky(sky: Sky, count_prior: Counts, model: Population) -> Fitted:
    """The sky and its noise, as the model's likelihood takes them."""
    noise = model.shapes
    if fit := load_likelihood(noise.likelihood).fit:
        return fit(sky, noise, max(count_prior))
    if noise.refit_sigma:  # a first guess, which lensing makes a little too large
        noise = replace(noise, sigma=float(np.clip(sky.noise_level, *SIGMA_RANGE)))
    return Fitted(
        sky, NoiseValues.of(noise), 1.0, lambda lenses: maps.snr_map(without_lenses(sky, lenses))
    )


class Posterior(NamedTuple):
    """All that `log_posterior` needs, in a form that compiled code takes."""

    noise: NoiseValues
    prior: Prior
    galaxies: Rows  # packed
    size: int  # the number of galaxies, padding aside
    box: Box
    covered: Mask  # the footprint's cells
    log_area: float
    centres: Matrix  # [slot, CENTRE_COLUMNS] of listed halos. Without any, they may be anywhere
    log_counts: Vector  # the prior of each count, from 0 to the number of slots

    @classmethod
    def of(cls, fitted: Fitted, count_prior: Counts, model: Population) -> "Posterior":
        sky = fitted.sky
        centres = [[each.position.real, each.position.imag, *each[1:4]] for each in sky.centres]
        planes = sky.depth.plane, *(each.plane for each in sky.centres[1:])
        log_counts = np.full(max(*count_prior, 1) + 1, -np.inf)
        for count, probability in count_prior.items():
            log_counts[count] = math.log(probability)
        return cls(
            fitted.noise,
            Prior.of(model, fitted.unit, planes),
            pack(sky),
            len(sky),
            sky.footprint.box,
            np.ascontiguousarray(sky.footprint.covered),
            math.log(sky.footprint.area),
            np.reshape(centres, (-1, CENTRE_COLUMNS)).astype(float),
            log_counts,
        )

    @property
    def slots(self) -> int:
        return len(self.log_counts) - 1

    def with_sigma(self, sigma: float) -> "Posterior":
        return self._replace(noise=self.noise._replace(sigma=sigma))


class Cache(NamedTuple):
    """Two lens fields for each slot: the current state's, and a spare for proposals."""

    kernels: Kernels
    fields: Annotated[Array, "float32", 4]  # [slot, copy, row, galaxy]
    lenses: Cube  # [slot, copy, LENS_COLUMNS]: what each field was cast from
    current: Integers  # [slot]: the current state's copy
    proposed: Integers  # [slot]: the last proposal's copy
    trial: Matrix  # [slot, LENS_COLUMNS]: the last proposal's lenses
    total: Rows  # the summed field

    @classmethod
    def of(cls, posterior: Posterior) -> "Cache":
        slots, width = posterior.slots, posterior.galaxies.shape[1]
        columns = len(LENS_COLUMNS)
        return cls(
            Kernels.of(posterior.noise, posterior.prior.profiles),
            aligned_zeros(slots, 2, FIELD_ROWS, width),
            np.full((slots, 2, columns), np.nan),
            np.zeros(slots, np.int64),
            np.zeros(slots, np.int64),
            np.zeros((slots, columns)),
            aligned_zeros(FIELD_ROWS, width),
        )


@kernel
def cell_value(grid: Array, box: Box, x: float, y: float) -> float:
    """The value at a point of a grid [y, x] that spans the box, or 0 outside the box."""
    left, bottom, width, height = box
    across, up = (x - left) / width, (y - bottom) / height
    if not (0 <= across < 1 and 0 <= up < 1):
        return 0.0
    return grid[int(up * grid.shape[0]), int(across * grid.shape[1])]


@kernel
def log_normals(prior: Prior, state: Array, slot: int) -> float:
    """The prior of a halo's standard normals. Those that change nothing are left out."""
    total = 0.0
    for offset in range(Z_MASS, HALO_WIDTH):
        if prior.varies[role_of(slot), offset]:
            total -= 0.5 * state[slot_start(slot) + offset] ** 2 + _LOG_ROOT_TAU
    return total


@kernel
def log_prior(posterior: Posterior, state: Array) -> float:
    """ln p(count) + ln p(family) + each halo's: that of its position, and of its normals."""
    count = int(state[COUNT])
    total = posterior.log_counts[count] + posterior.prior.log_shares[int(state[FAMILY])]
    for slot in range(count):
        x, y = state[slot_start(slot) + HALO_X], state[slot_start(slot) + HALO_Y]
        if not cell_value(posterior.covered, posterior.box, x, y):
            return -math.inf
        total += log_normals(posterior.prior, state, slot) + log_position_prior(
            posterior, slot, x, y
        )
    return total


@portable
def log_position_prior(posterior: Posterior, slot: int, x: Any, y: Any) -> Any:
    """Inside the footprint: uniform, or else about the listed centre."""
    if not len(posterior.centres):
        return -posterior.log_area
    listed_x, listed_y, error, share, wrong_error = posterior.centres[slot]
    squares = (x - listed_x) ** 2 + (y - listed_y) ** 2
    right, wrong = centre_densities(squares, error, share, wrong_error)
    return np.log(right + wrong)


@kernel
def log_posterior(posterior: Posterior, cache: Cache, state: Array) -> float:
    """The log of prior × likelihood. Call `adopt` afterwards if the state becomes the current."""
    prior = log_prior(posterior, state)
    if prior == -math.inf:
        return prior
    count, galaxies, profiles = int(state[COUNT]), posterior.galaxies, cache.kernels.profiles
    if not count:
        lens_field.clear(cache.total)
    for slot in range(count):
        lens, copy = cache.trial[slot], cache.current[slot]
        fill_lens(posterior.prior, state, slot, lens)
        if not _same(lens, cache.lenses[slot, copy]):  # only a changed halo is cast again
            copy = 1 - copy
            lens_field.cast(profiles, galaxies, lens, cache.fields[slot, copy])
            assign(cache.lenses[slot, copy], lens)
        cache.proposed[slot] = copy
        lens_field.add(cache.fields[slot, copy], cache.total, slot == 0)
    return prior + log_likelihood(
        cache.kernels.likelihood,
        galaxies,
        posterior.size,
        posterior.box,
        posterior.noise,
        profiles,
        cache.trial[:count],
        cache.total,
    )


@kernel
def adopt(cache: Cache) -> None:
    assign(cache.current, cache.proposed)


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


def log_posteriors(posterior: Posterior, states: Array) -> Array:
    """Of whole states [walker, number]."""
    values = np.empty(len(states))
    _evaluate(posterior, Cache.of(posterior), np.ascontiguousarray(states), values)
    return values


class ContinuousPosterior:
    """The log posterior at one count, of only the continuous numbers that change a lens.

    emcee's own moves need that. The family is discrete, so it is summed out.
    """

    def __init__(self, posterior: Posterior, count: int) -> None:
        self.columns = np.concatenate([posterior.prior.free_columns(n) for n in range(count)])
        self._posterior = posterior
        self._blanks = np.zeros((posterior.prior.families, slot_start(posterior.slots)))
        self._blanks[:, COUNT], self._blanks[:, FAMILY] = count, range(posterior.prior.families)

    def __call__(self, points: Array) -> Array:
        """From points [walker, column]."""
        return np.logaddexp.reduce(self._in_each_family(points)[1], axis=1)

    def states(self, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Whole states, with each family drawn given its point, and their log posteriors."""
        states, values = self._in_each_family(points)
        chosen = np.arange(len(points)), np.argmax(values + rng.gumbel(size=values.shape), axis=1)
        return states[chosen], values[chosen]

    def _in_each_family(self, points: Array) -> tuple[Array, Array]:
        """States [point, family, number], and their log posteriors [point, family]."""
        states = np.tile(self._blanks, (len(points), 1, 1))
        states[..., self.columns] = points[:, None]
        values = log_posteriors(self._posterior, states.reshape(-1, states.shape[2]))
        return states, values.reshape(states.shape[:2])


@entry
def _evaluate(posterior: Posterior, cache: Cache, states: Matrix, values: Vector) -> None:
    posterior_at, cache_at = reference(posterior), reference(cache)
    for walker in range(len(states)):
        values[walker] = log_posterior(posterior_at, cache_at, states[walker])
