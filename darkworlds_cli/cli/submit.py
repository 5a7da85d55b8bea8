"""`submit`."""

from pathlib import Path

import click

from darkworlds_cli.cli import options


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
    from darkworlds_cli.jobs import submit as job
    from darkworlds_cli.runs.folder import OWN_FILES

    options.protect(output, *(run / name for name in OWN_FILES))
    skies = job.submit(run, output)
    if not quiet:
        click.echo(f"Submission for {skies:,} skies: {output}")
