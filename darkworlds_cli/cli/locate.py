"""`infer` and `subtract`: one pipeline, with different default presets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing
from darkworlds_cli.errors import InputError

_BY_POSITIONS = "cluster for tables with RA and Dec, else bayesian"


def _options(command: str, preset: str | None) -> options.Decorator:
    return options.together(
        options.skies,
        click.option(
            "--counts",
            type=options.PATH,
            help="A counts or truth file.  [default: the competition's file beside the skies]",
        ),
        options.model("A file that `train` wrote.  [default: the preset's shipped model]"),
        options.config(preset, True if preset else _BY_POSITIONS),
        options.output(command, "The run folder. Running again resumes it."),
        options.batch,
        click.option("--mosaic", is_flag=True, help="The files are parts of one field."),
        options.catalogue,
        options.conventions,
    )


def _parse_centres(_context: Any, _parameter: Any, texts: tuple[str, ...]) -> list[Any]:
    if not texts:
        return []
    from darkworlds_cli.catalogues.reading.target_lists import parse_centre

    try:
        return [*map(parse_centre, texts)]
    except InputError as error:
        raise click.BadParameter(str(error)) from error


@click.command(cls=options.Grouped)
@_options("infer", None)
@click.option("--z-lens", type=float, help="The cluster's redshift, which gives it a mass.")
@click.option(
    "--z-source",
    metavar="Z|FILE",
    help="The galaxies' effective redshift, or a table of their n(z), in place of their own.",
)
@click.option(
    "--centre",
    "centres",
    metavar="RA,DEC",
    multiple=True,
    callback=_parse_centres,
    help="Weigh the cluster that is here. Repeat it for several.",
)
@click.option("--targets", type=options.PATH, help="Weigh these clusters: a table of sky,ra,dec,z.")
@click.option("--rmin", type=float, metavar="MPC", help="Fit from this radius.  [default: 0]")
@click.option("--rmax", type=float, metavar="MPC", help="Fit out to this radius.  [default: 5]")
@options.effort
@click.option(
    "--sampler-table", is_flag=True, help="For one catalogue, also print the posterior's table."
)
def infer(**arguments: Any) -> None:
    """Sample each sky's posterior, and locate its halos.

    SKIES is a folder, a zip, or files.

    \b
    Examples:
      darkworlds infer data/Test_Skies -o outputs/test
      darkworlds infer cluster.fits --z-lens 0.3 --z-source 1
      darkworlds infer catalogues --targets clusters.csv
    """
    _locate("infer", **arguments)


@click.command(cls=options.Grouped)
@_options("subtract", "subtraction")
def subtract(**arguments: Any) -> None:
    """Locate halos quickly, by finding and subtracting them.

    SKIES is a folder, a zip, or files.

    \b
    Example:
      darkworlds subtract data/Test_Skies -o outputs/peeled
    """
    _locate("subtract", **arguments)


def _locate(
    command: str,
    skies: tuple[Path, ...],
    counts: Path | None,
    halos: Any,
    model: str | None,
    config: str | None,
    output: Path,
    scheduler: str | None,
    overwrite: bool,
    quiet: bool,
    mosaic: bool,
    centres: Sequence[tuple[float, float]] = (),
    targets: Path | None = None,
    sampler_table: bool = False,
    **flags: Any,
) -> None:
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.jobs.inputs import are_catalogues, find_inputs
    from darkworlds_cli.jobs.locate import locate
    from darkworlds_cli.jobs.outputs import refuse_inputs_in
    from darkworlds_cli.methods import METHODS
    from darkworlds_cli.solving.solver import Solver

    settings = options.configured(config or "bayesian", flags).config
    if (suited := METHODS[settings.method].command) != command:
        raise InputError(f"{config} is a {settings.method} config; use `darkworlds {suited}`")
    refuse_inputs_in(output, counts, targets, *skies)
    inputs = find_inputs(skies, settings, counts, halos, centres, targets, mosaic)
    if config is None and are_catalogues(inputs.skies, settings):
        settings = options.configured(
            "cluster", flags | {"z_source": settings.cosmology.z_source}
        ).config
    solver, progress = Solver.of(settings, model), Progress(quiet)
    if settings.cosmology.z_lens and len(inputs.skies) > 1 and not (targets or centres):
        progress.say(
            f"All {len(inputs.skies):,} catalogues get the one --z-lens. "
            "If their clusters' redshifts differ, give each its own with --targets"
        )
    batch = locate(inputs, solver, output, overwrite, scheduler, progress)
    if not quiet:
        printing.answers(batch, sampler_table)
    printing.batch(batch, quiet)
    if batch.failed:
        raise SystemExit(1)
