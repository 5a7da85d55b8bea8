"""`simulate`: write simulated skies in the competition's layout."""

import hashlib
import io
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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
from darkworlds_cli.sky import Sky
from darkworlds_cli.solving.solver import random_for

_SETTINGS = "simulated.json"
_CHECKSUMS = "simulated.sha256"  # of the files that were simulated, which alone may be replaced
_GALAXIES = (300, 740)  # in one of the competition's skies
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
            contents = simulate_survey(self.survey, self.galaxies, self.noise, rng)
            yield from zip(_SURVEY, contents, strict=True)
            return
        from darkworlds_cli.lensing.simulator import simulate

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
                name = f"Sky{index + 1}"
                rng = random_for(self.seed, f"simulated {prefix}{name}")
                count = self.counts[index % len(self.counts)]
                galaxies = self.galaxies or int(rng.integers(*_GALAXIES, endpoint=True))
                sky, truths[name] = simulate(name, population, count, galaxies, self.side, rng)
                yield f"{prefix}{name}.csv", _sky_text(sky).encode()
            if truths:
                yield label_file, label_text(truths).encode()

    def check_folder(self) -> list[Path]:
        """Return an earlier simulation's files. Refuse to replace, or to mix with, any other."""
        present = self._present_files()
        listed = set(contents_of(self.output / _CHECKSUMS).splitlines(keepends=True))
        lines = {p: _checksum_line(p.as_posix(), contents_of(self.output / p)) for p in present}
        if strangers := [str(path) for path, line in lines.items() if line not in listed]:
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
        with (self.output / _CHECKSUMS).open("ab", buffering=0) as checksums:
            for name, data in files:
                checksums.write(_checksum_line(name, data))  # first, in case of a kill
                write_file(self.output / name, data)

    def _present_files(self) -> list[Path]:
        """All that lies where a simulation writes. First are the labels, which mark its end."""
        paths = [self.output / label_file for _, label_file, _ in _SETS.values()]
        paths += [self.output / name for name in _SURVEY]
        for prefix, _, _ in _SETS.values():
            paths += sorted((self.output / prefix).parent.glob("[!.]*"))
        settings, checksums = self.output / _SETTINGS, self.output / _CHECKSUMS
        if not contents_of(settings).startswith(b'{"skies": '):  # no simulation wrote them
            paths += [path for path in (settings, checksums) if contents_of(path, 1)]
        return [path.relative_to(self.output) for path in paths if path.exists()]


def _sky_text(sky: Sky) -> str:
    """In the competition's layout."""
    rows = np.column_stack([np.arange(len(sky)) + 1, sky.x, sky.y, sky.e.real, sky.e.imag])
    text = io.StringIO()
    np.savetxt(text, rows, "Galaxy%d,%.2f,%.2f,%.6f,%.6f", header="GalaxyID,x,y,e1,e2", comments="")
    return text.getvalue()


def _checksum_line(name: str, data: bytes) -> bytes:
    """As `sha256sum` writes it."""
    return os.fsencode(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
