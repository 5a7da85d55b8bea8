"""`submit`, `score` and `evaluate`: the competition's submissions and its metric."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing
from darkworlds_cli.cli.printing import Row
from darkworlds_cli.errors import counted

_MAIN = {"score": ".3f", "F": ".0f", "G": ".3f", "count_accuracy": ".0%"}
_TRUST = {
    "plain_F": ".1f",
    "expected_F": ".1f",
    "main_median": ".1f",
    "main_r68": ".1%",
    "main_r95": ".1%",
    "faint_r68": ".1%",
    "faint_r95": ".1%",
    "log_loss": ".3f",
    "log_likelihood": ".2f",
    "converged": ".0%",
}


@click.command()
@click.argument("run", type=options.PATH)
@options.output("submission.csv", "The submission.")
@options.quiet
def submit(run: Path, output: Path, quiet: bool) -> None:
    """Write a run's Kaggle submission.

    Sampled answers are shifted together to minimise the expected score. No truth is read.

    \b
    Example:
      darkworlds submit outputs/test -o outputs/submission.csv
    """
    from darkworlds_cli.competition.labels import is_written_submission
    from darkworlds_cli.jobs import submit as job
    from darkworlds_cli.jobs.outputs import Output

    destination = Output(output, "submission", is_written_submission)
    skies = counted(job.submit(run, destination), "sky", "skies")
    printing.written(f"Submission for {skies}", destination, quiet)


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH)
@options.truth(required=True)
@click.option("--subset", is_flag=True, help="Score just the skies that every file has.")
@options.as_json
def score(files: tuple[Path, ...], truth: Path, subset: bool, as_json: bool) -> None:
    """Score submissions by the competition's metric, and compare them.

    FILES are submissions or run folders. Each after the first is compared with the first, sky by
    sky, so that luck in the skies cancels.

    \b
    Examples:
      darkworlds score outputs/submission.csv --truth data/Training_halos.csv
      darkworlds score outputs/train mine.csv --truth data/Training_halos.csv
    """
    from darkworlds_cli.jobs.score import score_files

    results = score_files(files, truth, subset)
    if as_json:
        named = [{"file": str(file)} | row for file, row in zip(files, results, strict=True)]
        click.echo(json.dumps(named if len(files) > 1 else results[0], indent=2))
        return
    if len(files) == 1:
        printing.score(results[0])
        click.echo()
    rows = [
        {"file": str(file)} | _intervals(result["intervals"]) | _differences(result)
        for file, result in zip(files, results, strict=True)
    ]
    skies = counted(results[0]["skies"], "sky", "skies")
    click.echo(f"On {skies}, with 95% bootstrap intervals. Lower is better.")
    click.echo(printing.table(rows))


@click.command(cls=options.Grouped)
@options.skies
@options.truth(required=True)
@options.config(["bayesian"], multiple=True)
@click.option(
    "--folds", type=click.IntRange(2), default=5, show_default=True, help="Stratified by count."
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="Average over this many seeds.",
)
@click.option(
    "--only", type=click.Choice(["given", "hidden"]), help="Only with the counts given, or hidden."
)
@options.model("Score this model as it is, with no training and no folds.")
@options.effort
@options.seed
@options.jobs
@options.conventions
@options.as_json
@options.quiet
def evaluate(
    skies: tuple[Path, ...],
    truth: Path,
    config: tuple[str, ...],
    folds: int,
    seeds: int,
    only: str | None,
    model: str | None,
    as_json: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Compare configs by cross-validation on the same folds.

    \b
    Example:
      darkworlds evaluate data/Train_Skies --truth data/Training_halos.csv \\
        -c bayesian -c subtraction
    """
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.competition.labels import truth_in
    from darkworlds_cli.jobs import evaluate as job
    from darkworlds_cli.jobs.inputs import find_labelled

    labels = truth_in(truth)
    labels = dataclasses.replace(labels, read=functools.cache(labels.read))  # it may be a pipe
    contenders, readings = [], {}
    for name in config:
        settings, own_model, _ = options.configured(name, flags)
        if settings.input not in readings:
            readings[settings.input] = find_labelled(skies, labels, settings)
        contenders.append(
            job.Contender(name, settings, readings[settings.input], model or own_model)
        )
    modes = [only] if only else ["given", "hidden"]
    results = job.evaluate(contenders, folds, seeds, modes, Progress(quiet))
    if as_json:
        click.echo(json.dumps(results, indent=2))
    else:
        _print_evaluation(results)


def _print_evaluation(results: Row) -> None:
    scheme = (
        f"{results['folds']}-fold cross-validation"
        if results["folds"]
        else "Scored without training"
    )
    seeds = f", averaged over {results['seeds']} seeds" if results["seeds"] > 1 else ""
    click.echo(f"{scheme} on {results['skies']} skies{seeds}, with 95% bootstrap intervals")
    for config, model in {row["config"]: row["fixed_model"] for row in results["results"]}.items():
        if model:
            click.echo(f"{config} uses the model {model} as it is, with no cross-validation")
    main, trust = [], []
    for result in sorted(results["results"], key=lambda row: row["counts"]):
        name = {"config": result["config"], "counts": result["counts"]}
        seconds = {"seconds": f"{result['seconds']:.1f}"}
        main.append(name | _intervals(result) | seconds | _differences(result))
        figures = {
            key.replace("_", " "): format(result[key]["value"], form)
            for key, form in _TRUST.items()
            if key in result
        }
        trust.append(name | figures)
    click.echo(printing.table(main))
    click.echo("\nThe answers in halos.csv, and how far to trust them (--json has the intervals)")
    click.echo(printing.table(trust))


def _intervals(figures: Row) -> Row:
    shown = (key for key in _MAIN if key in figures)
    return {key.replace("_", " "): printing.interval(figures[key], _MAIN[key]) for key in shown}


def _differences(result: Row) -> Row:
    """From the table's first row, which itself has none."""
    gaps = result.get("difference", {})
    shown = (key for key in ("score", "F") if key in gaps)
    return {f"{key} - first": printing.interval(gaps[key], "+" + _MAIN[key]) for key in shown}
