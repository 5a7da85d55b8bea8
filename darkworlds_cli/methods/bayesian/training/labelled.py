"""What labelled skies say about a population: positions are known, and often mass ratios.

Each sky's other unknowns are held as standard normal numbers ξ, laid out as a `lensing.prior`
state. A main halo's mass and ellipticity are not read off the prior, though, but off a Gaussian fit
to its own likelihood times the prior. Then ξ says almost nothing about the population's values, so
those can take long steps: when a bound on mass moves, only the masses near it move along.
"""

import math

import numpy as np
from scipy import special

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.distributions import Z
from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.packed_skies import PackedSkies
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAINT,
    FAMILY,
    MAIN,
    MASSES,
    RADII,
    SIZES,
    STRENGTHS,
    Z_A,
    Z_B,
    Z_MASS,
    Prior,
    slots_of,
)
from darkworlds_cli.sky import Array, Labelled, Truth

# A main halo's likelihood is fitted in a, b and its signal, ln(strength / √radius). That is about
# what its shear fixes, since a wider halo needs more strength.
_SIGNAL, _A, _B = range(3)
_FIT_STEPS = 0.12, 0.06, 0.06
_MIDDLES = (Z[1:] + Z[:-1]) / 2
_LEAST_PRECISION = 4.0  # of the signal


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
        self._tied = np.nonzero(
            np.isfinite(ratios)
        )  # faint halos whose mass follows the main one's
        self._log_ratios = np.log(ratios[self._tied])
        self._least_log_ratio = np.log(np.where(np.isnan(ratios), np.inf, ratios).min(1))
        self._most_log_ratio = np.where(np.isnan(ratios), -np.inf, np.log(ratios)).max(1)
        self.is_free = on & np.isnan(ratios)  # [sky, slot]: whose mass is its own
        self.is_on = on
        # Each Gaussian is exp(slope·v − precision·v² / 2): [(slope, precision), sky, family, v].
        self.fits = np.empty(0)

    def start(self, prior: Prior, rng: np.random.Generator) -> Array:
        states = prior.draw(self._positions, rng)
        states[:, COUNT] = self._counts
        states[:, FAMILY] = rng.integers(prior.families, size=len(states))
        self.fits = np.zeros((2, len(states), prior.families, 3))
        self.fits[1, ..., _SIGNAL] = _LEAST_PRECISION
        middle = _tabled_signals(prior, len(Z) // 2)
        self.fits[0, ..., _SIGNAL] = _LEAST_PRECISION * middle
        return states

    def log_terms(self, prior: Prior, noise: NoiseValues, states: Array) -> Array:
        """Up to a constant, and relative to the standard normal density of ξ."""
        lenses, log_priors = self._lenses(prior, states)
        return log_priors + self._log_likelihoods(noise, lenses)

    def _log_likelihoods(self, noise: NoiseValues, lenses: Lenses) -> Array:
        return self._packed.log_likelihoods(noise, lenses, self._counts, self._skies)

    def fit(self, prior: Prior, noise: NoiseValues, states: Array) -> None:
        """Fit each sky's likelihood, in each family, by a parabola about the last fit's centre."""
        centres, fits = states.copy(), self.fits.copy()
        slots_of(centres)[..., Z_MASS:] = 0
        for family in range(prior.families):
            centres[:, FAMILY] = family
            lenses = self._lenses(prior, centres)[0]
            here = self._log_likelihoods(noise, lenses)
            values = (
                _signal(lenses.strength[:, 0], lenses.radius[:, 0]),
                lenses.a[:, 0],
                lenses.b[:, 0],
            )
            for which, (value, step) in enumerate(zip(values, _FIT_STEPS, strict=True)):
                below, above = (
                    self._log_likelihoods(noise, _shifted(lenses, which, s)) for s in (-step, step)
                )
                least = _LEAST_PRECISION if which == _SIGNAL else 1.0
                precision = np.maximum((2 * here - below - above) / step**2, least)
                peak = value + np.clip(
                    (above - below) / (2 * step * precision), -4 * step, 4 * step
                )
                fits[:, :, family, which] = peak * precision, precision
        self.fits = fits

    def _lenses(self, prior: Prior, states: Array) -> tuple[Lenses, Array]:
        """Also each sky's log prior, with the Jacobian from ξ, less ξ's own log density."""
        states, families = states.copy(), states[:, FAMILY].astype(int)
        halos, (slopes, precisions) = slots_of(states), self.fits[:, self._skies, families]
        log_priors = prior.log_shares[families]
        if spread := prior.ellipticity[0, MAIN]:
            xi = halos[:, 0, Z_A : Z_B + 1]
            variance = 1 / (1 + precisions[:, _A:] * spread**2)
            z = spread * slopes[:, _A:] * variance + np.sqrt(variance) * xi
            log_priors += (xi**2 - z**2 + np.log(variance)).sum(1) / 2
            xi[:] = z
        if prior.varies[MAIN, Z_MASS]:
            gaussian = (
                slopes[:, _SIGNAL] / precisions[:, _SIGNAL],
                precisions[:, _SIGNAL] ** -0.5,
            )
            log_priors += self._place_masses(prior, families, *gaussian, halos[..., Z_MASS])
        return prior.lenses(states), log_priors

    def _place_masses(
        self, prior: Prior, families: Array, mean: Array, sd: Array, z: Array
    ) -> Array:
        """Turn the main halos' ξ, in z [sky, slot], into their prior's z, and set the tied halos'.

        `mean` and `sd` are of the signal. Returns the log prior over the log density of the draw.
        """
        main, faint = np.log(prior.tables[0, :, MASSES])
        ends = _tabled_signals(prior, slice(None, None, len(Z) - 1))
        powers = (ends[:, 1] - ends[:, 0]) / (main[-1] - main[0])
        power = np.where(np.abs(powers) > 0.05, powers, 0.05)[families]
        mean, sd = main[0] + (mean - ends[families, 0]) / power, sd / np.abs(power)
        low, high = np.full(len(z), main[1]), np.full(len(z), main[-2])
        if is_tied := prior.varies[FAINT, Z_MASS] and len(self._log_ratios):
            low = np.maximum(low, faint[1] - self._least_log_ratio)
            high = np.minimum(high, faint[-2] - self._most_log_ratio)
        log_mass, log_density = _cut_logistic(z[:, 0], mean, sd, low, np.maximum(high, low + 0.01))
        z[:, 0], log_priors = _normal_and_density(log_mass, main)
        if is_tied:
            sky, _ = self._tied
            z[self._tied], of_tied = _normal_and_density(log_mass[sky] + self._log_ratios, faint)
            log_priors += np.bincount(sky, of_tied, len(z))
        return log_priors - log_density


def _signal(strength: Array, radius: Array) -> Array:
    return np.log(strength / np.sqrt(radius))


def _tabled_signals(prior: Prior, places: int | slice) -> Array:
    """Each family's, for a main halo of the median size, at these places in the tables of mass."""
    tables = prior.tables[:, MAIN]
    return _signal(
        tables[:, STRENGTHS, places], tables[:, RADII, places] * tables[0, SIZES, len(Z) // 2]
    )


def _shifted(lenses: Lenses, which: int, step: float) -> Lenses:
    lenses = Lenses(lenses.values.copy())
    if which == _SIGNAL:
        lenses.strength[:] *= math.exp(step)
    else:
        (lenses.a if which == _A else lenses.b)[:, 0] += step
    return lenses


def _cut_logistic(
    xi: Array, mean: Array, sd: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    """Map standard normals to a logistic distribution that is cut off, and give its log density.

    It is close to a Gaussian, but its heavier tails forgive a poor fit.
    """
    scale, mean = 0.6 * sd, np.clip(mean, low - 5 * sd, high + 5 * sd)
    first, last = special.expit((low - mean) / scale), special.expit((high - mean) / scale)
    share = np.clip(first + (last - first) * special.ndtr(xi), 1e-15, 1 - 1e-15)
    return mean + scale * special.logit(share), np.log(
        share * (1 - share) / (scale * (last - first))
    )


def _normal_and_density(log_masses: Array, table: Array) -> tuple[Array, Array]:
    """The z that gives each ln M in a table of them, and the log density of ln M there."""
    inside = np.clip(log_masses, table[1], table[-2])
    z = np.interp(inside, table, Z)
    slope = np.interp(z, _MIDDLES, table[1:] - table[:-1]) + 1e-300
    # A steep slope, not a wall, leads back from a start whose bounds exclude a known ratio.
    return z, -(z**2) / 2 - np.log(slope) - 1000 * np.abs(log_masses - inside)
