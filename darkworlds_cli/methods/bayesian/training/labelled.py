"""What labelled skies say about a population: positions are known, and often mass ratios.

Each sky's other unknowns are held as standard normal numbers ξ, laid out as a `lensing.prior`
state. A main halo's mass and ellipticity are not read off the prior, but off a Gaussian fit to its
own likelihood times the prior. Then ξ says almost nothing about the population's values, so those
can take long steps: when a bound on mass moves, only the masses near it move along.
"""

import math
from typing import Annotated

import numpy as np

from darkworlds_cli.compiled.arrays import Matrix, Vector
from darkworlds_cli.compiled.fastmath import clip
from darkworlds_cli.compiled.wrappers import entry, kernel
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.distributions import Z
from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.likelihoods.dispatch import PackedSkies
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAINT,
    FAMILY,
    FIRST_HALO,
    MAIN,
    MASSES,
    RADII,
    SIZES,
    STRENGTHS,
    Z_A,
    Z_B,
    Z_MASS,
    Prior,
    slope_at,
    slot_start,
    slots_of,
    z_of,
)
from darkworlds_cli.sky import Array, Labelled, Truth

_FIT_STEPS = 0.12, 0.06, 0.06  # of the signal, a and b
_LEAST_PRECISION = 4.0  # of the signal

# A main halo's likelihood is fitted in a, b and its signal. Each fit is a Gaussian,
# exp(slope·v − precision·v² / 2), and `fits` holds them: [(slope, precision), sky, family, v].
SIGNAL, A, B = range(3)
Fits = Annotated[Array, "float64", 4]


def true_slots(labelled: Labelled) -> tuple[Array, Array, Array]:
    """Each sky's count, which slots are on [sky, slot], and their true complex positions."""
    counts = np.array([len(truth.positions) for _, truth in labelled])
    on = np.arange(counts.max()) < counts[:, None]
    positions = np.zeros(on.shape, complex)
    positions[on] = np.concatenate([truth.positions for _, truth in labelled])
    return counts, on, positions


def mass_ratios(truth: Truth) -> Array:
    """The faint halos' masses over the main one's, from the reference point. NaN if unclear."""
    faint = len(truth.positions) - 1
    unclear = np.full(faint, np.nan)
    if faint not in (1, 2):
        return unclear
    offsets = truth.positions - truth.reference  # their mass-weighted sum is zero
    system = np.array([offsets[1:].real, offsets[1:].imag])
    ratios, _, _, gains = np.linalg.lstsq(system, [-offsets[0].real, -offsets[0].imag])
    rounding = 0.05
    fits = abs(offsets[0] + offsets[1:] @ ratios) < rounding
    is_sharp = rounding < 0.05 * gains.min() * ratios.min()  # false if the halos are in a line
    return ratios if fits and is_sharp and ratios.max() <= 1 else unclear


