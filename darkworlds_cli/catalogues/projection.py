"""The tangent plane at an origin, in arcseconds, with +x to the west and +y to the north."""

from typing import Any

import numpy as np

from darkworlds_cli.sky import Array

Origin = tuple[float, float]  # RA and Dec, in degrees
_NORTHWARDS = 1e-4  # degrees


def tangent_plane(origin: Origin) -> Any:
    """An astropy WCS whose pixel coordinates, counted from 0, are x and y."""
    from astropy.wcs import WCS

    plane = WCS(naxis=2)
    plane.wcs.ctype, plane.wcs.cunit = ["RA---TAN", "DEC--TAN"], ["deg", "deg"]
    plane.wcs.crval, plane.wcs.crpix, plane.wcs.cdelt = origin, [1, 1], [-1 / 3600, 1 / 3600]
    plane.wcs.radesys, plane.wcs.lonpole = "ICRS", 180.0
    return plane


def centre(ra: Array, dec: Array) -> Origin:
    """The median of the unit vectors, which knows nothing of the poles or of RA = 0."""
    from astropy.coordinates import cartesian_to_spherical, spherical_to_cartesian

    vectors = spherical_to_cartesian(1, np.radians(np.clip(dec, -90, 90)), np.radians(ra))
    _, latitude, longitude = cartesian_to_spherical(*map(np.median, vectors))
    return float(longitude.deg), float(latitude.deg)


def separation(ra: Array, dec: Array, origin: Origin) -> Array:
    """In degrees."""
    from astropy.coordinates import angular_separation

    return np.degrees(angular_separation(np.radians(ra), np.radians(dec), *np.radians(origin)))


def project(ra: Array, dec: Array, e: Array, origin: Origin) -> tuple[Array, Array, Array]:
    """x, y, and the shapes turned from each galaxy's own north to the plane's."""
    plane = tangent_plane(origin)
    x, y = plane.world_to_pixel_values(ra, dec)
    # A shape is the same turned by 180°, so step along the meridian whichever way avoids the pole.
    along_x, along_y = plane.world_to_pixel_values(ra, dec - np.copysign(_NORTHWARDS, dec))
    meridian = (along_x - x) + 1j * (along_y - y)
    return x, y, -e * meridian / meridian.conj()


def deproject(x: float, y: float, origin: Origin) -> Origin:
    ra, dec = tangent_plane(origin).pixel_to_world_values(x, y)
    return float(ra) % 360, float(dec)
