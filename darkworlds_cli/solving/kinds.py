"""The kinds of sky, and the one place that tells which kind a file or a sky is."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any, Protocol

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.catalogue import Catalogue, Galaxies, project_galaxies
from darkworlds_cli.catalogues.clusters.targets import Targets
from darkworlds_cli.catalogues.kind import Catalogues
from darkworlds_cli.catalogues.maps import Maps
from darkworlds_cli.catalogues.reading.galaxies import read_galaxies
from darkworlds_cli.competition.kind import CompetitionSkies
from darkworlds_cli.competition.labels import sky_id
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.column_tables import Part
from darkworlds_cli.formats.fits import require_astropy
from darkworlds_cli.formats.galaxy_tables import GalaxyTable, TooFewError, open_galaxies
from darkworlds_cli.methods import Method
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Array, Sky


class Kind(Protocol):
    """All that differs between kinds of sky. Each is given only skies of its own kind."""

    @property
    def cap_warnings(self) -> tuple[str, ...]:
        """For an answer that has the most halos allowed."""

    def adapt(self, name: str, method: Method) -> Method:
        """The method, with settings that suit this kind. `name` is the file's, for errors."""

    def check(self, name: str, sky: Any, method: Method, targets: Targets) -> None:
        """Raise InputError, before any sampling, if solving the file would be a mistake."""

    def prepare(self, sky: Any, targets: Targets = ()) -> Sky:
        """The sky as methods should see it."""

    def fitted_part(self, sky: Any, targets: Targets) -> Sky:
        """The prepared galaxies that `solve` gives to `locate`, for at most one target."""

    def seed_name(self, sky: Sky) -> str:
        """What the sky's random numbers are keyed on."""

    def solve(self, sky: Any, targets: Targets, locate: Callable[[Sky], Answer]) -> Answer:
        """What `locate` finds in the prepared sky, with all that this kind adds to it."""

    def maps(self, sky: Any, answer: Answer) -> Maps | None:
        """What a run folder keeps in maps/ for this sky."""


def parse_file(name: str, data: bytes | Part, config: Config) -> Sky | Galaxies:
    """A table with RA and Dec is a real catalogue, whose galaxies are left on the sphere."""
    table, passes = _open(name, data, config)
    if _is_catalogue(table):
        return read_galaxies(table, passes, config.input)
    return CompetitionSkies(config.input, config.cosmology).read(sky_id(name), table, passes)


def as_sky(name: str, content: Sky | Galaxies) -> Sky:
    if isinstance(content, Sky):
        return content
    sky = project_galaxies(sky_id(name), name, content)
    return dataclasses.replace(sky, notes=(*sky.notes, "taken as a pointed field (survey.mode)"))


def parse_sky(name: str, data: bytes, config: Config) -> Sky:
    """As one field."""
    return as_sky(name, parse_file(name, data, config))


def parse_part(name: str, data: bytes, config: Config) -> Galaxies | None:
    """One file of a mosaic, which may have few galaxies to use, or none."""
    table, passes = _open(name, data, config)
    if not _is_catalogue(table):
        raise InputError(
            f"{name} has no RA and Dec, which --mosaic needs; remove it, or that option"
        )
    with contextlib.suppress(TooFewError):
        return read_galaxies(table, passes, config.input, least=1)
    return None


def _open(name: str, data: bytes | Part, config: Config) -> tuple[GalaxyTable, Array]:
    redshifts = config.cosmology.z_source is None  # one that is given wins over a column
    return open_galaxies(name, data, config.input, redshifts)


def _is_catalogue(table: GalaxyTable) -> bool:
    if is_catalogue := {"ra", "dec"} <= set(table.columns):
        require_astropy()
    return is_catalogue


def catalogues(config: Config) -> Catalogues:
    return Catalogues(config.input, config.cosmology, config.targets, config.maps)


def kind_of(sky: Sky, config: Config) -> Kind:
    if isinstance(sky, Catalogue):
        return catalogues(config)
    return CompetitionSkies(config.input, config.cosmology)
