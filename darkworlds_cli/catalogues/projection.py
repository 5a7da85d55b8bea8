"""The tangent plane at an origin, in arcseconds, with +x to the west and +y to the north."""

import numpy as np

from darkworlds_cli.sky import Array

ARCSECONDS = 180 * 3600 / np.pi  # in a radian
Origin = tuple[float, float]


def _frame(ra: Array | float, dec: Array | float) -> Array:
    """Unit vectors [(west, north, outwards), xyz, ...], which know nothing of poles or RA = 0."""
    alpha, delta = np.radians(ra), np.radians(dec)
    sin_a, cos_a, sin_d, cos_d = np.sin(alpha), np.cos(alpha), np.sin(delta), np.cos(delta)
    return np.array(
        [
            [sin_a, -cos_a, 0 * alpha],
            [-sin_d * cos_a, -sin_d * sin_a, cos_d],
            [cos_d * cos_a, cos_d * sin_a, sin_d],
        ]
    )


def _angles(vector: Array) -> tuple[Array, Array]:
    x, y, z = vector
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, np.hypot(x, y)))


def centre(ra: Array, dec: Array) -> Origin:
    middle = _angles(np.median(_frame(ra, dec)[2], axis=1))
    return float(middle[0]), float(middle[1])


def separation(ra: Array, dec: Array, origin: Origin) -> Array:
    """In degrees."""
    return np.degrees(np.arccos(np.clip(_frame(*origin)[2] @ _frame(ra, dec)[2], -1, 1)))


def project(ra: Array, dec: Array, e: Array, origin: Origin) -> tuple[Array, Array, Array]:
    """x, y, and the shapes turned from each galaxy's own north to the plane's."""
    plane, (_, north, outwards) = _frame(*origin), _frame(ra, dec)
    (x, y, z), (dx, dy, dz) = plane @ outwards, plane @ north
    pointing = (dx * z - x * dz) + 1j * (dy * z - y * dz)
    return ARCSECONDS * x / z, ARCSECONDS * y / z, -e * pointing / pointing.conj()


def deproject(x: float, y: float, origin: Origin) -> Origin:
    ra, dec = _angles(np.array([x, y, ARCSECONDS]) @ _frame(*origin))
    return float(ra), float(dec)
