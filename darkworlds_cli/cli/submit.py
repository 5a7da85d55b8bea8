"""`submit`."""

from pathlib import Path

import click

from darkworlds_cli.cli import options, printing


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
    printing.written(f"Submission for {job.submit(run, destination):,} skies", destination, quiet)