class LabelledSkies:
    """Each sky's term of the posterior, for states whose positions are held at the truth."""

    def __init__(self, labelled: Labelled, use_ratios: bool) -> None:
        self._packed = PackedSkies([sky for sky, _ in labelled])
        self._counts, on, self._positions = true_slots(labelled)
        self._skies = np.arange(len(labelled))
        ratios = np.full(on.shape, np.nan)
        if use_ratios:
            ratios[on] = np.concatenate([[np.nan, *mass_ratios(t)] for _, t in labelled])
        self._log_ratios = np.log(ratios)
        self.is_free = on & np.isnan(ratios)  # [sky, slot]: whose mass is its own
        self.is_on = on

    def start(self, prior: Prior, rng: np.random.Generator) -> Array:
        """Random states, with fits that say little."""
        states = prior.draw(self._positions, rng)
        states[:, COUNT] = self._counts
        states[:, FAMILY] = rng.integers(prior.families, size=len(states))
        self._fits = np.zeros((2, len(states), prior.families, 3))
        self._fits[0, ..., SIGNAL] = _LEAST_PRECISION * tabled_signals(prior, len(Z) // 2)
        self._fits[1, ..., SIGNAL] = _LEAST_PRECISION
        return states

    def log_terms(self, prior: Prior, noise: NoiseValues, states: Array) -> Array:
        """Up to a constant, and relative to the standard normal density of ξ."""
        placed, log_priors = place(prior, self._fits, self._log_ratios, states)
        return log_priors + self._log_likelihoods(prior, noise, prior.lenses(placed))

    def _log_likelihoods(self, prior: Prior, noise: NoiseValues, lenses: Lenses) -> Array:
        return self._packed.log_likelihoods(
            noise, prior.profiles, lenses, self._counts, self._skies
        )

    def fit(self, prior: Prior, noise: NoiseValues, states: Array) -> None:
        """Fit each sky's likelihood, in each family, by a parabola about the last fit's centre."""
        centres = states.copy()
        slots_of(centres)[..., Z_MASS:] = 0
        for family in range(prior.families):
            centres[:, FAMILY] = family
            lenses = prior.lenses(place(prior, self._fits, self._log_ratios, centres)[0])
            here, main = self._log_likelihoods(prior, noise, lenses), lenses[:, 0]
            values = signal(main.strength, main.radius), main.a, main.b
            for which, (value, step) in enumerate(zip(values, _FIT_STEPS, strict=True)):
                below, above = (
                    self._log_likelihoods(prior, noise, _shifted(lenses, which, s))
                    for s in (-step, step)
                )
                least = _LEAST_PRECISION if which == SIGNAL else 1.0
                precision = np.maximum((2 * here - below - above) / step**2, least)
                shift = np.clip((above - below) / (2 * step * precision), -4 * step, 4 * step)
                self._fits[:, :, family, which] = (value + shift) * precision, precision


def _shifted(lenses: Lenses, which: int, step: float) -> Lenses:
    lenses = Lenses(lenses.values.copy())
    if which == SIGNAL:
        lenses.strength[:] *= math.exp(step)
    else:
        (lenses.a if which == A else lenses.b)[:, 0] += step
    return lenses


def signal(strength: Array, radius: Array) -> Array:
    """About what a halo's shear fixes, since a wider halo needs more strength."""
    return np.log(strength / np.sqrt(radius))


def tabled_signals(prior: Prior, places: int | slice) -> Array:
    """Each family's, for a main halo of the median size, at these places in the tables of mass."""
    tables = prior.tables[:, MAIN]
    radii = tables[:, RADII, places] * tables[0, SIZES, len(Z) // 2]
    return signal(tables[:, STRENGTHS, places], radii)


def place(prior: Prior, fits: Array, log_ratios: Array, states: Array) -> tuple[Array, Array]:
    """The states with z for ξ, and each one's log prior, with the Jacobian, less ξ's log density.

    `log_ratios` [sky, slot] ties a faint halo's mass to the main one's, or is NaN.
    """
    states, log_priors = states.copy(), prior.log_shares[states[:, FAMILY].astype(int)]
    if spread := prior.ellipticity[0, MAIN]:
        _place_ellipticities(spread, fits, states, log_priors)
    if prior.varies[MAIN, Z_MASS]:
        ends = tabled_signals(prior, slice(None, None, len(Z) - 1))
        tables = np.log(prior.tables[0, :, MASSES])
        tied = log_ratios if prior.varies[FAINT, Z_MASS] else np.full_like(log_ratios, np.nan)
        _place_masses((tables, ends), fits, tied, states, log_priors)
    return states, log_priors


@entry
def _place_ellipticities(spread: float, fits: Fits, states: Matrix, log_priors: Vector) -> None:
    for sky, state in enumerate(states):
        for fitted, at in ((A, FIRST_HALO + Z_A), (B, FIRST_HALO + Z_B)):
            slope, precision = fits[:, sky, int(state[FAMILY]), fitted]
            xi, variance = state[at], 1 / (1 + precision * spread**2)
            state[at] = spread * slope * variance + math.sqrt(variance) * xi
            log_priors[sky] += (xi**2 - state[at] ** 2 + math.log(variance)) / 2


@entry
def _place_masses(
    model: tuple[Matrix, Matrix], fits: Fits, log_ratios: Matrix, states: Matrix, log_priors: Vector
) -> None:
    """`model` is each role's table of ln M, and each family's signals at the main table's ends."""
    main, faint, ends = model[0][MAIN], model[0][FAINT], model[1]
    for sky, state in enumerate(states):
        # The signal is a straight line in ln M, so its fit gives one of ln M.
        first, last = ends[int(state[FAMILY]), 0], ends[int(state[FAMILY]), 1]
        power = (last - first) / (main[-1] - main[0])
        power = power if abs(power) > 0.05 else 0.05
        slope, precision = fits[:, sky, int(state[FAMILY]), SIGNAL]
        mean, sd = main[0] + (slope / precision - first) / power, 1 / math.sqrt(precision)

        low, high = main[1], main[-2]
        for ratio in log_ratios[sky]:
            if not math.isnan(ratio):
                low, high = max(low, faint[1] - ratio), min(high, faint[-2] - ratio)
        xi, high = state[FIRST_HALO + Z_MASS], max(high, low + 0.01)
        log_mass, log_density = _cut_logistic(xi, mean, sd / abs(power), low, high)
        log_priors[sky] += _set_mass(state, 0, log_mass, main) - log_density
        for slot, ratio in enumerate(log_ratios[sky]):
            if not math.isnan(ratio):
                log_priors[sky] += _set_mass(state, slot, log_mass + ratio, faint)


@kernel
def _cut_logistic(
    xi: float, mean: float, sd: float, low: float, high: float
) -> tuple[float, float]:
    """Map a standard normal to a logistic distribution that is cut off, and give its log density.

    It is close to a Gaussian, but its heavier tails forgive a poor fit.
    """
    scale, mean = 0.6 * sd, clip(mean, low - 5 * sd, high + 5 * sd)
    first = 1 / (1 + math.exp((mean - low) / scale))
    inside = 1 / (1 + math.exp((mean - high) / scale)) - first
    share = clip(first + inside * math.erfc(-xi / math.sqrt(2)) / 2, 1e-15, 1 - 1e-15)
    density = share * (1 - share) / (scale * inside)
    return mean + scale * math.log(share / (1 - share)), math.log(density)


@kernel
def _set_mass(state: Array, slot: int, log_mass: float, table: Array) -> float:
    """Give a halo the z at which `table` holds this ln M. Returns the log density of ln M there."""
    inside = clip(log_mass, table[1], table[-2])
    z = state[slot_start(slot) + Z_MASS] = z_of(table, inside)[0]
    # A steep slope, not a wall, leads back from a start whose bounds exclude a known ratio.
    return -(z**2) / 2 - math.log(slope_at(table, z)) - 1000 * abs(log_mass - inside)
