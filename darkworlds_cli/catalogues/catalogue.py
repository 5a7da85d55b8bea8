"""Real galaxies: on the sphere as they were read, and on a plane as they are solved."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from darkworlds_cli.catalogues.reading.distributions import Distributions
from darkworlds_cli.formats.galaxy_tables import TooFewError
from darkworlds_cli.formats.layouts import Layout
from darkworlds_cli.geometry import projection
from darkworlds_cli.sky import Array, Footprint, Sky

if TYPE_CHECKING:
    from darkworlds_cli.catalogues.maps import Maps

MIN_GALAXIES = 50
MAX_DEGREES = 5.0  # from the middle of a field that is taken as flat


@dataclass(frozen=True)
class Galaxies:
    """A field of any width. Each array has one value a galaxy."""

    ra: Array  # in degrees, from 0 to 360
    dec: Array
    e: Array  # calibrated, on axes to each galaxy's own west and north
    weight: Array
    z: Array | None  # NaN where a redshift is unknown
    notes: tuple[str, ...]  # how the file was read, for the user
    extras: frozenset[str] = frozenset()  # what it has that a mosaic's other files must have too
    bin: Array | None = None  # each galaxy's redshift bin, counted from 0
    distributions: Distributions | None = None  # each bin's n(z), if the file carries them
    needs_confirming: bool = False  # neither its layout nor the user is sure of its signs
    layout: Layout | None = None
    may_be_hours: bool = False  # RA was taken as degrees, but no value is over 24

    def select(self, rows: Array) -> "Galaxies":
        arrays = {key: each for key, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **{key: each[rows] for key, each in arrays.items()})


@dataclass(frozen=True)
class Catalogue(Sky):
    """Galaxies on the plane that touches the celestial sphere at `origin`, where x = y = 0."""

    origin: projection.Origin = field(kw_only=True)
    z: Array | None = field(default=None, kw_only=True)  # redshifts; NaN where one is unknown
    bin: Array | None = field(default=None, kw_only=True)  # of redshift, counted from 0
    is_equal_area: bool = field(default=False, kw_only=True)  # as a wide field's plane must be

    unit = "arcsec"

    def ra_dec(self, x: Any, y: Any) -> tuple[Any, Any]:
        return projection.deproject(x, y, self.origin, self.is_equal_area)

    def x_y(self, ra: Any, dec: Any) -> tuple[Any, Any]:
        project = projection.equal_area if self.is_equal_area else projection.gnomonic
        return project(ra, dec, self.origin)


@dataclass(frozen=True)
class Outline(Catalogue):
    """What is kept of a survey or a region in place of its galaxies: their number, and maps."""

    galaxies: int = field(kw_only=True)
    snr: Array | None = field(default=None, kw_only=True)  # a small map of the footprint, [y, x]
    maps: "Maps | None" = field(default=None, kw_only=True)

    @classmethod
    def of(cls, sky_id: str, footprint: Footprint, **fields: Any) -> "Outline":
        none = np.zeros(0)
        return cls(sky_id, none, none, none.astype(complex), none, footprint, **fields)

    def __len__(self) -> int:
        return self.galaxies


def on_plane(
    sky_id: str, name: str, galaxies: Galaxies, origin: projection.Origin | None = None
) -> Catalogue:
    """About `origin`, or else their middle. `name` is their file's."""
    ra, dec = galaxies.ra, galaxies.dec
    origin = origin or projection.centre(ra, dec)
    x, y, e = projection.project(ra, dec, galaxies.e, origin)
    if is_wide := not np.hypot(x, y).max() < 2 * 3600 * MAX_DEGREES:  # NaN on the far side
        x, y = projection.equal_area(ra, dec, origin)
    width, height = np.ptp(x), np.ptp(y)
    if min(width, height) <= 1e-3 * max(width, height, 1):
        raise TooFewError(f"{name}: the galaxies cover no area; check the RA and Dec columns")
    footprint = Footprint.around(x, y)
    note = (
        f"field: centre RA {origin[0]:.4f}, Dec {origin[1]:.4f}; {width / 60:.1f}′ by "
        f"{height / 60:.1f}′; {3600 * len(x) / footprint.area:,.1f} galaxies a square arcminute"
    )
    values = sky_id, x, y, e, galaxies.weight, footprint, (*galaxies.notes, note)
    return Catalogue(*values, origin=origin, z=galaxies.z, bin=galaxies.bin, is_equal_area=is_wide)


def on_sphere(sky: Catalogue, read: Galaxies | None = None) -> Galaxies:
    """The inverse of `on_plane`. `read` says how the file was read, if it came from one."""
    ra, dec = sky.ra_dec(sky.x, sky.y)
    e = sky.e / projection.project(ra, dec, np.ones(1), sky.origin)[2]
    arrays = {"ra": ra, "dec": dec, "e": e, "weight": sky.weight, "z": sky.z, "bin": sky.bin}
    return replace(read, **arrays) if read else Galaxies(**arrays, notes=sky.notes)
