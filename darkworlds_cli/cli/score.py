"""`score`."""

import json
from pathlib import Path

import click

from darkworlds_cli.cli import options, printing

_FIGURES = {"score": ".3f", "F": ".0f", "G": ".3f"}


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
    rows = []
    for file, result in zip(files, results, strict=True):
        row = {"file": str(file)}
        row |= {key: printing.interval(result["intervals"][key], f) for key, f in _FIGURES.items()}
        for key in ("score", "F") if "difference" in result else ():
            row[f"{key} - first"] = printing.interval(
                result["difference"][key], "+" + _FIGURES[key]
            )
        rows.append(row)
    click.echo(f"On {results[0]['skies']:,} skies, with 95% bootstrap intervals. Lower is better.")
    click.echo(printing.table(rows))
