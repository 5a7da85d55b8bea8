"""What labelled skies say about a population: positions are known, and often mass ratios."""

import math
from typing import Any

import numpy as np

from darkworlds_cli.lensing.distributions import Z
from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.packed_skies import PackedSkies
from darkworlds_cli.lensing.prior import (
    COUNT,
    FAMILY,
    MASSES,
    Z_A,
    Z_B,
    Z_MASS,
    Z_SIZE,
    Prior,
    role_of,
    slot_start,
    slots_of,
)
from darkworlds_cli.methods.bayesian.training.gibbs import jitter
from darkworlds_cli.sky import Array, Labelled, Truth

_BAND = 0.35  # in ln M: how near a bound a mass must be to move with it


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
    """Each sky's term of the posterior, for states whose positions are held at the truth.

    A state here holds ln M in place of each mass's normal, so that moving a bound moves no halo.
    """

    def __init__(self, labelled: Labelled, use_ratios: bool) -> None:
        self._packed = PackedSkies([sky for sky, _ in labelled])
        self._counts, self._on, self._positions = true_slots(labelled)
        ratios = np.full(self._on.shape, np.nan)
        if use_ratios:
            ratios[self._on] = np.concatenate([[np.nan, *mass_ratios(t)] for _, t in labelled])
        self._tied = np.nonzero(
            np.isfinite(ratios)
        )  # faint halos whose mass follows the main one's
        self._ratios = ratios[self._tied]
        self._free = self._on & np.isnan(ratios)

    def start(self, prior: Prior, rng: np.random.Generator) -> Array:
        states = prior.draw(self._positions, rng)
        states[:, COUNT] = self._counts
        states[:, FAMILY] = rng.integers(prior.families, size=len(states))
        for slot in range(self._on.shape[1]):
            masses = prior.tables[0, role_of(slot), MASSES]
            states[:, slot_start(slot) + Z_MASS] = np.log(masses.mean())
        return states

    def proposals(self, prior: Prior, rng: np.random.Generator) -> list[Any]:
        proposals = []
        for slot in range(self._on.shape[1]):
            varies, at = prior.varies[role_of(slot)], slot_start(slot)
            if varies[Z_MASS] and self._free[:, slot].any():
                proposals += [jitter([at + Z_MASS], 0.8, rng)] * (1 if slot else 3)
            if varies[Z_SIZE]:
                proposals.append(jitter([at + Z_SIZE], 2, rng))
            if varies[Z_A]:
                proposals.append(jitter([at + Z_A, at + Z_B], 2, rng))
        return proposals

    def carry(
        self, is_main: bool, is_upper: bool, old: float, new: float, states: Array
    ) -> tuple[Array, float]:
        """Stretch the masses near a bound along with it, or the nearest one would pin it down.

        The bound moves from `old` to `new`, as logarithms. Returns the states and the log Jacobian.
        """
        if abs(new - old) > _BAND:
            return states, 0.0
        offsets = np.full(self._on.shape, np.nan)  # from each free ln M to the one that is bounded
        if is_main:
            offsets[:, 0] = 0
        else:
            offsets[:, 1:][self._free[:, 1:]] = 0
            outermost = np.fmax if is_upper else np.fmin
            outermost.at(offsets[:, 0], self._tied[0], np.log(self._ratios))
        outwards, states = 1 if is_upper else -1, states.copy()
        pivot, log_masses = (old + new) / 2 - outwards * _BAND, slots_of(states)[..., Z_MASS]
        reach, stretch = log_masses + offsets - pivot, (new - pivot) / (old - pivot)
        moved = outwards * reach > 0
        log_masses[moved] += (stretch - 1) * reach[moved]
        return states, moved.sum() * math.log(stretch)

    def log_terms(self, prior: Prior, noise: NoiseValues, states: Array) -> Array:
        states = states.copy()
        halos = slots_of(states)
        terms = prior.log_shares[states[:, FAMILY].astype(int)]
        terms -= 0.5 * np.einsum("shz,shz->s", halos[..., Z_SIZE:], halos[..., Z_SIZE:])

        log_masses = halos[..., Z_MASS].copy()
        sky, slot = self._tied
        log_masses[sky, slot] = log_masses[sky, 0] + np.log(self._ratios)
        for role, slots in enumerate((slice(0, 1), slice(1, None))):
            if prior.varies[role, Z_MASS]:
                masses = prior.tables[0, role, MASSES]
                z, density = _normal_and_density(log_masses[:, slots], masses)
                terms += (density * self._on[:, slots]).sum(1)
                halos[:, slots, Z_MASS] = z

        skies = np.arange(len(states))
        return terms + self._packed.log_likelihoods(
            noise, prior.lenses(states), self._counts, skies
        )


def _normal_and_density(log_masses: Array, table: Array) -> tuple[Array, Array]:
    """The z that gives each mass, and the log density of ln M there."""
    table = np.log(table)
    inside = np.clip(log_masses, table[1], table[-2])
    z = np.interp(inside, table, Z)
    slope = np.interp(z, (Z[1:] + Z[:-1]) / 2, np.diff(table)) + 1e-300
    # A steep slope, not a wall, leads back from a start whose bounds exclude a known ratio.
    return z, -(z**2) / 2 - np.log(slope) - 1000 * np.abs(log_masses - inside)
