"""`evaluate`: cross-validate configs on the same folds."""

import dataclasses
import functools
import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import Answer
from darkworlds_cli.batch.compiling import compile_now
from darkworlds_cli.batch.local_pool import LocalPool
from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.catalogues.clusters.targets import Known
from darkworlds_cli.competition import submission
from darkworlds_cli.competition.score import Outcome, count_calibration, estimate, resamples
from darkworlds_cli.errors import InputError
from darkworlds_cli.methods.interface import Each
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Array, Labelled, Row, Sky, Truth
from darkworlds_cli.solving.checks import check_pixel_sky
from darkworlds_cli.solving.solver import Solver, random_for

HeldOut = tuple[Solver, Sky, Truth]  # a labelled sky, and a solver that was not trained on it


@dataclass(frozen=True)
class Contender:
    """One config to evaluate. All have the same skies, each read as its config says."""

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
    contenders: Sequence[Contender],
    folds: int = 5,
    seeds: int = 1,
    modes: Sequence[str] = ("given", "hidden"),
    progress: Progress = SILENT,
) -> Row:
    """Each figure is a mean over `seeds`."""
    first, size = contenders[0], len(contenders[0].labelled)
    starts = [Solver.starting(contender.config, contender.model) for contender in contenders]
    any_trains = any(trains for _, trains in starts)
    if any_trains and size < folds:
        raise InputError(f"{folds} folds need at least {folds} skies; lower --folds")
    counts = np.array([len(truth.positions) for _, truth in first.labelled])
    fold_of = stratified_folds(counts, folds, first.config.seed)
    pool, taken, rows = LocalPool(first.config.jobs), resamples(size), []
    baselines: dict[str, dict[str, Array]] = {mode: {} for mode in modes}
    for contender, (start, trains) in zip(contenders, starts, strict=True):
        name, labelled, seed = contender.name, contender.labelled, start.config.seed
        progress.say(f"Evaluating {name}")
        compile_now(start.method.compiled + start.method.compiled_for_training, pool, progress)
        solvers = [start] * folds
        if trains:
            others = (itertools.compress(labelled, fold_of != fold) for fold in range(folds))
            jobs = [(start, list(skies)) for skies in others]
            solvers = pool.each(_train, jobs, f"Training {name}", progress)
        held_out = [(solvers[f], *pair) for f, pair in zip(fold_of, labelled, strict=True)]
        likelihoods = pool.each(_log_likelihood, held_out, "Likelihoods", progress)
        each = functools.partial(pool.each, label=name, progress=progress)
        for mode in modes:
            passes = [_pass(held_out, likelihoods, mode, seed + n, each) for n in range(seeds)]
            outcomes, seconds = zip(*passes, strict=True)
            row: Row = {"config": name, "counts": mode, "seconds": float(np.median(seconds))}
            row["fixed_model"] = None if trains else start.config.section.model
            rows.append(row | _summarise(outcomes, taken, baselines[mode]))
    return {"skies": size, "folds": folds if any_trains else None, "seeds": seeds, "results": rows}


def _pass(
    held_out: list[HeldOut], likelihoods: list[float | None], mode: str, seed: int, each: Each
) -> tuple[Outcome, float]:
    """Solve every sky once. Also returns the seconds that it took."""
    config, started = replace(held_out[0][0].config, seed=seed), time.monotonic()
    jobs = [
        (Solver(config, solver.model), sky, len(truth.positions) if mode == "given" else None)
        for solver, sky, truth in held_out
    ]
    answers, offers = map(list, zip(*each(_locate, jobs), strict=True))
    truths = [truth for *_, truth in held_out]
    outcome = Outcome(answers, submission.decide(offers), truths, likelihoods)
    return outcome, time.monotonic() - started


def _summarise(outcomes: Sequence[Outcome], taken: Array, baseline: dict[str, Array]) -> Row:
    """The first config's figures fill `baseline`, and the others' are set against it."""
    each_seed = [outcome.figures(taken) for outcome in outcomes]
    figures = {key: np.mean([seed[key] for seed in each_seed], axis=0) for key in each_seed[0]}
    row: Row = {key: estimate(values) for key, values in figures.items()}
    row["difference"] = {
        key: estimate(figures[key] - baseline[key]) for key in figures if key in baseline
    }
    row["count_calibration"] = count_calibration(outcomes[0].answers, outcomes[0].truths)
    if not baseline:
        baseline |= figures
    return row


def _train(job: tuple[Solver, Labelled]) -> Solver:
    start, labelled = job
    return Solver(start.config, start.train(labelled).model)


def _locate(job: tuple[Solver, Sky, int | None]) -> tuple[Answer, submission.Offer]:
    solver, sky, count = job
    check_pixel_sky(solver, sky.id, sky, Known(count))
    answer = solver.solve(sky, count)
    return dataclasses.replace(answer, draws=None), submission.offer(answer, sky.footprint.box)


def _log_likelihood(job: HeldOut) -> float | None:
    solver, sky, truth = job
    return solver.log_likelihood(sky, truth)
