"""Skies from files and from memory."""

import dataclasses
import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import Galaxies, project_galaxies
from darkworlds_cli.competition import labels
from darkworlds_cli.competition.labels import sky_id
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.column_tables import Part
from darkworlds_cli.formats.files import MAX_FILE_BYTES, read_file
from darkworlds_cli.formats.memory import part_of
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.settings.config import Config, load_config, with_flags
from darkworlds_cli.sky import Row, Sky, Truth
from darkworlds_cli.solving.kinds import parse_file

_WIDEST = 80.0  # degrees from a catalogue's middle, beyond which no plane can hold it


class SkySource(NamedTuple):
    """Where a sky came from, and how it was read."""

    name: str
    content: Path | Part
    options: Row  # those that the user gave
    config: Config

    def read(self) -> Sky:
        content = self.content
        data = read_file(content, MAX_FILE_BYTES) if isinstance(content, Path) else content
        sky = parse_file(self.name, data, self.config)
        if isinstance(sky, Galaxies):
            sky = project_galaxies(sky_id(self.name), self.name, sky, _WIDEST)
        kept = content.absolute() if isinstance(content, Path) else content
        return dataclasses.replace(sky, source=self._replace(content=kept))


def read_sky(path: Any, id: str | None = None, **options: Any) -> Sky:
    """A competition sky or a catalogue, from a file, a DataFrame, an astropy Table or a dictionary
    of arrays. `options` are the keys of a config's `input` section.
    """
    return read_as(default_config(), path, id, options)


def read_as(config: Config, data: Any, sky: str | None, options: Row) -> Sky:
    config = with_input(config, options)
    if isinstance(data, str | os.PathLike):
        found = SkySource(str(data), Path(data), options, config).read()
    else:
        found = SkySource(name := sky or "table", part_of(name, data), options, config).read()
    return dataclasses.replace(found, id=sky or found.id)


def with_input(config: Config, options: Row) -> Config:
    return with_flags(config, {"input": options}) if options else config


def as_config_reads(sky: Sky, config: Config) -> Sky:
    """Read it again if it was read in another way. Edits to it would be lost, so refuse those."""
    if (source := sky.source) is None or config.input == source.config.input:
        return sky
    before = source.read()
    if not all(np.array_equal(vars(sky)[n], vars(before)[n]) for n in ("x", "y", "e", "weight")):
        raise InputError(
            f"{sky.id} was read without this config's `input` section, and has changed since; "
            "read it with this Finder's read_sky"
        )
    return dataclasses.replace(source._replace(config=config).read(), id=sky.id)


@functools.cache
def default_config() -> Config:
    return load_config()


def read_truth(path: str | Path) -> dict[str, Truth]:
    """Each sky's true halos, by its id."""
    return labels.read_truth(Source.of(path))
