"""For notebooks: read a sky, locate its halos, score and plot. docs/api.md has an example."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from darkworlds_cli.answer import MAX_HALOS, Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.reading import Galaxies, on_sphere, project_galaxies
from darkworlds_cli.catalogues.targets import Target
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.names import sky_id
from darkworlds_cli.competition.score import measure
from darkworlds_cli.config import Config, load_config, with_flags
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import MAX_FILE_BYTES, read_file
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.kinds import kind_of, parse_file
from darkworlds_cli.sky import Row, Sky, Truth
from darkworlds_cli.solver import Solver
from darkworlds_cli.survey_solver import is_survey, solve_in_memory

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

__all__ = ["Finder", "halo_table", "plot", "read_sky", "read_truth", "score"]

_WIDEST = 80.0  # degrees from a catalogue's middle, beyond which no plane can hold it


class _SkyFile(NamedTuple):
    """Where a sky came from."""

    path: Path
    options: Row  # those that the user gave
    reading: Reading

    def read(self, config: Config) -> Sky:
        name = str(self.path)
        sky = parse_file(name, read_file(self.path, MAX_FILE_BYTES), config)
        if isinstance(sky, Galaxies):
            sky = project_galaxies(sky_id(name), name, sky, _WIDEST)
        return dataclasses.replace(
            sky, source=self._replace(path=self.path.absolute(), reading=config.input)
        )


def read_sky(path: str | Path, **options: Any) -> Sky:
    """A competition sky or a catalogue. `options` are the keys of a config's `input` section."""
    return _read(path, options, _default_config())


def _read(path: str | Path, options: Row, config: Config) -> Sky:
    config = _with_input(config, options)
    return _SkyFile(Path(path), options, config.input).read(config)


def _with_input(config: Config, options: Row) -> Config:
    return with_flags(config, {"input": options}) if options else config


@functools.cache
def _default_config() -> Config:
    return load_config()


def read_truth(path: str | Path) -> dict[str, Truth]:
    """Each sky's true halos, by its id."""
    return labels.read_truth(Source.of(path))


class Finder:
    """A config and a model, loaded once. `settings` override the config: `seed=2`, or a section
    such as `bayesian={"effort": "quick"}`.
    """

    def __init__(
        self, config: str | Path = "bayesian", model: str | Path | None = None, **settings: Any
    ) -> None:
        self._solver = Solver.of(load_config(config, settings), model)

    def read_sky(self, path: str | Path, **options: Any) -> Sky:
        """As the config's `input` section says, with `options` laid over it."""
        return _read(path, options, self._solver.config)

    def locate(
        self, sky: Sky, halos: int | None = None, centre: tuple[float, float] | None = None
    ) -> Answer:
        """The same answer as the command line gives. Without `halos`, the count is inferred.

        A `centre`, as RA and Dec in degrees, asks for the mass of the one cluster that is there.
        """
        if centre is not None and halos is not None:
            raise ValueError("give halos or centre, not both")
        known = halos if centre is None else (Target(*centre),)
        if halos is not None and halos not in range(MAX_HALOS + 1):
            raise ValueError(f"halos must be None, or 0 to {MAX_HALOS}")
        solver, reread = self._solver, None
        if source := sky.source:
            solver = Solver(_with_input(solver.config, source.options), solver.model)
            if solver.config.input != source.reading:
                sky = reread = _reread(sky, solver.config)
        if isinstance(sky, Catalogue) and is_survey(
            galaxies := on_sphere(sky), solver.config, known
        ):
            field, answer = solve_in_memory(solver, sky.id, galaxies, known)
            return dataclasses.replace(answer, reread_sky=field)
        solver.check(sky.id, sky, known)
        return dataclasses.replace(solver.solve(sky, known)[1], reread_sky=reread)


def _reread(sky: Sky, config: Config) -> Sky:
    """Read a sky's file as this config says. Edits to the sky would be lost, so refuse those."""
    before = sky.source.read(replace(config, input=sky.source.reading))
    if not all(
        np.array_equal(getattr(sky, n), getattr(before, n)) for n in ("x", "y", "e", "weight")
    ):
        raise InputError(
            f"{sky.id} was read without this config's `input` section, and has changed since; "
            "read it with this Finder's read_sky"
        )
    return dataclasses.replace(sky.source.read(config), id=sky.id)


def halo_table(answer: Answer) -> "pd.DataFrame":
    """A row for each halo, with the columns of halos.csv."""
    import pandas as pd

    rows = [halo.row for halo in answer.halos]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="halo"))


def score(answers: Sequence[Answer], truths: Sequence[Truth]) -> Row:
    """The competition's metric for the plain answers, as `score --json` prints it."""
    return measure([answer.positions for answer in answers], list(truths)).breakdown()


def plot(sky: Sky, answer: Answer, truth: Truth | None = None, chains: bool = False) -> "Figure":
    """The galaxies, the maps and the answer. `chains` adds traces and a corner plot."""
    from darkworlds_cli.report.figures import sky_figure
    from darkworlds_cli.report.views import view_of

    sky = answer.reread_sky or sky
    return sky_figure(view_of(kind_of(sky, _default_config()).prepare(sky), answer, truth), chains)
