"""The kinds of sky, and the one place that tells which kind a file or a sky is."""

from collections.abc import Callable
from typing import Any, Protocol

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.kind import Catalogues
from darkworlds_cli.catalogues.targets import Targets
from darkworlds_cli.competition.kind import CompetitionSkies
from darkworlds_cli.competition.names import sky_id
from darkworlds_cli.config import Config
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, open_galaxies
from darkworlds_cli.methods import Method
from darkworlds_cli.sky import Array, Sky


class Kind(Protocol):
    """All that differs between kinds of sky. Each is given only the skies that it read."""

    def read(self, sky_id: str, table: GalaxyTable, passes: Array) -> Sky:
        """From the rows of a table that pass the user's cuts."""

    def adapt(self, name: str, method: Method) -> Method:
        """The method, with settings that suit this kind. `name` is the file's, for errors."""

    def check(self, name: str, sky: Any, method: Method, targets: Targets) -> None:
        """Raise InputError, before any sampling, if solving the file would be a mistake."""

    def prepare(self, sky: Any, targets: Targets = ()) -> Sky:
        """The sky as methods should see it."""

    def solve(self, sky: Any, targets: Targets, locate: Callable[[Sky], Answer]) -> Answer:
        """What `locate` finds in the prepared sky, with all that this kind adds to it."""

    def map_files(self, sky: Any, answer: Answer) -> dict[str, bytes]:
        """What a run folder keeps in maps/ for this sky, by suffix."""


def parse_sky(name: str, data: bytes, config: Config) -> Sky:
    """A table with RA and Dec is a real catalogue."""
    redshifts = config.cosmology.z_source is None  # one that is given wins over a column
    table, passes = open_galaxies(name, data, config.input, redshifts)
    kind = Catalogues if {"ra", "dec"} <= set(table.columns) else CompetitionSkies
    return kind(config.input, config.cosmology).read(sky_id(name), table, passes)


def kind_of(sky: Sky, config: Config) -> Kind:
    if isinstance(sky, Catalogue):
        return Catalogues(config.input, config.cosmology, config.targets, config.maps)
    return CompetitionSkies(config.input, config.cosmology)
