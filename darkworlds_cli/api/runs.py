"""A run folder that a command wrote."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from darkworlds_cli.answer import Answer
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.csv_output import unguarded
from darkworlds_cli.runs.folder import RunFolder, runs_in
from darkworlds_cli.runs.records import ALL_ARRAYS
from darkworlds_cli.sky import Sky

if TYPE_CHECKING:
    import pandas as pd


def open_run(path: str | Path) -> "Run":
    """Of the two folders that `run` writes, this is the first. Give `path/test` for the other."""
    return Run(next(iter(runs_in(Path(path)).values())))


class Run:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._plan = folder, folder.plan()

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

    def answer(self, sky: str) -> Answer:
        """With its draws."""
        if sky not in self._plan:
            raise InputError(f"{self._folder.path} has no sky {sky}; it has {some(self._plan)}")
        if (saved := self._folder.load(sky, self._plan[sky], *ALL_ARRAYS)) is None:
            raise InputError(f"{sky} failed or is not done yet; see this run's `skies`")
        return dataclasses.replace(saved.answer(), solved_sky=saved.sky(sky))

    def sky(self, sky: str) -> Sky:
        """As it was solved, for `plot`."""
        solved = self.answer(sky).solved_sky
        assert solved is not None
        return solved
