"""Planes that touch the sky at an origin, in arcseconds, with +x west and +y north."""

from typing import Any

import numpy as np

from darkworlds_cli.sky import Array

Origin = tuple[float, float]  # RA and Dec, in degrees
_ARCSEC = 3600 * 180 / np.pi  # in a radian
_SAMPLE = 50_000  # galaxies that fix a centre well enough


def unit_vectors(ra: Array, dec: Array) -> Array:
    """Shaped [(x, y, z), place], with z to the north pole."""
    longitude, latitude = np.radians(ra), np.radians(dec)
    cos = np.cos(latitude)
    return np.array([cos * np.cos(longitude), cos * np.sin(longitude), np.sin(latitude)])


def centre(ra: Array, dec: Array) -> Origin:
    """The median of the unit vectors, which knows nothing of the poles or of RA = 0."""
    step = len(ra) // _SAMPLE + 1
    x, y, z = np.median(unit_vectors(ra[::step], np.clip(dec[::step], -90, 90)), 1)
    latitude = np.arctan2(z, np.hypot(x, y))
    return float(np.degrees(np.arctan2(y, x)) % 360), float(np.degrees(latitude))


def _seen_from(ra: Array, dec: Array, origin: Origin) -> tuple[Array, Array, Array]:
    """Unit vectors' parts to the origin's west, to its north and along it."""
    outwards, east, up = unit_vectors(*np.broadcast_arrays(ra - origin[0], dec))
    sin, cos = np.sin(np.radians(origin[1])), np.cos(np.radians(origin[1]))
    return -east, cos * up - sin * outwards, sin * up + cos * outwards


def separation(ra: Array, dec: Array, origin: Origin) -> Array:
    """In degrees."""
    west, north, along = _seen_from(ra, dec, origin)
    return np.degrees(np.arctan2(np.sqrt(west**2 + north**2), along))


def gnomonic(ra: Array, dec: Array, origin: Origin) -> tuple[Array, Array]:
    """x and y on the tangent plane. They are NaN on the far side of the sphere."""
    west, north, along = _seen_from(ra, dec, origin)
    scale = _ARCSEC / np.where(along > 0, along, np.nan)
    return west * scale, north * scale


def project(ra: Array, dec: Array, e: Array, origin: Origin) -> tuple[Array, Array, Array]:
    """The gnomonic x and y, and the shapes turned from each galaxy's own north to the plane's."""
    east = np.radians(ra - origin[0])
    meridian = np.sin(np.radians(origin[1])) * np.sin(east) + 1j * np.cos(east)  # as x + iy
    return *gnomonic(ra, dec, origin), -e * meridian / meridian.conj()


def equal_area(ra: Array, dec: Array, origin: Origin) -> tuple[Array, Array]:
    """Lambert's projection, which is the same near the origin, but can hold the whole sky."""
    west, north, along = _seen_from(ra, dec, origin)
    scale = _ARCSEC * np.sqrt(2 / (1 + along + 1e-12))
    return west * scale, north * scale


def deproject(x: Any, y: Any, origin: Origin, is_equal_area: bool = False) -> tuple[Any, Any]:
    """RA and Dec, in degrees."""
    west, north, along = x / _ARCSEC, y / _ARCSEC, 1.0
    if is_equal_area:
        squares = np.minimum(west**2 + north**2, 4 - 1e-12)
        along = (1 - squares / 2) / np.sqrt(1 - squares / 4)
    sin, cos = np.sin(np.radians(origin[1])), np.cos(np.radians(origin[1]))
    outwards, up = cos * along - sin * north, sin * along + cos * north
    ra = origin[0] + np.degrees(np.arctan2(-west, outwards))
    return ra % 360, np.degrees(np.arctan2(up, np.sqrt(west**2 + outwards**2)))
