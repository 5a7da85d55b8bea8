"""Write simulated skies in the competition's layout."""

import json
from pathlib import Path

from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.competition import labels
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import remove_partial_files, write_file
from darkworlds_cli.lensing.likelihoods import load_likelihood
from darkworlds_cli.models import load_model
from darkworlds_cli.runs.folder import refuse_strangers
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.solver import random_for

MARKER = "simulated.json"
_SETS = {
    "skies": ("Train_Skies/Training_", "Training_halos.csv", labels.truth_text),
    "test_skies": ("Test_Skies/Test_", "Test_haloCounts.csv", labels.count_text),
}


def simulate(
    output: Path,
    skies: int,
    test_skies: int = 0,
    galaxies: int | None = None,
    model: str | Path = "bayesian",
    seed: int = 1,
    progress: Progress = SILENT,
) -> None:
    """A third of each set has each count. Only an earlier simulation's files are replaced."""
    from darkworlds_cli.competition.simulation import simulate_sky, sky_text

    population = load_model(model, "bayesian")
    if load_likelihood(population.shapes.likelihood).simulate is None:
        raise InputError(f"{model} is for real catalogues; simulate from a competition model")
    sizes = {"skies": skies, "test_skies": test_skies}
    with locked(output):
        _clear(output)
        write_file(output / MARKER, json.dumps(sizes | {"seed": seed, "model": Path(model).name}))
        for kind, (prefix, label_file, label_text) in _SETS.items():
            truths = {}
            for index in progress.track(range(sizes[kind]), sizes[kind], "Simulating"):
                name = f"Sky{index + 1}"
                rng = random_for(seed, f"simulated {prefix}{name}")
                sky, truths[name] = simulate_sky(index, population, galaxies, rng)
                write_file(output / f"{prefix}{name}.csv", sky_text(sky))
            if truths:
                write_file(output / label_file, label_text(truths))


def _clear(output: Path) -> None:
    marker = output / MARKER
    sizes = json.loads(marker.read_bytes()) if marker.exists() else {}
    for kind, (prefix, label_file, _) in _SETS.items():
        if not sizes.get(kind):
            folder = Path(prefix).parent
            refuse_strangers(
                output, (label_file, *[str(folder)] * any((output / folder).glob("*")))
            )
    for kind, (prefix, label_file, _) in _SETS.items():
        (output / label_file).unlink(missing_ok=True)
        remove_partial_files((output / prefix).parent)
        for index in range(sizes.get(kind, 0)):
            (output / f"{prefix}Sky{index + 1}.csv").unlink(missing_ok=True)
