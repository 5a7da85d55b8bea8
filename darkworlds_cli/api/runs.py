"""A run folder that a command wrote."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from darkworlds_cli.answer import Answer
from darkworlds_cli.api.stacks import Stack, edges_of
from darkworlds_cli.api.warning import warn, warnings_of
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.csv_output import unguarded
from darkworlds_cli.jobs.stack import stack
from darkworlds_cli.report.panels import Regions
from darkworlds_cli.runs.folder import RunFolder, runs_in
from darkworlds_cli.sky import Sky

if TYPE_CHECKING:
    import pandas as pd


def open_run(path: str | Path) -> "Run":
    """Of the two folders that `run` writes, this is the first. Give `path/test` for the other."""
    return Run(next(iter(runs_in(Path(path)).values())))


class Run:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, _ = folder, folder.config  # for its error, if this is no run

    @property
    def halos(self) -> "pd.DataFrame":
        return self.table("halos")

    @property
    def skies(self) -> "pd.DataFrame":
        return self.table("skies")

    def table(self, name: str) -> "pd.DataFrame":
        """Any of the folder's CSV files, such as `profiles`."""
        import pandas as pd

        if not (path := self._folder.path / f"{name}.csv").is_file():
            raise InputError(f"{path} does not exist; if the run is unfinished, run it again")
        text = dict.fromkeys(("sky", "name", "tile"), unguarded)  # an id may be NA, or 007
        return pd.read_csv(path, converters=text, keep_default_na=False, na_values="")

    def answer(self, sky: str, target: int | None = None) -> Answer:
        """With its draws. A `target`, counting from 1 as in halos.csv, gives just that one's."""
        solved, answer, names = self._folder.solution(sky, target)
        warn(warnings_of([(sky, answer)]))
        regions = Regions.saved(self._folder, sky, names)
        return dataclasses.replace(answer, solved_sky=solved, regions=regions)

    def stack(self, by: str | None = None, bins: Sequence[float] = ()) -> Stack:
        """Its targets weighed together, as by `darkworlds stack`."""
        sample = stack(self._folder, by, edges_of(bins))
        warn(sample.notes)
        return Stack(sample)

    def sky(self, sky: str) -> Sky:
        """As it was solved, for `plot`."""
        return self._folder.solution(sky).sky
