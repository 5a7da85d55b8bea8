"""`evaluate`: cross-validate configs on the same folds."""

import dataclasses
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
from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.competition import comparison, submission
from darkworlds_cli.errors import InputError
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Array, Labelled, Row, Sky, Truth
from darkworlds_cli.solving.solver import Solver, random_for


@dataclass(frozen=True)
class Entry:
    """One config to evaluate. All entries have the same skies, each read as its config says."""

    name: str
    config: Config
    labelled: Labelled
    model: str | Path | None = None  # scored as it is, with no training


def stratified_folds(counts: Array, folds: int, seed: int) -> Array:
    """Each sky's fold: shuffled, then dealt out in order of count."""
    order = random_for(seed, "folds").permutation(len(counts))
    fold_of = np.empty(len(counts), int)
    fold_of[order[np.argsort(counts[order], kind="stable")]] = np.arange(len(counts)) % folds
    return fold_of


def evaluate(
    entries: Sequence[Entry],
    folds: int = 5,
    seeds: int = 1,
    modes: Sequence[str] = ("given", "hidden"),
    progress: Progress = SILENT,
) -> Row:
    """Each figure is a mean over `seeds`."""
    first, size = entries[0], len(entries[0].labelled)
    starts = [Solver.starting(entry.config, entry.model) for entry in entries]
    any_trains = any(trains for _, trains in starts)
    if any_trains and size < folds:
        raise InputError(f"{folds} folds need at least {folds} skies; lower --folds")
    counts = np.array([len(truth.positions) for _, truth in first.labelled])
    fold_of = stratified_folds(counts, folds, first.config.seed)
    taken, rows = comparison.resamples(size), []
    baselines: dict[str, dict[str, Array]] = {mode: {} for mode in modes}
    with workers(first.config.jobs, None, size) as pool:
        for entry, (start, trains) in zip(entries, starts, strict=True):
            progress.say(f"Evaluating {entry.name}")
            start.compile(progress.say)
            validation = _Validation(entry.name, entry.labelled, fold_of, pool, progress)
            solvers = validation.trained(start, folds) if trains else [start] * folds
            likelihoods = validation.log_likelihoods(solvers)
            fixed = {"fixed_model": None if trains else start.config.section.model}
            for mode in modes:
                trials, seconds = validation.trials(solvers, mode, seeds, likelihoods)
                row = {"config": entry.name, "counts": mode, "seconds": seconds} | fixed
                rows.append(row | _summarise(trials, taken, baselines[mode]))
    return {"skies": size, "folds": folds if any_trains else None, "seeds": seeds, "results": rows}


@dataclass(frozen=True)
class _Validation:
    """One config's passes over the skies."""

    name: str
    labelled: Labelled
    fold_of: Array
    pool: Workers
    progress: Progress

    def trained(self, start: Solver, folds: int) -> list[Solver]:
        """For each fold, a solver that was not trained on its skies."""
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
        return self.pool.each(function, jobs, label, self.progress)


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
    solver.check(sky.id, sky, Known(count))
    answer = solver.solve(sky, count)
    return dataclasses.replace(answer, draws=None), submission.offer(answer, sky.footprint.box)


def _log_likelihood(job: tuple[Solver, Sky, Truth]) -> float | None:
    solver, sky, truth = job
    return solver.log_likelihood(sky, truth)
