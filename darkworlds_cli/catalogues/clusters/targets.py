"""Targets: known clusters, each to be weighed about its own centre."""

import dataclasses
from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.catalogue import Catalogue
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.sky import Centre, Footprint

FEWEST_FITTED = 20  # galaxies between the radii
_LEAST_ERROR = 0.05  # arcseconds: a centre that is known exactly


class Target(NamedTuple):
    ra: float
    dec: float
    z: float | None = None  # None is the config's z_lens
    name: str | None = None
    is_listed: bool = False  # in a file, where one that cannot be weighed is no error
    z_source: float | None = None  # of the galaxies behind it, in place of the config's

    @property
    def label(self) -> str:
        return self.name or f"the target at {self.ra:.5f}, {self.dec:.5f}"


Targets = tuple[Target, ...]


class Known(NamedTuple):
    """What the user knows of a field's halos: their number, or each one's centre, or nothing."""

    halos: int | None = None
    targets: Targets = ()

    @property
    def centre(self) -> Target | None:
        """A target that was given by itself, so that it is a mistake if it cannot be weighed."""
        return next((target for target in self.targets[:1] if not target.is_listed), None)

    @property
    def is_nothing(self) -> bool:
        return self == Known()


class Unfitted(NamedTuple):
    """Why a target has no fit."""

    status: str
    reason: str


OUTSIDE = Unfitted("outside", "it has no mass, as it lies outside the field")
TOO_FEW = Unfitted("unfitted", "it has no mass, as the catalogue has too few galaxies about it")
NONE_BEHIND = Unfitted("unfitted", "it has no mass, as no galaxy lies behind it")


def cut_out(
    sky: Catalogue, target: Target, settings: TargetSettings, cosmology: Cosmology
) -> Catalogue | Unfitted:
    """The galaxies between the radii to fit, with the target's centre and its depth."""
    from darkworlds_cli.catalogues.depth import depth_of

    x, y = sky.x_y(target.ra, target.dec)
    if np.isnan(x) or not sky.footprint.contains(x, y):
        return OUTSIDE
    if z := target.z or cosmology.z_lens:
        radii = np.hypot(sky.x - x, sky.y - y) * cosmology.plane(z, 1.0).arcsec
        sky = sky.select((radii >= settings.rmin) & (radii <= settings.rmax))
    if len(sky) < FEWEST_FITTED:
        return TOO_FEW
    if not (depth := depth_of(sky, cosmology, z)):
        return NONE_BEHIND
    centre = Centre(complex(x, y), max(settings.centre_error, _LEAST_ERROR))
    footprint = Footprint.around(sky.x, sky.y)
    return dataclasses.replace(sky, footprint=footprint, centre=centre, depth=depth)
