"""`stack`."""

from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing


def _parse_edges(_context: Any, _parameter: Any, text: str | None) -> list[float]:
    try:
        return [] if text is None else [*map(float, text.split(","))]
    except ValueError as error:
        raise click.BadParameter("give numbers with commas between, such as 20,28,45") from error


@click.command()
@click.argument("run", type=options.PATH)
@click.option("--by", metavar="COLUMN", help="Fit how mass follows this column of the targets.")
@click.option(
    "--bins",
    metavar="EDGE,...",
    callback=_parse_edges,
    help="Also weigh bins of that column, which start at these values.",
)
@options.output("stack", "The folder for the tables.")
@options.quiet
def stack(run: Path, by: str | None, bins: list[float], output: Path, quiet: bool) -> None:
    """Weigh a run's targets together: their mean mass, and how it follows a column.

    \b
    Examples:
      darkworlds stack outputs/clusters
      darkworlds stack outputs/clusters --by richness --bins 20,28,45
    """
    from darkworlds_cli.jobs.stack import stack_into
    from darkworlds_cli.runs.folder import RunFolder

    sample = stack_into(output, RunFolder(run), by, bins)
    if not quiet:
        printing.sample(sample)
        click.echo(f"Tables: {output}")
    printing.sample_warnings(sample)
