"""Stop if positions with no stated unit make an impossible field when they are taken as degrees."""

import numpy as np

from darkworlds_cli.catalogues.reading.units import DEGREES_IN
from darkworlds_cli.errors import InputError
from darkworlds_cli.geometry import projection
from darkworlds_cli.sky import Array

# In galaxies a square arcminute. Ground-based catalogues have 1 to 40, and Hubble's 60 to 300.
_SPARSE, _GROUND, _SPACE, _IMPOSSIBLE = 0.1, 45, 150, 5000
_SAMPLE = 2000


def check_degrees(name: str, ra: Array, dec: Array) -> None:
    """The message names the unit in which the field would be a likely one."""
    count, step = len(ra), len(ra) // _SAMPLE + 1
    ra, dec = ra[::step], dec[::step]
    if not _span(ra) or not (height := _span(dec)):
        return  # no unit would give these an area
    (low, high), reach = np.quantile(ra, [0.02, 0.98]), np.quantile(np.abs(dec), 0.98)
    is_on_sphere = reach <= 90 and low >= -360 and high <= 720
    fits_hours, fits_radians = low >= 0 and high <= 24, max(-low, high) < 6.3 and reach < 1.58
    # Offsets from a centre or a corner surround (0, 0), or touch it.
    is_at_zero = 60 * abs(np.median(ra)) < _span(ra) and 60 * abs(np.median(dec)) < height

    def width_in(unit: str) -> float:
        """RA is scaled so that it wraps where it should."""
        east = DEGREES_IN[unit] * ra
        east = (east - projection.centre(east, dec)[0] + 180) % 360 - 180
        return max(_span(east * np.cos(np.radians(dec))), 1e-10)

    def density_if(unit: str) -> float:
        """Taken as degrees, a field in radians is 3,300 times too dense, and one in hours 15."""
        return count * DEGREES_IN[unit] / (width_in(unit) * height)

    width = width_in("degrees") if is_on_sphere else _span(ra)
    density, flat_density = count / (width * height), count / (_span(ra) * height)
    if not is_on_sphere or (is_at_zero and flat_density < _SPARSE and height > 90):
        unit = _unit_of_offsets(flat_density)
    elif fits_hours and _suits_hours(width_in("hours") / height, density_if("hours")):
        unit = "hours"
    elif fits_radians and density_if("radians") > 4 * _SPACE:
        unit = "radians"
    elif density > _IMPOSSIBLE:
        unit = "hours" if fits_hours else None
    else:
        return
    advice = f"Use --units {unit}" if unit else "Check the RA and Dec columns"
    raise InputError(
        f"{name}: RA has no stated unit, and degrees look wrong: the field would be "
        f"{width:.3g}′ by {height:.3g}′, with {density:.3g} galaxies a square "
        f"arcminute. {advice}" + (", or --units degrees to insist" if is_on_sphere else "")
    )


def _span(degrees: Array) -> float:
    """The width in arcminutes of a uniform spread, from its middle nine tenths."""
    return float(60 * np.ptp(np.quantile(degrees, [0.05, 0.95])) / 0.9)


def _unit_of_offsets(density: float) -> str | None:
    """The unit, if any, in which the density is a likely one."""
    for unit, least in (("arcmin", 3 * _SPARSE), ("arcsec", _SPARSE / 10)):
        if least < density / DEGREES_IN[unit] ** 2 < _IMPOSSIBLE:
            return unit
    return None


def _suits_hours(aspect: float, density: float) -> bool:
    """A field in hours looks narrow, but so is a true strip from north to south. So the further it
    is from square with RA in hours, the denser it must be with RA in degrees.
    """
    return density < 3 * _IMPOSSIBLE and (  # any denser, and radians are likelier
        (0.8 < aspect < 1.25 and density > 10 * _SPARSE)
        or (0.4 < aspect < 2.5 and density > _GROUND)
        or (aspect < 4 and density > _SPACE)
    )
