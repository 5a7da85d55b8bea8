"""`evaluate`: cross-validate configs on the same folds."""

import dataclasses
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.batch.workers import Workers, workers
from darkworlds_cli.competition import comparison, submission
from darkworlds_cli.config import Config
from darkworlds_cli.errors import Failure, InputError, RunError
from darkworlds_cli.sky import Array, Labelled, Row, Sky, Truth
from darkworlds_cli.solver import Solver, random_for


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
    first, counts = configs[0][1], np.array([len(truth.positions) for _, truth in labelled])
    fold_of = stratified_folds(counts, folds, first.seed)
    taken, rows = comparison.resamples(len(labelled)), []
    baselines: dict[str, dict[str, Array]] = {mode: {} for mode in modes}
    with workers(first.jobs, None, len(labelled)) as pool:
        for name, config in configs:
            progress.say(f"Evaluating {name}")
            validation = _Validation(name, labelled, fold_of, pool, progress)
            solvers = validation.solvers(config, model, folds)
            likelihoods = validation.log_likelihoods(solvers)
            for mode in modes:
                trials, seconds = validation.trials(solvers, mode, seeds, likelihoods)
                row = {"config": name, "counts": mode, "seconds": seconds}
                rows.append(row | _summarise(trials, taken, baselines[mode]))
    folds_used = None if model else folds
    return {"skies": len(labelled), "folds": folds_used, "seeds": seeds, "results": rows}


@dataclass(frozen=True)
class _Validation:
    """One config's passes over the skies."""

    name: str
    labelled: Labelled
    fold_of: Array
    pool: Workers
    progress: Progress

    def solvers(self, config: Config, model: str | Path | None, folds: int) -> list[Solver]:
        """For each fold, a solver that was not trained on its skies."""
        trains = model is None and Solver(config, None).method.is_trainable
        start = Solver.of(config, config.section.starting_model if trains else model)
        start.compile(self.progress.say)
        if not trains:
            return [start] * folds
        jobs = [
            (start, [self.labelled[index] for index in np.flatnonzero(self.fold_of != fold)])
            for fold in range(folds)
        ]
        return self._each(_train, jobs, f"Training {self.name}")

    def log_likelihoods(self, solvers: list[Solver]) -> list[float | None]:
        return self._each(_log_likelihood, self._held_out(solvers), "Likelihoods")

    def trials(
        self, solvers: list[Solver], mode: str, seeds: int, likelihoods: list[float | None]
    ) -> tuple[list[comparison.Trial], float]:
        """A trial for each seed, and the median of their seconds."""
        config, truths = solvers[0].config, [truth for _, truth in self.labelled]
        trials, seconds = [], []
        for seed in range(config.seed, config.seed + seeds):
            seeded = [Solver(replace(config, seed=seed), solver.model) for solver in solvers]
            jobs = [
                (solver, sky, len(truth.positions) if mode == "given" else None)
                for solver, sky, truth in self._held_out(seeded)
            ]
            started = time.monotonic()
            answers, offers = map(list, zip(*self._each(_locate, jobs, self.name), strict=True))
            trials.append(comparison.Trial(answers, submission.decide(offers), truths, likelihoods))
            seconds.append(time.monotonic() - started)
        return trials, float(np.median(seconds))

    def _held_out(self, solvers: list[Solver]) -> list[tuple[Solver, Sky, Truth]]:
        return [(solvers[f], *pair) for f, pair in zip(self.fold_of, self.labelled, strict=True)]

    def _each(self, function: Callable[[Any], Any], jobs: list[Any], label: str) -> list[Any]:
        results = self.pool.map(function, range(len(jobs)), jobs.__getitem__)
        found = dict(self.progress.track(results, len(jobs), label))
        if failure := next((r for r in found.values() if isinstance(r, Failure)), None):
            raise _error(label, failure)
        return [found[index] for index in range(len(jobs))]


def _error(label: str, failure: Failure) -> Exception:
    message = f"{label}: {failure.reason}"
    if failure.traceback:  # there is no run folder to keep it in
        with tempfile.NamedTemporaryFile(
            "w", prefix="darkworlds-", suffix=".txt", delete=False
        ) as file:
            file.write(failure.traceback)
        message += f". This is a fault in darkworlds; the traceback is in {file.name}"
    return InputError(message) if failure.is_bad_input else RunError(message)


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


def _train(job: tuple[Solver, Labelled]) -> Solver:
    start, labelled = job
    return Solver(start.config, start.train(labelled).model)


def _locate(job: tuple[Solver, Sky, int | None]) -> tuple[Answer, submission.Offer]:
    solver, sky, count = job
    solver.check(sky.id, sky, count)
    _, answer = solver.solve(sky, count)
    return dataclasses.replace(answer, draws=None), submission.offer(answer, sky.footprint.width)


def _log_likelihood(job: tuple[Solver, Sky, Truth]) -> float | None:
    solver, sky, truth = job
    return solver.log_likelihood(sky, truth)
