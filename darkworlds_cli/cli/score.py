"""`score`."""

import json
from pathlib import Path

import click

from darkworlds_cli.cli import options, printing


@click.command()
@click.argument("file", type=options.PATH)
@options.truth(required=True)
@options.as_json
def score(file: Path, truth: Path, as_json: bool) -> None:
    """Score a submission by the competition's metric.

    \b
    Example:
      darkworlds score outputs/submission.csv --truth data/Training_halos.csv
    """
    from darkworlds_cli.jobs.score import score_file

    figures = score_file(file, truth)
    if as_json:
        click.echo(json.dumps(figures, indent=2))
    else:
        printing.score(figures)
