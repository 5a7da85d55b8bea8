"""astropy's objects as the plain values that the package takes.

They are known by their attributes, so that astropy is imported only once one is given.
"""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.parts import Part, part_of
from darkworlds_cli.sky import Row

# The unit of each config key that has one, and the power of H₀ / 70 that its number includes.
_UNITS = {
    "cosmology.hubble": ("km / (s Mpc)", 0),
    "input.field": ("pix", 0),
    "input.turn": ("deg", 0),
    "maps.resolution": ("arcsec", 0),
    "maps.smoothing": ("arcsec", 0),
    "survey.mass": ("solMass", 0),
    "survey.radius": ("arcmin", 0),
    "survey.tile": ("deg", 0),
    "targets.centre_error": ("arcsec", 0),
    "targets.rmin": ("Mpc", 0),
    "targets.rmax": ("Mpc", 0),
    "targets.wrong_offset": ("Mpc", 1),
} | {f"priors.physical.mass{end}": ("1e14 solMass", 1) for end in ("", ".low", ".high", ".value")}
_REDSHIFTS, _MOST_MISFIT = np.linspace(0, 5, 11), 0.01  # where H(z) is compared, and how closely


def listed(values: Any, name: str) -> list[Any]:
    """From a list, an array or a generator."""
    if isinstance(values, str) or not np.iterable(values):
        raise InputError(f"give {name} as a list, not as one {type(values).__name__}")
    return list(values)


def plain(value: Any, key: str, hubble: float = 70.0) -> Any:
    """A setting or a section, with each Quantity as a number in the unit of its key."""
    if isinstance(value, Mapping):
        return {name: plain(item, f"{key}.{name}", hubble) for name, item in value.items()}
    if key == "cosmology" and value is not None:
        return _flat_lambda_cdm(value)
    if not hasattr(value, "to_value"):
        return value
    from astropy import units
    from astropy.cosmology.units import with_H0

    unit, power = _UNITS.get(key, ("", 0))
    little_h = with_H0(hubble * units.Unit("km / (s Mpc)"))
    try:
        return value.to_value(unit, little_h) * (hubble / 70) ** power
    except units.UnitsError as error:
        wanted = f"a unit like {unit}" if unit else "plain numbers"
        raise InputError(f"{key} is {value}; give it in {wanted}") from error


def _flat_lambda_cdm(given: Any) -> Row:
    """Radiation and light neutrinos change H(z) too little to matter, and are left out."""
    if not hasattr(getattr(given, "H0", None), "value"):
        raise InputError("give cosmology as one of astropy's, such as Planck18, or as a dictionary")
    ours = np.sqrt(given.Om0 * (1 + _REDSHIFTS) ** 3 + 1 - given.Om0)
    for differs, what in (
        (abs(given.Ok0) > 1e-6, "curvature"),
        (np.any(given.w(_REDSHIFTS) != -1), "dark energy whose w is not −1"),
        (np.any(abs(given.efunc(_REDSHIFTS) / ours - 1) > _MOST_MISFIT), "heavy neutrinos"),
    ):
        if differs:
            raise InputError(
                f"the cosmology has {what}, and darkworlds has only flat ΛCDM; give "
                f"FlatLambdaCDM(H0={given.H0.value:g}, Om0={given.Om0:g})"
            )
    found = {"hubble": given.H0.value, "matter": given.Om0}
    return found | ({"sigma8": given.meta["sigma8"]} if "sigma8" in given.meta else {})


def is_coordinate(value: Any) -> bool:
    """A SkyCoord, one of its frames, or a list of those."""
    return hasattr(_first(value), "transform_to")


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list | tuple) and value else value


def part_from(name: str, data: Any) -> Part:
    """A table in memory. In a dictionary, a column may be a list of quantities or coordinates."""
    if not isinstance(data, dict):
        return part_of(name, data)
    columns: Row = {}
    for heading, cells in data.items():
        if is_coordinate(cells) and not hasattr(cells, "frame"):  # part_of takes a SkyCoord
            columns["ra"], columns["dec"] = np.transpose(places_of(cells, heading))
        elif isinstance(cells, list | tuple) and hasattr(_first(cells), "to_value"):
            columns[heading] = np.stack(cells)
        else:
            columns[heading] = cells
    return part_of(name, columns)


def places_of(given: Any, name: str) -> list[tuple[float, float]]:
    """RA and Dec in degrees, from a pair of numbers or angles, a SkyCoord, or a list of those."""
    with contextlib.suppress(TypeError, ValueError):
        places = np.atleast_2d(_degrees(given))
        if places.shape[1:] == (2,) and places.size and (np.abs(places) <= (360, 90)).all():
            return [(ra, dec) for ra, dec in places.tolist()]
    raise InputError(
        f"give {name} as a SkyCoord that can be turned to ICRS, or as RA and Dec in degrees, such "
        "as (198.7718, 51.8174)"
    )


def _degrees(given: Any) -> Any:
    if hasattr(given, "transform_to"):
        from astropy.coordinates import ConvertError, SkyCoord

        with contextlib.suppress(ConvertError, AttributeError):
            place = SkyCoord(given).icrs.spherical
            return np.column_stack([place.lon.deg.ravel(), place.lat.deg.ravel()]).squeeze()
    if hasattr(given, "to_value"):
        return given.to_value("deg")
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return np.array([*map(_degrees, given)]) if is_list else float(given)
