"""`simulate`."""

from pathlib import Path

import click

from darkworlds_cli.cli import options


@click.command()
@options.output("simulated", "The folder.")
@click.option(
    "--skies", type=click.IntRange(1, 10**6), default=60, show_default=True, help="Labelled skies."
)
@click.option(
    "--test-skies",
    type=click.IntRange(0, 10**6),
    default=0,
    help="Skies with a count alone.  [default: 0]",
)
@click.option(
    "--galaxies", type=click.IntRange(1, 2 * 10**6), help="In each sky.  [default: 300 to 740]"
)
@options.model("The model to draw from.  [default: the shipped physical one]")
@options.seed
@options.quiet
def simulate(
    output: Path,
    skies: int,
    test_skies: int,
    galaxies: int | None,
    model: str | None,
    seed: int | None,
    quiet: bool,
) -> None:
    """Make labelled skies, in the competition's layout.

    \b
    Example:
      darkworlds simulate --skies 300 -o outputs/simulated
    """
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.jobs import simulate as job

    seed = 1 if seed is None else seed
    job.Simulation(output, skies, test_skies, galaxies, model or "bayesian", seed).run(
        Progress(quiet)
    )
    if not quiet:
        click.echo(f"{skies + test_skies:,} simulated skies: {output}")
