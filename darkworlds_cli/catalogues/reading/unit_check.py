"""Stop if positions with no stated unit make an impossible field when they are taken as degrees."""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.catalogues.reading.units import DEGREES_IN
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.sky import Array

# In galaxies a square arcminute. Ground-based catalogues have 1 to 40, and Hubble's 60 to 300.
_SPARSE, _GROUND, _SPACE, _IMPOSSIBLE = 0.1, 45, 150, 5000
_SAMPLE = 2000


class _Field(NamedTuple):
    """Its sides are in arcminutes, and a few strays do not change them."""

    width: float
    height: float
    galaxies: int

    @property
    def density(self) -> float:
        return self.galaxies / (self.width * self.height)


def check_degrees(name: str, ra: Array, dec: Array) -> None:
    """The message names the unit in which the field would be a likely one."""
    count, step = len(ra), len(ra) // _SAMPLE + 1
    ra, dec = ra[::step], dec[::step]
    flat = _Field(60 * _span(ra), 60 * _span(dec), count)
    if not flat.width or not flat.height:
        return  # no unit would give these an area
    (low, high), reach = np.quantile(ra, [0.02, 0.98]), np.quantile(np.abs(dec), 0.98)
    is_on_sphere = reach <= 90 and low >= -360 and high <= 720
    fits_hours, fits_radians = low >= 0 and high <= 24, max(-low, high) < 6.3 and reach < 1.58
    field = _on_sphere(ra, dec, count) if is_on_sphere else flat
    # Offsets from a centre or a corner surround (0, 0), or touch it.
    is_at_zero = abs(np.median(ra)) < _span(ra) and abs(np.median(dec)) < _span(dec)

    if not is_on_sphere or (is_at_zero and flat.density < _SPARSE and flat.height > 90):
        unit = _unit_of_offsets(flat)
    elif fits_hours and _suits_hours(ra, dec, count):
        unit = "hours"
    elif fits_radians and _suits_radians(ra, dec, count):
        unit = "radians"
    elif field.density > _IMPOSSIBLE:
        unit = "hours" if fits_hours else None
    else:
        return
    advice = f"Use --units {unit}" if unit else "Check the RA and Dec columns"
    raise InputError(
        f"{name}: RA has no stated unit, and degrees look wrong: the field would be "
        f"{field.width:.3g}′ by {field.height:.3g}′, with {field.density:.3g} galaxies a square "
        f"arcminute. {advice}" + (", or --units degrees to insist" if is_on_sphere else "")
    )


def _span(values: Array) -> float:
    """The width of a uniform spread, from its middle nine tenths."""
    return float(np.ptp(np.quantile(values, [0.05, 0.95])) / 0.9)


def _on_sphere(ra: Array, dec: Array, count: int) -> _Field:
    east = ((ra - projection.centre(ra, dec)[0] + 180) % 360 - 180) * np.cos(np.radians(dec))
    return _Field(60 * max(_span(east), 1e-12), 60 * _span(dec), count)


def _unit_of_offsets(field: _Field) -> str | None:
    """The unit, if any, in which the density is a likely one."""
    for unit, least in (("arcmin", 3 * _SPARSE), ("arcsec", _SPARSE / 10)):
        if least < field.density / DEGREES_IN[unit] ** 2 < _IMPOSSIBLE:
            return unit
    return None


def _suits_radians(ra: Array, dec: Array, count: int) -> bool:
    """As degrees such a field is 3,300 times denser. RA is scaled so that it wraps at 2π."""
    scale = DEGREES_IN["radians"]
    return scale * _on_sphere(scale * ra, dec, count).density > 4 * _SPACE


def _suits_hours(ra: Array, dec: Array, count: int) -> bool:
    """As degrees such a field is 15 times narrower and denser.

    A true strip from north to south is narrow too. So the further a field is from square with RA
    in hours, the denser it must be with RA in degrees.
    """
    field = _on_sphere(15 * ra, dec, count)
    aspect, density = field.width / field.height, 15 * field.density
    return density < 3 * _IMPOSSIBLE and (  # any denser, and radians are likelier
        (0.8 < aspect < 1.25 and density > 10 * _SPARSE)
        or (0.4 < aspect < 2.5 and density > _GROUND)
        or (aspect < 4 and density > _SPACE)
    )
