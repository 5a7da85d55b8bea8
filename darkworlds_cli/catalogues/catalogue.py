"""A sky whose galaxies are real."""

from dataclasses import dataclass, field

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.geometry.projection import Origin
from darkworlds_cli.sky import Array, Footprint, Sky

MIN_GALAXIES, MAX_DEGREES = 50, 5.0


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

    def select(self, rows: Array) -> "Galaxies":
        z = None if self.z is None else self.z[rows]
        return Galaxies(
            self.ra[rows], self.dec[rows], self.e[rows], self.weight[rows], z, self.notes
        )


@dataclass(frozen=True)
class Catalogue(Sky):
    """Galaxies on the plane that touches the celestial sphere at `origin`, where x = y = 0."""

    origin: Origin = field(kw_only=True)
    z: Array | None = field(default=None, kw_only=True)  # redshifts; NaN where one is unknown

    unit = "arcsec"


@dataclass(frozen=True)
class SurveyField(Catalogue):
    """What is kept of a survey, whose galaxies are too many: their number, and a small map."""

    galaxies: int = field(kw_only=True)
    snr: Array | None = field(kw_only=True)  # over the footprint, [y, x]

    @classmethod
    def of(
        cls,
        sky_id: str,
        footprint: Footprint,
        notes: tuple[str, ...],
        origin: Origin,
        galaxies: int,
        snr: Array | None,
    ) -> "SurveyField":
        none = np.zeros(0)
        arrays = none, none, none.astype(complex), none
        return cls(sky_id, *arrays, footprint, notes, origin=origin, galaxies=galaxies, snr=snr)

    def __len__(self) -> int:
        return self.galaxies


def project_galaxies(
    sky_id: str, name: str, galaxies: Galaxies, most_degrees: float = MAX_DEGREES
) -> Catalogue:
    """On the plane that touches the sphere at their middle. `name` is their file's."""
    ra, dec = galaxies.ra, galaxies.dec
    origin = projection.centre(ra, dec)
    x, y, e = projection.project(ra, dec, galaxies.e, origin)
    is_near = x**2 + y**2 <= (3600 * np.degrees(np.tan(np.radians(most_degrees)))) ** 2
    if not is_near.all():
        stray = is_near.argmin()
        raise InputError(
            f"{name}: {np.count_nonzero(~is_near):,} of the galaxies, such as the one at "
            f"({ra[stray]:g}, {dec[stray]:g}), are not within {most_degrees:g} degrees of the "
            "field's middle; check --units, cut them with --where, or search the file as a survey "
            "with --mosaic"
        )
    width, height = np.ptp(x), np.ptp(y)
    if min(width, height) <= 1e-3 * max(width, height, 1):
        raise InputError(f"{name}: the galaxies cover no area; check the RA and Dec columns")
    footprint = Footprint.around(x, y)
    note = (
        f"field: centre RA {origin[0]:.4f}, Dec {origin[1]:.4f}; {width / 60:.1f}′ by "
        f"{height / 60:.1f}′; {3600 * len(x) / footprint.area:,.1f} galaxies a square arcminute"
    )
    notes = *galaxies.notes, note
    return Catalogue(
        sky_id, x, y, e, galaxies.weight, footprint, notes, origin=origin, z=galaxies.z
    )


def on_sphere(sky: Catalogue) -> Galaxies:
    """The inverse of `project_galaxies`."""
    ra, dec = projection.deproject(sky.x, sky.y, sky.origin)
    e = sky.e / projection.project(ra, dec, np.ones(1), sky.origin)[2]
    return Galaxies(ra, dec, e, sky.weight, sky.z, sky.notes)
