"""For notebooks: read a sky, locate its halos, score and plot. docs/api.md has an example."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from darkworlds_cli.answer import MAX_HALOS, Answer
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.score import measure
from darkworlds_cli.config import Config, load_config
from darkworlds_cli.formats.files import read_file
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.kinds import kind_of, parse_sky
from darkworlds_cli.sky import Row, Sky, Truth
from darkworlds_cli.solver import Solver

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

__all__ = ["Finder", "halo_table", "plot", "read_sky", "read_truth", "score"]


def read_sky(path: str | Path, **options: Any) -> Sky:
    """A competition sky or a catalogue. `options` are the keys of a config's `input` section."""
    return parse_sky(str(path), read_file(Path(path)), _config_for(**options))


@functools.cache
def _config_for(**options: Any) -> Config:
    return load_config(flags={"input": options})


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

    def locate(self, sky: Sky, halos: int | None = None) -> Answer:
        """The same answer as the command line gives. Without `halos`, the count is inferred."""
        if halos is not None and halos not in range(MAX_HALOS + 1):
            raise ValueError(f"halos must be None, or 0 to {MAX_HALOS}")
        self._solver.check(sky.id, sky, halos)
        return self._solver.solve(sky, halos)[1]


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

    return sky_figure(view_of(kind_of(sky, _config_for()).prepare(sky), answer, truth), chains)
