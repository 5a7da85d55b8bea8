"""Learn a population's values from labelled skies, with each sky's unknowns sampled alongside."""

import functools
from typing import Any

import numpy as np

from darkworlds_cli.bayes import diagnostics
from darkworlds_cli.bayes.gibbs import WALKERS, Gibbs, Hierarchy
from darkworlds_cli.bayes.labelled import LabelledSkies
from darkworlds_cli.bayes.settings import Trainer
from darkworlds_cli.bayes.values import ANCHOR, Values
from darkworlds_cli.lensing.likelihoods import Noise
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import FAMILY, FIRST, Z_MASS, Prior
from darkworlds_cli.sky import Array, Labelled, Training


def train(
    labelled: Labelled, start: Population, settings: Trainer, rng: np.random.Generator
) -> Training:
    values = Values(start, settings.fit)
    skies = LabelledSkies(labelled, settings.mass_ratios)

    @functools.lru_cache(maxsize=4)
    def compile_model(shared: bytes) -> tuple[Prior, Noise]:
        model = values.model(values.named(np.frombuffer(shared)))
        return Prior.of(model), Noise.of(model.shapes)

    def log_terms(shared: Array, local: Array) -> Array:
        return skies.log_terms(*compile_model(shared.tobytes()), local)

    def carry(old: Array, new: Array, local: Array) -> tuple[Array, float]:
        index = int(np.argmax(old != new))
        role, *rest = settings.fit[index].split(".")
        if rest not in (["mass", "low"], ["mass", "high"]):
            return local, 0.0
        return skies.carry(role == "main", rest[1] == "high", old[index], new[index], local)

    prior = Prior.of(start)
    shared = np.tile(values.start, (WALKERS, 1))
    local = np.array([skies.start(prior, rng) for _ in range(WALKERS)])
    hierarchy = Hierarchy(values.log_prior, log_terms, skies.proposals(prior, rng), carry)
    move = Gibbs(hierarchy, 0.1 * values.directions(), rng)
    if len(start.families) > 1:
        # Settle with random families first, or from a bad start one family takes every sky.
        shared, local = next(move.run(shared, local, settings.steps // 10, 1))
        hierarchy.proposals.append(_family_switch(len(start.families), rng))
    chain = move.run(shared, local, settings.steps // 3, settings.steps)
    anchored = settings.mass_ratios and ANCHOR in settings.fit
    named = values.tidied(values.named(np.array([shared for shared, _ in chain])), anchored)

    model = values.model({name: float(f"{np.median(v):.6g}") for name, v in named.items()})
    names = [name for name in settings.fit if np.ptp(named[name]) > 1e-9] or list(settings.fit)
    draws = np.stack([named[name] for name in names], 2)
    facts = {
        "acceptance": move.accepted / max(move.proposed, 1),
        "rhat": float(diagnostics.rhat(draws, WALKERS).max()),
    }
    return Training(model, diagnostics.summarise(names, draws), facts)


def _family_switch(families: int, rng: np.random.Generator) -> Any:
    def propose(states: Array) -> None:
        states[:, FAMILY] = (states[:, FAMILY] + rng.integers(1, families, len(states))) % families
        states[:, FIRST + Z_MASS] += 0.15 * rng.standard_normal(len(states))

    return propose
