"""`simulate`: write simulated skies in the competition's layout."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from darkworlds_cli.batch.progress import SILENT, Progress
from darkworlds_cli.competition import labels
from darkworlds_cli.errors import InputError, changing_files, some
from darkworlds_cli.formats.files import (
    contents_of,
    remove_if_empty,
    remove_partial_files,
    write_file,
)
from darkworlds_cli.lensing.likelihoods import load_likelihood
from darkworlds_cli.runs.lock import locked
from darkworlds_cli.settings.models import load_model
from darkworlds_cli.solving.solver import random_for

_SETTINGS = "simulated.json"
_CHECKSUMS = "simulated.sha256"  # of the files that were simulated, which alone may be replaced
_SURVEY = ("survey.fits", "survey_halos.csv")
_SETS = {
    "skies": ("Train_Skies/Training_", "Training_halos.csv", labels.truth_text),
    "test_skies": ("Test_Skies/Test_", "Test_haloCounts.csv", labels.count_text),
}


def is_finished(folder: Path) -> bool:
    return (folder / _SETTINGS).exists() and (folder / "Training_halos.csv").exists()


@dataclass(frozen=True)
class Simulation:
    output: Path
    skies: int
    test_skies: int = 0
    galaxies: int | None = None
    model: str | Path = "bayesian"
    seed: int = 1
    noise: float | None = None  # in place of the model's sigma
    side: float = labels.SIDE
    counts: tuple[int, ...] = (1, 2, 3)  # which the skies take in turn
    comparable: bool = False  # every halo is like the main one
    survey: float | None = None  # degrees: a survey of this side, in place of skies

    def run(self, progress: Progress = SILENT) -> None:
        with locked(self.output):
            earlier = self.check_folder()
            files = self.files(progress)
            first = next(files)  # a model that cannot be simulated is refused here
            with changing_files():
                self.write(itertools.chain([first], files), earlier)

    def files(self, progress: Progress = SILENT) -> Iterator[tuple[str, bytes]]:
        """Each file's place in the folder, and its contents."""
        if self.survey:
            from darkworlds_cli.catalogues.surveys.simulation import simulate_survey

            rng = random_for(self.seed, "simulated survey")
            yield from zip(
                _SURVEY, simulate_survey(self.survey, self.galaxies, self.noise, rng), strict=True
            )
            return
        from darkworlds_cli.competition.simulation import simulate_sky, sky_text

        population = load_model(self.model, "bayesian")
        if load_likelihood(population.shapes.likelihood).simulate is None:
            raise InputError(
                f"{self.model} is for real catalogues; simulate from a competition model"
            )
        if self.noise:
            population = replace(population, shapes=replace(population.shapes, sigma=self.noise))
        if self.comparable:
            population = replace(population, faint=None)
        for kind, (prefix, label_file, label_text) in _SETS.items():
            size, truths = getattr(self, kind), {}
            for index in progress.track(range(size), size, "Simulating"):
                name = f"{prefix}Sky{index + 1}"
                rng = random_for(self.seed, f"simulated {name}")
                sky, truth = simulate_sky(
                    f"Sky{index + 1}",
                    population,
                    self.counts[index % len(self.counts)],
                    self.galaxies,
                    self.side,
                    rng,
                )
                truths[sky.id] = truth
                yield f"{name}.csv", sky_text(sky).encode()
            if truths:
                yield label_file, label_text(truths).encode()

    def check_folder(self) -> list[Path]:
        """Return an earlier simulation's files. Refuse to replace, or to mix with, any other."""
        present = self._present_files()
        simulated = self._simulated(present)
        if strangers := [str(path) for path in present if path not in simulated]:
            raise InputError(
                f"{self.output} holds {some(strangers, 3)} from something else, or edited since; "
                "give another -o"
            )
        return present

    def write(self, files: Iterable[tuple[str, bytes]], earlier: list[Path]) -> None:
        folders = [(self.output / prefix).parent for prefix, _, _ in _SETS.values()]
        for path in earlier:
            (self.output / path).unlink()
        for folder in (self.output, *folders):
            remove_partial_files(folder)
        remove_if_empty(*folders)
        write_file(self.output / _CHECKSUMS, "")
        settings = {"skies": self.skies, "test_skies": self.test_skies, "seed": self.seed}
        write_file(self.output / _SETTINGS, json.dumps(settings | {"model": Path(self.model).name}))
        with (self.output / _CHECKSUMS).open("a", buffering=1) as checksums:
            for name, data in files:
                checksums.write(_checksum_line(name, data))  # first, in case of a kill
                write_file(self.output / name, data)

    def _present_files(self) -> list[Path]:
        """All that lies where a simulation writes. First are the labels, which mark its end."""
        paths = [self.output / label_file for _, label_file, _ in _SETS.values()]
        paths += [self.output / name for name in _SURVEY]
        for prefix, _, _ in _SETS.values():
            paths += sorted((self.output / prefix).parent.glob("[!.]*"))
        if not self._earlier_sizes():
            paths += [
                p for p in (self.output / _SETTINGS, self.output / _CHECKSUMS) if contents_of(p, 1)
            ]
        return [path.relative_to(self.output) for path in paths if path.exists()]

    def _earlier_sizes(self) -> dict[str, int]:
        with contextlib.suppress(ValueError, KeyError, TypeError):
            settings = json.loads(contents_of(self.output / _SETTINGS))
            return {kind: int(settings[kind]) for kind in _SETS}
        return {}

    def _simulated(self, present: list[Path]) -> set[Path]:
        if (self.output / _CHECKSUMS).exists():
            lines = set(
                contents_of(self.output / _CHECKSUMS).decode(errors="replace").splitlines(True)
            )
            return {
                path
                for path in present
                if _checksum_line(path.as_posix(), contents_of(self.output / path)) in lines
            }
        # Release 0.1.0 kept no checksums, so trust its settings.
        names = set()
        for kind, size in self._earlier_sizes().items():
            prefix, label_file, _ = _SETS[kind]
            if size:
                names |= {label_file, *(f"{prefix}Sky{index + 1}.csv" for index in range(size))}
        return {path for path in present if path.as_posix() in names}


def _checksum_line(name: str, data: bytes) -> str:
    """As `sha256sum` writes it."""
    return f"{hashlib.sha256(data).hexdigest()}  {name}\n"
