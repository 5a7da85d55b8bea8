"""Targets that were weighed together."""

from typing import TYPE_CHECKING, Any

from darkworlds_cli.api.arguments import listed, plain
from darkworlds_cli.catalogues.samples.tables import TABLES, Sample
from darkworlds_cli.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def edges_of(bins: Any) -> list[float]:
    """A run does not keep its columns' units, so these can have none."""
    return [float(plain(edge, "bins")) for edge in listed(bins, "bins")]


class Stack:
    """What `darkworlds stack` would write."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self.warnings = sample, tuple(sample.notes)

    def table(self, name: str) -> "pd.DataFrame":
        """Such as `sample` or `relation`."""
        import pandas as pd

        if name not in TABLES:
            raise InputError(f"there is no table {name!r}; choose one of {', '.join(TABLES)}")
        return pd.DataFrame(getattr(self._sample, name))

    def plot(self, figure: str = "profile") -> "Figure":
        """Each bin's stacked "profile", or the "relation"."""
        from darkworlds_cli.report.paper import sample_figure

        return sample_figure(self._sample, figure)
