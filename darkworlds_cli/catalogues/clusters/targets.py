"""Targets: known clusters, each to be weighed about its own centre."""

import dataclasses
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.delimited import read_table
from darkworlds_cli.formats.files import unpacked
from darkworlds_cli.formats.sources import Source
from darkworlds_cli.geometry import projection
from darkworlds_cli.lensing.cosmology import ARCSEC, Cosmology
from darkworlds_cli.sky import Centre, Footprint

MIN_GALAXIES = 20  # between the radii
_LEAST_ERROR = 0.05  # arcseconds: a centre that is known exactly
_COLUMNS = {
    "sky": ("sky", "catalogue", "field"),
    "ra": ("ra", "ra_deg", "raj2000"),
    "dec": ("dec", "dec_deg", "dej2000", "decj2000"),
    "z": ("z", "z_lens", "redshift"),
    "name": ("name",),
}


class Target(NamedTuple):
    ra: float
    dec: float
    z: float | None = None  # None is the config's z_lens
    name: str | None = None
    is_listed: bool = False  # in a file, where one that cannot be weighed is no error

    @property
    def label(self) -> str:
        return self.name or f"the target at {self.ra:.5f}, {self.dec:.5f}"


Targets = tuple[Target, ...]


def read_targets(source: Source) -> dict[str, list[Target]]:
    """Each catalogue's, by its id. With no `sky` column, all are under the empty id."""
    advice = "its header should be sky,ra,dec,z, and may have a name"
    data = unpacked(source.read(), source.name)
    table = read_table(source.name, data, _COLUMNS, ["ra", "dec"], advice)
    if not len(table):
        raise InputError(f"{source.name} lists no targets; add a row for each")
    z = table.numbers("z", gaps=True) if "z" in table.columns else np.full(len(table), np.nan)
    ra, dec = table.numbers("ra"), table.numbers("dec")
    for is_bad, problem in (
        ((np.abs(dec) > 90) | (np.abs(ra) > 360), "give ra and dec in degrees"),
        ((z <= 0) | (z > 20), "z must be a redshift above 0, or empty"),
    ):
        if is_bad.any():
            table.fail(int(is_bad.argmax()), problem)
    skies, names = (
        table.text(column) if column in table.columns else [""] * len(table)
        for column in ("sky", "name")
    )
    targets: dict[str, list[Target]] = {}
    for row, sky in enumerate(skies):
        redshift = float(z[row]) if z[row] > 0 else None
        target = Target(float(ra[row]), float(dec[row]), redshift, names[row] or None, True)
        targets.setdefault(sky, []).append(target)
    return targets


def position_of(target: Target, sky: Catalogue) -> complex | None:
    """On the catalogue's plane. None if it is far outside the field."""
    ra, dec = np.array([target.ra]), np.array([target.dec])
    if projection.separation(ra, dec, sky.origin)[0] > 45:
        return None
    x, y, _ = projection.project(ra, dec, np.zeros(1), sky.origin)
    return complex(x[0], y[0])


def cut_out(
    sky: Catalogue, target: Target, settings: TargetSettings, cosmology: Cosmology
) -> Catalogue | None:
    """The galaxies between the radii to fit. None if the catalogue does not cover the target."""
    position = position_of(target, sky)
    if position is None or not sky.footprint.contains(*np.array([position.real, position.imag])):
        return None
    if z := target.z or cosmology.z_lens:
        arcsec = float(cosmology.distance(z)) / (1 + z) * ARCSEC
        radii = np.hypot(sky.x - position.real, sky.y - position.imag) * arcsec
        sky = sky.select((radii >= settings.rmin) & (radii <= settings.rmax))
    if len(sky) < MIN_GALAXIES:
        return None
    centre = Centre(position, max(settings.centre_error, _LEAST_ERROR))
    return dataclasses.replace(sky, footprint=Footprint.around(sky.x, sky.y), centre=centre)
