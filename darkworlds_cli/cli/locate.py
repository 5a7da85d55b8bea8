"""`infer` and `subtract`: one pipeline, with different default presets."""

from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing
from darkworlds_cli.errors import InputError


def _options(command: str, preset: str) -> options.Decorator:
    return options.together(
        options.skies,
        click.option(
            "--counts",
            type=options.PATH,
            help="A counts or truth file.  [default: the competition's file beside the skies]",
        ),
        options.model("A file that `train` wrote.  [default: the preset's shipped model]"),
        options.config(preset),
        options.output(command, "The run folder. Running again resumes it."),
        options.batch,
        click.option("--mosaic", is_flag=True, help="The files are parts of one field."),
        options.catalogue,
        options.conventions,
    )


def _parse_centre(_context: Any, _parameter: Any, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    from darkworlds_cli.catalogues.reading.target_lists import parse_centre

    try:
        return parse_centre(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from error


@click.command()
@_options("infer", "bayesian")
@click.option("--z-lens", type=float, help="The cluster's redshift, which gives it a mass.")
@click.option(
    "--z-source", type=float, help="The galaxies' effective redshift, in place of their own."
)
@click.option(
    "--centre", metavar="RA,DEC", callback=_parse_centre, help="Weigh the cluster that is here."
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
      darkworlds infer cluster.fits -c cluster --z-lens 0.3 --z-source 1
      darkworlds infer catalogues -c cluster --targets clusters.csv
    """
    _locate("infer", **arguments)


@click.command()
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
    config: str,
    output: Path,
    scheduler: str | None,
    overwrite: bool,
    quiet: bool,
    mosaic: bool,
    centre: tuple[float, float] | None = None,
    targets: Path | None = None,
    sampler_table: bool = False,
    **flags: Any,
) -> None:
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.catalogues.clusters.targets import Target
    from darkworlds_cli.jobs.inputs import find_inputs
    from darkworlds_cli.jobs.locate import locate
    from darkworlds_cli.jobs.outputs import refuse_inputs_in
    from darkworlds_cli.methods import METHODS
    from darkworlds_cli.solving.solver import Solver

    settings, _ = options.configured(config, flags)
    if (suited := METHODS[settings.method].command) != command:
        raise InputError(f"{config} is a {settings.method} config; use `darkworlds {suited}`")
    refuse_inputs_in(output, counts, targets, *skies)
    target = Target(*centre) if centre else None
    inputs = find_inputs(skies, settings, counts, halos, target, targets, mosaic)
    solver, progress = Solver.of(settings, model), Progress(quiet)
    if settings.cosmology.z_lens and len(inputs.skies) > 1 and not (targets or centre):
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
