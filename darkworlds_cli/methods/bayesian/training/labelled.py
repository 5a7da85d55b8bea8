"""What labelled skies say about a population: positions are known, and often mass ratios.

Each sky's other unknowns are held as standard normal numbers ξ, laid out as a `lensing.prior`
state. `placing.py` says what they stand for.
"""

import math

import numpy as np

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.distributions import Z
from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.packed_skies import PackedSkies
from darkworlds_cli.lensing.prior import COUNT, FAMILY, Z_MASS, Prior, slots_of
from darkworlds_cli.methods.bayesian.training.placing import (
    SIGNAL,
    A,
    place,
    signal,
    tabled_signals,
)
from darkworlds_cli.sky import Array, Labelled, Truth

_FIT_STEPS = 0.12, 0.06, 0.06  # of the signal, a and b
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
        self._log_ratios = np.log(ratios)
        self.is_free = on & np.isnan(ratios)  # [sky, slot]: whose mass is its own
        self.is_on = on
        self.fits = np.empty(0)  # as `placing.py` takes them

    def start(self, prior: Prior, rng: np.random.Generator) -> Array:
        states = prior.draw(self._positions, rng)
        states[:, COUNT] = self._counts
        states[:, FAMILY] = rng.integers(prior.families, size=len(states))
        self.fits = np.zeros((2, len(states), prior.families, 3))
        self.fits[1, ..., SIGNAL] = _LEAST_PRECISION
        middle = tabled_signals(prior, len(Z) // 2)
        self.fits[0, ..., SIGNAL] = _LEAST_PRECISION * middle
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
                signal(lenses.strength[:, 0], lenses.radius[:, 0]),
                lenses.a[:, 0],
                lenses.b[:, 0],
            )
            for which, (value, step) in enumerate(zip(values, _FIT_STEPS, strict=True)):
                below, above = (
                    self._log_likelihoods(noise, _shifted(lenses, which, s)) for s in (-step, step)
                )
                least = _LEAST_PRECISION if which == SIGNAL else 1.0
                precision = np.maximum((2 * here - below - above) / step**2, least)
                peak = value + np.clip(
                    (above - below) / (2 * step * precision), -4 * step, 4 * step
                )
                fits[:, :, family, which] = peak * precision, precision
        self.fits = fits

    def _lenses(self, prior: Prior, states: Array) -> tuple[Lenses, Array]:
        states, log_priors = place(prior, self.fits, self._log_ratios, states)
        return prior.lenses(states), log_priors


def _shifted(lenses: Lenses, which: int, step: float) -> Lenses:
    lenses = Lenses(lenses.values.copy())
    if which == SIGNAL:
        lenses.strength[:] *= math.exp(step)
    else:
        (lenses.a if which == A else lenses.b)[:, 0] += step
    return lenses
