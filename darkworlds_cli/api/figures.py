"""Figures, as matplotlib's."""

from typing import TYPE_CHECKING

from darkworlds_cli.answer import Answer
from darkworlds_cli.api.reading import default_config
from darkworlds_cli.kinds import kind_of
from darkworlds_cli.sky import Sky, Truth

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(sky: Sky, answer: Answer, truth: Truth | None = None, chains: bool = False) -> "Figure":
    """The galaxies, the maps and the answer. `chains` adds traces and a corner plot."""
    from darkworlds_cli.report.figures import sky_figure
    from darkworlds_cli.report.views import view_of

    solved = answer.solved_sky or kind_of(sky, default_config()).prepare(sky)
    return sky_figure(view_of(solved, answer, truth), chains)
