"""Read a file as a competition sky or, if it has RA and Dec, as a real catalogue."""

from darkworlds_cli.catalogues.catalogue import MIN_GALAXIES, Galaxies, on_plane
from darkworlds_cli.catalogues.reading.galaxies import read_galaxies
from darkworlds_cli.competition.labels import sky_id
from darkworlds_cli.competition.reading import read_pixels
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.astropy_formats import require_astropy
from darkworlds_cli.formats.galaxy_tables import open_galaxies
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Sky


def parse_file(
    name: str, data: bytes | Part, config: Config, in_mosaic: bool = False
) -> Sky | Galaxies:
    """A catalogue's galaxies are left on the sphere. A mosaic's file may have only a few."""
    given = config.cosmology.z_source  # which wins over a column
    table, passes = open_galaxies(name, data, config.input, redshifts=given is None)
    if {"ra", "dec"} <= set(table.columns):
        require_astropy()
        least = 1 if in_mosaic else MIN_GALAXIES
        return read_galaxies(table, passes, config.input, least, config.cosmology.bins)
    if in_mosaic:
        raise InputError(
            f"{name} has no RA and Dec, which --mosaic needs; remove it, or that option"
        )
    return read_pixels(sky_id(name), table, passes, config.input)


def as_sky(name: str, content: Sky | Galaxies) -> Sky:
    return content if isinstance(content, Sky) else on_plane(sky_id(name), name, content)


def parse_sky(name: str, data: bytes, config: Config) -> Sky:
    return as_sky(name, parse_file(name, data, config))
