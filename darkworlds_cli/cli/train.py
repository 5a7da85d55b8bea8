"""`train`."""

from pathlib import Path
from typing import Any

import click

from darkworlds_cli.cli import options, printing
from darkworlds_cli.settings.presets import MODELS, locate_file


@click.command(cls=options.Grouped)
@options.skies
@options.truth(required=True)
@options.config("bayesian")
@options.output("model.yaml", "The model file.")
@options.model("The model to start from.  [default: the config's model, or its training.start]")
@options.seed
@options.jobs
@options.conventions
@options.quiet
def train(
    skies: tuple[Path, ...],
    truth: Path,
    config: str,
    output: Path,
    model: str | None,
    quiet: bool,
    **flags: Any,
) -> None:
    """Learn a model from labelled skies.

    SKIES is a folder, a zip, or files. All of them are fitted jointly.

    \b
    Example:
      darkworlds train data/Train_Skies --truth data/Training_halos.csv
    """
    from darkworlds_cli.batch.progress import Progress
    from darkworlds_cli.jobs.inputs import find_labelled
    from darkworlds_cli.jobs.outputs import Output
    from darkworlds_cli.jobs.train import check_and_train
    from darkworlds_cli.settings.models import is_written_model, model_text
    from darkworlds_cli.solving.solver import Solver

    (settings, _, named), progress = options.configured(config, flags), Progress(quiet)
    if named and Path(named).resolve() == output.resolve():  # the config names what is to be made
        named = None
    start_name = model or named or settings.section.starting_model
    start_file = start_name and locate_file(start_name, MODELS, "model")
    destination = Output(output, "model", is_written_model, [truth, config, start_file, *skies])
    start, labelled = Solver.of(settings, start_name), find_labelled(skies, truth, settings)
    training = check_and_train(start, labelled, progress)
    destination.write(model_text(training, settings.method))
    if not quiet and not destination.is_standard_output:
        printing.posterior(training.summary, training.facts)
    printing.written("Model", destination, quiet)
