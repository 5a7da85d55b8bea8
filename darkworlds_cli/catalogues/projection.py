"""The tangent plane at an origin, in arcseconds, with +x to the west and +y to the north."""

from typing import Any

import numpy as np

from darkworlds_cli.sky import Array

Origin = tuple[float, float]  # RA and Dec, in degrees
_ARCSEC = 3600 * 180 / np.pi  # in a radian
_SAMPLE = 50_000  # galaxies that fix a centre well enough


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
    step = len(ra) // _SAMPLE + 1
    longitude, latitude = np.radians(ra[::step]), np.radians(np.clip(dec[::step], -90, 90))
    cos = np.cos(latitude)
    x, y, z = np.median([cos * np.cos(longitude), cos * np.sin(longitude), np.sin(latitude)], 1)
    return float(np.degrees(np.arctan2(y, x)) % 360), float(
        np.degrees(np.arctan2(z, np.hypot(x, y)))
    )


def _seen_from(ra: Array, dec: Array, origin: Origin) -> tuple[Array, Array, Array, Array]:
    """Unit vectors' parts to the origin's west, to its north and along it.

    Last comes the direction of each one's meridian on the tangent plane, as x + iy.
    """
    east, latitude, origin_dec = np.radians(ra - origin[0]), np.radians(dec), np.radians(origin[1])
    sin_east, cos_east, sin, cos = np.sin(east), np.cos(east), np.sin(latitude), np.cos(latitude)
    sin_origin, cos_origin, outwards = np.sin(origin_dec), np.cos(origin_dec), cos * cos_east
    return (
        -cos * sin_east,
        cos_origin * sin - sin_origin * outwards,
        sin_origin * sin + cos_origin * outwards,
        sin_origin * sin_east + 1j * cos_east,
    )


def separation(ra: Array, dec: Array, origin: Origin) -> Array:
    """In degrees."""
    west, north, along, _ = _seen_from(ra, dec, origin)
    return np.degrees(np.arctan2(np.sqrt(west**2 + north**2), along))


def project(ra: Array, dec: Array, e: Array, origin: Origin) -> tuple[Array, Array, Array]:
    """x, y, and the shapes turned from each galaxy's own north to the plane's.

    x and y are NaN on the far side of the sphere.
    """
    west, north, along, meridian = _seen_from(ra, dec, origin)
    scale = _ARCSEC / np.where(along > 0, along, np.nan)
    return west * scale, north * scale, -e * meridian / meridian.conj()


def deproject(x: float, y: float, origin: Origin) -> Origin:
    ra, dec = tangent_plane(origin).pixel_to_world_values(x, y)
    return float(ra) % 360, float(dec)
