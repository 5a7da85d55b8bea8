"""`infer` and `subtract`: one pipeline, with different default presets."""

from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing
from darkworlds_cli.errors import InputError

_COMMANDS = {"bayesian": "infer", "subtraction": "subtract"}


def _options(method: str) -> options.Decorator:
    return options.together(
        options.skies,
        click.option(
            "--counts",
            type=options.PATH,
            help="A counts or truth file.  [default: the competition's file beside the skies]",
        ),
        options.model("A file that `train` wrote.  [default: the preset's shipped model]"),
        options.config(method),
        options.output(_COMMANDS[method], "The run folder. Running again resumes it."),
        options.batch,
        options.catalogue,
    )


@click.command()
@_options("bayesian")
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
    _locate("bayesian", **arguments)


@click.command()
@_options("subtraction")
def subtract(**arguments: Any) -> None:
    """Locate halos quickly, by finding and subtracting them.

    SKIES is a folder, a zip, or files.

    \b
    Example:
      darkworlds subtract data/Test_Skies -o outputs/peeled
    """
    _locate("subtraction", **arguments)


def _locate(
    method: str,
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
    from darkworlds_cli.pipeline import records
    from darkworlds_cli.pipeline.batch import run_batch
    from darkworlds_cli.pipeline.inputs import find_inputs
    from darkworlds_cli.pipeline.methods import Solver
    from darkworlds_cli.pipeline.progress import Progress

    settings = options.configured(config, flags)
    if settings.method != method:
        raise InputError(
            f"{config} is a {settings.method} config; use `darkworlds {_COMMANDS[settings.method]}`"
        )
    inputs, solver = find_inputs(skies, counts, halos), Solver.of(settings, model)
    batch = run_batch(inputs, solver, output, overwrite, scheduler, Progress(quiet))
    if (
        len(batch.outcomes) == 1
        and isinstance(text := next(iter(batch.outcomes.values())), str)
        and not quiet
    ):
        _print_answer(records.parse(text))
    printing.batch(batch, quiet)
    if batch.failed:
        raise SystemExit(1)


def _print_answer(record: Any) -> None:
    rows = [{"halo": number} | halo for number, halo in enumerate(record.halos, 1)]
    click.echo(printing.table(rows) if rows else "No halo found.")
    if chances := [
        f"{key[1:]}: {p:.2f}" for key, p in record.facts.items() if key[1:].isdigit() and p
    ]:
        click.echo(f"Chance of each count: {', '.join(chances)}")
    if "summary" in record.tables:
        click.echo()
        printing.posterior(record.tables["summary"], record.facts)
