"""`run`."""

from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing


@click.command(cls=options.Grouped)
@click.argument("data", required=False, type=options.PATH)
@options.config("bayesian")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="The folder.  [default: outputs/run, or outputs/demo-CONFIG]",
)
@options.model("Use this model (a file, or a shipped one's name) and skip training.")
@options.effort
@options.batch
@options.conventions
def run(
    data: Path | None,
    config: str,
    output: Path | None,
    model: str | None,
    halos: Any,
    scheduler: str | None,
    overwrite: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Do everything: train, locate, submit, score and report.

    DATA is a folder or zip laid out as the competition's. Without it, a few dozen skies are
    simulated. Running again resumes.

    \b
    Example:
      darkworlds run data -o outputs/kaggle
    """
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.jobs.run import CompetitionJob
    from darkworlds_cli.runs.state import REPORT, SUBMISSION

    settings, own_model, _ = options.configured(config, flags)
    output = output or Path("outputs", "run" if data else f"demo-{Path(config).stem}")
    job = CompetitionJob(
        settings, output, model or own_model, halos, overwrite, scheduler, Progress(quiet)
    )
    result = job.on_data(data) if data else job.on_simulated_skies()

    for batch in result.batches.values():
        printing.batch(batch, quiet)
    if not quiet:
        if result.score:
            kind = (
                "in-sample, as the model was trained on them"
                if result.in_sample
                else "not trained on in this run"
            )
            click.echo(f"\nThe training skies ({kind}):" if data else "\nSimulated skies:")
            printing.score(result.score)
        click.echo()
        if (output / SUBMISSION).exists():
            skies = "test" if "test" in result.batches else "training" if data else "simulated"
            click.echo(f"Submission for the {skies} skies: {output / SUBMISSION}")
        click.echo(f"Report: {output / REPORT}")
        if data is None:
            click.echo(
                "These skies are simulated. For real ones, put the files of Kaggle's Observing "
                "Dark Worlds in data/,\nthen use `scripts/run data` or `darkworlds run data`."
            )
    if any(batch.failed for batch in result.batches.values()):
        raise SystemExit(1)
