"""Learn a population's values from labelled skies, with each sky's unknowns sampled alongside."""

from typing import Any

import numpy as np

from darkworlds_cli.lensing.population import Population
from darkworlds_cli.methods.bayesian import diagnostics
from darkworlds_cli.methods.bayesian.settings import TrainingSettings
from darkworlds_cli.methods.bayesian.training.approximation import Approximation, Trial
from darkworlds_cli.methods.bayesian.training.chain import run_chain
from darkworlds_cli.methods.bayesian.training.labelled import LabelledSkies
from darkworlds_cli.methods.bayesian.training.parameters import FreeParameters
from darkworlds_cli.methods.interface import Each, Training
from darkworlds_cli.sky import Labelled

_ANCHOR = "main.mass.high"  # mass ratios leave the unit of mass arbitrary, so this one fixes it
_MOST_TRIALS = 10_000  # to fit the approximation to: more would only take memory
_PATIENCE, _MOST_STEPS = 6, 20  # times the settings'


def train(
    labelled: Labelled,
    start: Population,
    settings: TrainingSettings,
    rng: np.random.Generator,
    each: Each,
) -> Training:
    fit = tuple(name for name in settings.fit if name != _ANCHOR or not settings.mass_ratios)
    parameters = FreeParameters(start, fit or settings.fit)
    skies = LabelledSkies(labelled, settings.mass_ratios)
    states: list[Any] = rng.spawn(settings.chains)
    chains, steps = np.empty((0, settings.chains, len(parameters.names))), settings.steps
    trials: list[Trial] = []
    taken = 0
    while True:
        segments = each(run_chain, [(skies, parameters, s, steps) for s in states])
        states = [segment.state for segment in segments]
        chains = np.concatenate([chains, np.stack([segment.draws for segment in segments], 1)])
        named = parameters.with_unit_shares(parameters.named(chains))
        draws = np.stack([named[name] for name in parameters.names], 2)
        found = diagnostics.convergence(draws, settings.chains)
        rhat = float(found.rhat.max())
        taken += steps
        if rhat <= diagnostics.MAX_RHAT or taken >= _MOST_STEPS * settings.steps:
            break
        # Go on, with proposals that use all that every chain has learnt.
        trials += [trial for segment in segments for trial in segment.trials]
        steps, approximation = settings.steps // 2, Approximation.of(trials[-_MOST_TRIALS:])
        # Chains this slow were still climbing when their warm-up ended, so it is done once more.
        restarts = len(chains) == taken >= _PATIENCE * settings.steps
        for state in states:
            state.approximation, state.slowness = approximation, found.bulk_ess**-2
            state.needs_warm_up = restarts
        if restarts:
            chains, trials, steps = chains[:0], [], settings.steps

    model = parameters.model({name: float(f"{np.median(v):.6g}") for name, v in named.items()})
    facts = {
        "acceptance": float(np.mean([segment.acceptance for segment in segments])),
        "rhat": rhat,
    }
    warning = ""
    if rhat > diagnostics.MAX_RHAT:
        warning = f"Training did not converge (R-hat {rhat:.2f}); raise bayesian.training.steps"
    return Training(model, diagnostics.summarise(list(parameters.names), draws), facts, warning)
