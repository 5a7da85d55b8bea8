"""Skies from files and from memory."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

from darkworlds_cli.api.arguments import part_from, plain
from darkworlds_cli.catalogues.catalogue import Catalogue, Galaxies, on_sphere
from darkworlds_cli.competition import labels
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.files import MAX_FILE_BYTES, digest, read_file
from darkworlds_cli.formats.galaxy_tables import Reading
from darkworlds_cli.formats.parts import Part
from darkworlds_cli.settings.config import Config, load_config, with_flags
from darkworlds_cli.sky import Row, Sky, Truth
from darkworlds_cli.solving.reading import as_sky, parse_file


class SkySource(NamedTuple):
    """Where a sky came from, how it was read, and what that gave."""

    name: str
    data: Path | Part
    options: Row  # those that the user gave
    reading: tuple[Reading, int]  # all of the config that reading depends on
    content: Sky | Galaxies  # a catalogue's galaxies, still on the sphere
    digest: str  # of the sky's arrays, to show whether they were edited


def read_sky(path: Any, id: str | None = None, **options: Any) -> Sky:
    """A competition sky or a catalogue, from a file, a DataFrame, an astropy Table or a dictionary
    of arrays. `options` are the keys of a config's `input` section.
    """
    return read_as(default_config(), path, id, options)


def read_as(config: Config, data: Any, sky: str | None, options: Row) -> Sky:
    config = with_input(config, options)
    if isinstance(data, str | os.PathLike):
        name, data = str(data), Path(data).absolute()
    else:
        data = part_from(name := sky or "table", data)
    found = as_sky(name, content := _parsed(name, data, config))
    source = SkySource(name, data, options, _reading(config), content, _digest(found))
    return dataclasses.replace(found, id=sky or found.id, source=source)


def _reading(config: Config) -> tuple[Reading, int]:
    return config.input, config.cosmology.bins


def _parsed(name: str, data: Path | Part, config: Config) -> Sky | Galaxies:
    return parse_file(
        name, read_file(data, MAX_FILE_BYTES) if isinstance(data, Path) else data, config
    )


def _digest(sky: Sky) -> str:
    arrays = sky.x, sky.y, sky.e, sky.weight, getattr(sky, "z", None)
    return digest(*(array.tobytes() for array in arrays if array is not None))


def with_input(config: Config, options: Row) -> Config:
    return with_flags(config, {"input": plain(options, "input")}) if options else config


def as_config_reads(sky: Sky, config: Config) -> Sky | Galaxies:
    """What a command would get from its file, unless it was edited since it was read."""
    source = sky.source
    is_edited = source is None or source.digest != _digest(sky)
    if source and source.reading != _reading(config):
        if is_edited:
            raise InputError(
                f"{sky.id} was read without this config's `input` section or n(z), and has changed "
                "since; read it with this Finder's read_sky"
            )
        found = _parsed(source.name, source.data, config)
        return dataclasses.replace(found, id=sky.id) if isinstance(found, Sky) else found
    if isinstance(sky, Catalogue):
        return on_sphere(sky, source and source.content) if is_edited else source.content
    return dataclasses.replace(sky, source=None)


@functools.cache
def default_config() -> Config:
    return load_config()


def read_truth(path: str | Path) -> dict[str, Truth]:
    """Each sky's true halos, by its id."""
    return labels.read_truth(labels.truth_in(Path(path)))
