"""Learn a population's values from labelled skies, with each sky's unknowns sampled alongside."""

import functools
import math
from typing import Any

import msgspec
import numpy as np

from darkworlds_cli.bayes import diagnostics
from darkworlds_cli.bayes.gibbs import WALKERS, Gibbs, Hierarchy, jitter
from darkworlds_cli.bayes.settings import Trainer
from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.batch import Batch
from darkworlds_cli.lensing.distributions import Z
from darkworlds_cli.lensing.likelihoods import Noise
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import COUNT, FAMILY, FIRST, SLOT, Z_A, Z_MASS, Z_SIZE, Prior
from darkworlds_cli.sky import Array, Labelled, Training, Truth


def train(
    labelled: Labelled, start: Population, settings: Trainer, rng: np.random.Generator
) -> Training:
    values = Values(start, settings.fit)
    skies = LabelledSkies(labelled, settings.mass_ratios)

    @functools.lru_cache(maxsize=4)
    def compile_model(shared: bytes) -> tuple[Prior, Noise]:
        model = values.model(values.natural(np.frombuffer(shared)))
        return Prior.of(model), Noise.of(model.shapes)

    def log_terms(shared: Array, local: Array) -> Array:
        return skies.log_terms(*compile_model(shared.tobytes()), local)

    prior = Prior.of(start)
    shared = np.tile(values.start, (WALKERS, 1))
    local = np.array([skies.start(prior, rng) for _ in range(WALKERS)])
    hierarchy = Hierarchy(values.log_prior, log_terms, skies.proposals(prior, rng))
    move = Gibbs(hierarchy, np.full(len(values.start), 0.1), rng)
    if len(start.families) > 1:
        # Settle with random families first, or from a bad start one family takes every sky.
        shared, local = next(move.run(shared, local, settings.steps // 10, 1))
        hierarchy.proposals.append(_family_switch(len(start.families), rng))
    chain = move.run(shared, local, settings.steps // 3, settings.steps)
    draws = values.natural(np.array([shared for shared, _ in chain]))

    model = values.model(np.median(draws, axis=(0, 1)))
    facts = {
        "acceptance": move.accepted / max(move.proposed, 1),
        "rhat": float(diagnostics.rhat(draws, WALKERS).max()),
    }
    return Training(model, diagnostics.summarise(list(settings.fit), draws), facts)


class Values:
    """The values being fitted, as a vector: powers as they are, and all else as logarithms."""

    def __init__(self, model: Population, names: tuple[str, ...]) -> None:
        self._tree = msgspec.to_builtins(model)
        known = dict(_leaves(self._tree))
        if not names or not set(names) <= set(known):
            raise InputError(f"bayesian.training.fit must list some of: {', '.join(known)}")
        self._places = [known[name] for name in names]
        self._is_log = np.array([not name.endswith(("_power", ".mean")) for name in names])
        start = np.array([section[key] for section, key in self._places], float)
        if zero := [
            name for name, bad in zip(names, self._is_log & (start <= 0), strict=True) if bad
        ]:
            raise InputError(f"{zero[0]} is 0 in the starting model; start it above 0 to fit it")
        self.start = np.log(start, out=start.copy(), where=self._is_log)

    def natural(self, vector: Array) -> Array:
        return np.where(self._is_log, np.exp(vector), vector)

    def model(self, natural: Array) -> Population:
        for (section, key), value in zip(self._places, natural.tolist(), strict=True):
            section[key] = value
        return msgspec.convert(self._tree, Population)

    def log_prior(self, vector: Array) -> float:
        """Wide normals about the start: they matter only when the skies are very few."""
        try:
            self.model(self.natural(vector))
        except msgspec.ValidationError:
            return -math.inf
        return -0.5 * float(np.sum(((vector - self.start) / np.where(self._is_log, 1, 0.4)) ** 2))


def _leaves(tree: dict[str, Any], prefix: str = "") -> Any:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif isinstance(value, float):
            yield prefix + key, (tree, key)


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
        self._batch = Batch([sky for sky, _ in labelled])
        self._counts = np.array([len(truth.positions) for _, truth in labelled])
        self._on = np.arange(self._counts.max()) < self._counts[:, None]
        self._positions = np.zeros(self._on.shape, complex)
        self._positions[self._on] = np.concatenate([truth.positions for _, truth in labelled])
        ratios = np.full(self._on.shape, np.nan)
        if use_ratios:
            ratios[self._on] = np.concatenate([[np.nan, *mass_ratios(t)] for _, t in labelled])
        self._tied = np.nonzero(np.isfinite(ratios))
        self._ratios = ratios[self._tied]
        self._free = self._on & np.isnan(ratios)

    def start(self, prior: Prior, rng: np.random.Generator) -> Array:
        states = prior.draw(self._positions, rng)
        states[:, COUNT] = self._counts
        states[:, FAMILY] = rng.integers(len(prior.profiles), size=len(states))
        return states

    def proposals(self, prior: Prior, rng: np.random.Generator) -> list[Any]:
        blocks = [[FIRST + Z_MASS]] * 2
        for slot in range(self._on.shape[1]):
            varies, at = prior.varies[min(slot, 1)], FIRST + SLOT * slot
            blocks += [[at + Z_MASS]] * int(slot and varies[Z_MASS] and self._free[:, slot].any())
            blocks += [[at + Z_SIZE]] * int(varies[Z_SIZE])
            blocks += [[at + Z_A, at + Z_A + 1]] * int(2 * varies[Z_A])
        return [jitter(block, 1.5, rng) for block in blocks]

    def log_terms(self, prior: Prior, noise: Noise, states: Array) -> Array:
        states = states.copy()
        halos = states[:, FIRST:].reshape(len(states), -1, SLOT)
        terms = prior.log_shares[states[:, FAMILY].astype(int)]
        terms -= 0.5 * np.einsum("shz,shz->s", halos[..., Z_MASS:], halos[..., Z_MASS:])

        # A tied halo's mass is no longer free: the density of its known ratio joins the term.
        sky, slot = self._tied
        main_table, faint_table = prior.tables[0, :, 0]
        main = np.interp(halos[sky, 0, Z_MASS], Z, main_table)
        mass = np.clip(main * self._ratios, faint_table[1], faint_table[-2])
        z = np.interp(mass, faint_table, Z)
        slope = np.interp(z, _MIDPOINTS, np.diff(faint_table)) + 1e-300
        # A steep slope, not a wall, leads back from a start whose bounds exclude a ratio.
        excess = np.abs(np.log(main * self._ratios / mass))
        terms += np.bincount(sky, np.log(main / slope) - z**2 / 2 - 2000 * excess, len(terms))
        states[sky, FIRST + SLOT * slot + Z_MASS] = z

        skies = np.arange(len(states))
        return terms + self._batch.log_likelihoods(noise, prior.lenses(states), self._counts, skies)


_MIDPOINTS = (Z[1:] + Z[:-1]) / 2


def _family_switch(families: int, rng: np.random.Generator) -> Any:
    def propose(states: Array) -> None:
        states[:, FAMILY] = (states[:, FAMILY] + rng.integers(1, families, len(states))) % families
        states[:, FIRST + Z_MASS] += 0.4 * rng.standard_normal(len(states))

    return propose
