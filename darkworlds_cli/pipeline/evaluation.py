"""`evaluate`: cross-validate configs on the same folds."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.metric import comparison
from darkworlds_cli.pipeline import methods, submission
from darkworlds_cli.pipeline.config import Config
from darkworlds_cli.pipeline.methods import Solver, random_for
from darkworlds_cli.pipeline.models import Model, load_model
from darkworlds_cli.pipeline.progress import SILENT, Progress
from darkworlds_cli.pipeline.workers import Failure, workers
from darkworlds_cli.sky import Answer, Array, Labelled, Row, Sky, Truth


def stratified_folds(counts: Array, folds: int, seed: int) -> Array:
    """Each sky's fold: shuffled, then dealt out in order of count."""
    order = random_for(seed, "folds").permutation(len(counts))
    fold_of = np.empty(len(counts), int)
    fold_of[order[np.argsort(counts[order], kind="stable")]] = np.arange(len(counts)) % folds
    return fold_of


def evaluate(
    labelled: Labelled,
    configs: Sequence[tuple[str, Config]],
    folds: int = 5,
    seeds: int = 1,
    modes: Sequence[str] = ("given", "hidden"),
    model: str | Path | None = None,
    progress: Progress = SILENT,
) -> Row:
    """Each figure is a mean over `seeds`. A `model` is scored as it is, with no training."""
    if model is None and len(labelled) < folds:
        raise InputError(f"{folds} folds need at least {folds} skies; lower --folds")
    truths, first = [truth for _, truth in labelled], configs[0][1]
    fold_of = stratified_folds(np.array([len(t.positions) for t in truths]), folds, first.seed)
    taken, rows = comparison.resamples(len(labelled)), []
    baselines: dict[str, dict[str, Array]] = {}
    with workers(first.jobs, None, len(labelled)) as pool:

        def each(function: Callable[[Any], Any], arguments: list[Any], label: str) -> list[Any]:
            results = pool.map(function, range(len(arguments)), arguments.__getitem__)
            found = dict(progress.track(results, len(arguments), label))
            if failure := next((r for r in found.values() if isinstance(r, Failure)), None):
                raise InputError(f"{label}: {failure.reason}")
            return [found[index] for index in range(len(arguments))]

        for name, config in configs:
            progress.say(f"Evaluating {name}")
            start = Solver.of(config, model or config.section.training.start)
            start.compile(progress)
            if model is None and methods.is_trainable(config):
                kept = [
                    [p for p, f in zip(labelled, fold_of, strict=True) if f != k]
                    for k in range(folds)
                ]
                models = each(
                    _train, [(part, config, start.model) for part in kept], f"Training {name}"
                )
            else:
                models = [load_model(model or config.section.model, config.method)] * folds
            likelihoods = []
            if isinstance(start.model, Population):
                held_out = [
                    (*pair, Solver(config, models[fold]))
                    for pair, fold in zip(labelled, fold_of, strict=True)
                ]
                likelihoods = each(_log_likelihood, held_out, "Likelihoods")

            for mode in modes:
                trials, seconds = [], []
                for seed in range(config.seed, config.seed + seeds):
                    solvers = [Solver(replace(config, seed=seed), trained) for trained in models]
                    jobs = [
                        (sky, len(truth.positions) if mode == "given" else None, solvers[fold])
                        for (sky, truth), fold in zip(labelled, fold_of, strict=True)
                    ]
                    started = time.monotonic()
                    answers, offers = map(list, zip(*each(_locate, jobs, name), strict=True))
                    trials.append(comparison.Trial(answers, submission.decide(offers), truths))
                    seconds.append(time.monotonic() - started)
                    for answer, value in zip(answers, likelihoods, strict=False):
                        answer.facts["log_likelihood"] = value
                row = {"config": name, "counts": mode, "seconds": float(np.median(seconds))}
                rows.append(row | _summarise(trials, taken, baselines.setdefault(mode, {})))
    return {
        "skies": len(labelled),
        "folds": None if model else folds,
        "seeds": seeds,
        "results": rows,
    }


def _summarise(trials: list[comparison.Trial], taken: Array, baseline: dict[str, Array]) -> Row:
    """The first config's figures fill `baseline`, and the others' are set against it."""
    each_seed = [trial.figures(taken) for trial in trials]
    figures = {key: np.mean([seed[key] for seed in each_seed], axis=0) for key in each_seed[0]}
    row: Row = {key: comparison.estimate(values) for key, values in figures.items()}
    row["difference"] = {
        key: comparison.estimate(figures[key] - baseline[key]) for key in figures if key in baseline
    }
    row["count_calibration"] = comparison.count_calibration(trials[0].answers, trials[0].truths)
    if not baseline:
        baseline |= figures
    return row


def _train(job: tuple[Labelled, Config, Model]) -> Model:
    return methods.train(*job).model


def _locate(job: tuple[Sky, int | None, Solver]) -> tuple[Answer, Any]:
    sky, count, solver = job
    answer = solver.locate(sky, count)
    return Answer(answer.halos, answer.facts), submission.options_for(answer, sky.field.width)


def _log_likelihood(job: tuple[Sky, Truth, Solver]) -> float:
    sky, truth, solver = job
    return solver.log_likelihood(sky, truth)
