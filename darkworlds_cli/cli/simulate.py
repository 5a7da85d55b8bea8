"""`simulate`."""

from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options
from darkworlds_cli.errors import counted


def _parse_counts(_context: Any, _parameter: Any, text: str) -> tuple[int, ...]:
    counts = [part.strip() for part in text.split(",")]
    if not set(counts) <= set("0123"):
        raise click.BadParameter("give numbers from 0 to 3 with commas between, such as 0,2")
    return tuple(map(int, counts))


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
@click.option(
    "--counts",
    default="1,2,3",
    show_default=True,
    callback=_parse_counts,
    help="The skies take these numbers of halos in turn.",
)
@click.option("--comparable", is_flag=True, help="Make every halo like the main one, not faint.")
@click.option(
    "--noise",
    type=click.FloatRange(0.001, 0.7),
    help="The shapes' scatter.  [default: the model's]",
)
@click.option(
    "--field",
    "side",
    type=click.FloatRange(1, 1e9),
    default=4200,
    show_default=True,
    help="Its side, in pixels.",
)
@click.option(
    "--survey",
    type=click.FloatRange(0.2, 10),
    metavar="DEGREES",
    help="Make a survey of this side instead: survey.fits, and its truth in survey_halos.csv.",
)
@options.model("The model to draw from.  [default: the shipped physical one]")
@options.seed
@options.quiet
def simulate(output: Path, quiet: bool, **settings: Any) -> None:
    """Make labelled skies like the competition's, or a survey.

    \b
    Examples:
      darkworlds simulate --skies 300 -o outputs/simulated
      darkworlds simulate --noise 0.3 --counts 0,2 --comparable -o outputs/other
      darkworlds simulate --survey 2 -o outputs/survey
    """
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.jobs.simulate import Simulation

    job = Simulation(
        output, **{name: value for name, value in settings.items() if value is not None}
    )
    job.run(Progress(quiet))
    if not quiet:
        made = counted(job.skies + job.test_skies, "simulated sky", "simulated skies")
        click.echo(f"{'A simulated survey' if job.survey else made}: {output}")
