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
        options.catalogue,
        options.conventions,
    )


@click.command()
@_options("infer", "bayesian")
@click.option("--z-lens", type=float, help="With --z-source, gives a catalogue's halos masses.")
@click.option("--z-source", type=float, help="The galaxies' effective redshift.")
@options.effort
def infer(**arguments: Any) -> None:
    """Sample each sky's posterior, and locate its halos.

    SKIES is a folder, a zip, or files.

    \b
    Examples:
      darkworlds infer data/Test_Skies -o outputs/test
      darkworlds infer cluster.fits -c cluster --z-lens 0.3 --z-source 1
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
    **flags: Any,
) -> None:
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.batch.runner import run_batch
    from darkworlds_cli.jobs.inputs import find_inputs
    from darkworlds_cli.jobs.outputs import refuse_inputs_in
    from darkworlds_cli.methods import METHODS
    from darkworlds_cli.solver import Solver

    settings, _ = options.configured(config, flags)
    if (suited := METHODS[settings.method].command) != command:
        raise InputError(f"{config} is a {settings.method} config; use `darkworlds {suited}`")
    refuse_inputs_in(output, counts, *skies)
    inputs, solver = find_inputs(skies, settings, counts, halos), Solver.of(settings, model)
    batch = run_batch(inputs, solver, output, overwrite, scheduler, Progress(quiet))
    if len(batch.plan) == 1 and not quiet:
        for _, answer in batch.answers():
            printing.answer(answer)
    printing.batch(batch, quiet)
    if batch.failed:
        raise SystemExit(1)
