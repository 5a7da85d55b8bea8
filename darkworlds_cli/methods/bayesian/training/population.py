"""Learn a population's values from labelled skies, with each sky's unknowns sampled alongside."""

import functools
from typing import Any

import numpy as np

from darkworlds_cli.lensing.likelihoods import NoiseValues
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.lensing.prior import Prior, switch_family
from darkworlds_cli.methods.bayesian import diagnostics
from darkworlds_cli.methods.bayesian.settings import TrainingSettings
from darkworlds_cli.methods.bayesian.training.gibbs import WALKERS, Gibbs, Hierarchy
from darkworlds_cli.methods.bayesian.training.labelled import LabelledSkies
from darkworlds_cli.methods.bayesian.training.parameters import ANCHOR, FreeParameters
from darkworlds_cli.methods.interface import Training
from darkworlds_cli.sky import Array, Labelled


def train(
    labelled: Labelled, start: Population, settings: TrainingSettings, rng: np.random.Generator
) -> Training:
    parameters = FreeParameters(start, settings.fit)
    skies = LabelledSkies(labelled, settings.mass_ratios)

    @functools.lru_cache(maxsize=4)
    def as_tables(shared: bytes) -> tuple[Prior, NoiseValues]:
        model = parameters.model(parameters.named(np.frombuffer(shared)))
        return Prior.of(model.usual), NoiseValues.of(model.shapes)

    def log_terms(shared: Array, local: Array) -> Array:
        return skies.log_terms(*as_tables(shared.tobytes()), local)

    def carry(old: Array, new: Array, local: Array) -> tuple[Array, float]:
        index = int(np.argmax(old != new))
        role, *rest = settings.fit[index].split(".")
        if rest not in (["mass", "low"], ["mass", "high"]):
            return local, 0.0
        return skies.carry(role == "main", rest[1] == "high", old[index], new[index], local)

    prior = Prior.of(start.usual)
    shared = np.tile(parameters.start, (WALKERS, 1))
    local = np.array([skies.start(prior, rng) for _ in range(WALKERS)])
    hierarchy = Hierarchy(parameters.log_prior, log_terms, skies.proposals(prior, rng), carry)
    move = Gibbs(hierarchy, 0.1 * parameters.directions(), rng)
    if len(start.families) > 1:
        # Settle with random families first, or from a bad start one family takes every sky.
        shared, local = next(move.run(shared, local, settings.steps // 10, 1))
        hierarchy.proposals.append(_family_switch(len(start.families), rng))
    chain = move.run(shared, local, settings.steps // 3, settings.steps)
    anchored = settings.mass_ratios and ANCHOR in settings.fit
    named = parameters.tidied(parameters.named(np.array([shared for shared, _ in chain])), anchored)

    model = parameters.model({name: float(f"{np.median(v):.6g}") for name, v in named.items()})
    names = [name for name in settings.fit if np.ptp(named[name]) > 1e-9] or list(settings.fit)
    draws = np.stack([named[name] for name in names], 2)
    facts = {
        "acceptance": move.accepted / max(move.proposed, 1),
        "rhat": float(diagnostics.convergence(draws, WALKERS).rhat.max()),
    }
    return Training(model, diagnostics.summarise(names, draws), facts)


def _family_switch(families: int, rng: np.random.Generator) -> Any:
    def propose(states: Array) -> None:
        choices = rng.integers(families - 1, size=len(states))
        switch_family(states.T, families, choices, 0.15 * rng.standard_normal(len(states)))

    return propose
