"""Figures, as matplotlib's."""

from typing import TYPE_CHECKING

from darkworlds_cli.answer import Answer
from darkworlds_cli.api.reading import default_config
from darkworlds_cli.sky import Sky, Truth
from darkworlds_cli.solving.solver import Solver

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    sky: Sky,
    answer: Answer,
    truth: Truth | None = None,
    chains: bool = False,
    *,
    figure: str | None = None,
    halo: int = 1,
) -> "Figure":
    """The galaxies, the maps and the answer. `chains` adds traces and a corner plot.

    Or one `figure` for a paper: a catalogue's "map", or a halo's "profile" or "concentration".
    """
    from darkworlds_cli.report.figures import sky_figure
    from darkworlds_cli.report.views import view_of

    solver = Solver(default_config(), None)
    solved = answer.solved_sky or solver.prepare(sky)
    view = view_of(solved, answer, truth, answer.map_settings or solver.config.maps)
    if figure is None:
        return sky_figure(view, chains)
    from darkworlds_cli.report.paper import paper_figure

    return paper_figure(view, figure, halo)
