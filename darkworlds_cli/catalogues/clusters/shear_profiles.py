"""The mean shear in rings about a halo, set against the fit."""

import numpy as np

from darkworlds_cli.answer import rows_of
from darkworlds_cli.catalogues.settings import TargetSettings
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing import cosmic_shear
from darkworlds_cli.lensing.lens_field import mean_shapes
from darkworlds_cli.sky import Array, Row, Sky

RINGS = 10
_INNERMOST = 0.02  # of the outer radius, unless rmin is larger
_PER_SQUARE_PARSEC = 1e-12


def shear_profiles(
    sky: Sky, centres: Array, lenses: Lenses, settings: TargetSettings
) -> list[list[Row]]:
    """For each complex centre, a row for each ring that holds a galaxy. The fit is all the lenses'.

    Shears are those of the average source, with the constant offset that the fit leaves removed.
    """
    fit = mean_shapes(sky, lenses)
    offset = np.average(sky.e - fit, weights=sky.weight)
    sky = sky.with_shapes(sky.e - offset)
    return [_profile(sky, centre, fit if len(lenses) else None, settings) for centre in centres]


def _profile(sky: Sky, centre: complex, fit: Array | None, settings: TargetSettings) -> list[Row]:
    offsets = sky.x - centre.real + 1j * (sky.y - centre.imag)
    radii = np.abs(offsets) + 1e-9
    edges = _edges(sky, float(radii.max()), settings)
    ring, weight = np.searchsorted(edges, radii), sky.shear_weight

    def sums(values: Array) -> Array:
        return np.bincount(ring, values, RINGS + 2)[1:-1]

    totals = sums(weight)
    is_filled = totals > 0

    def mean(weighted: Array) -> Array:
        return sums(weighted)[is_filled] / totals[is_filled]

    to_tangential = -(sky.weight * sky.depth.efficiency) * (offsets.conj() / radii) ** 2
    shapes, noise = sky.e * to_tangential, 1 / totals[is_filled]
    # A ring that the field's edge cuts short averages over less of the cosmic shear.
    sources = weight * sky.boost  # these lie evenly, even among members
    whole = np.pi * np.diff(edges**2) * sources.sum() / sky.footprint.area
    gain = np.sqrt(np.maximum(whole / np.maximum(sums(sources), 1e-30), 1))
    structure = gain[:, None] * cosmic_shear.ring_covariance(sky.depth.cosmic_shear, edges) * gain
    covariance = np.diag(noise) + structure[is_filled][:, is_filled]
    columns = {
        "ring": np.flatnonzero(is_filled) + 1,
        "radius": mean(weight * radii),
        "galaxies": sums(weight > 0)[is_filled].astype(int),
        "tangential": mean(shapes.real),
        "cross": mean(shapes.imag),
        "error": np.sqrt(covariance.diagonal()),
        "shape_error": np.sqrt(noise),
        "boost": mean(sources),
    }
    if fit is not None:
        columns["fit"] = mean((fit * to_tangential).real)
        misfit = columns["tangential"] - columns["fit"]
        columns["chi2"] = np.full(len(noise), misfit @ np.linalg.solve(covariance, misfit))
    if plane := sky.depth.plane:
        columns["radius_mpc"] = columns["radius"] * plane.arcsec
        for name in ("tangential", "cross", "error", "fit"):
            if name in columns:
                heading = "delta_sigma" if name == "tangential" else f"delta_sigma_{name}"
                columns[heading] = columns[name] * plane.sigma_crit * _PER_SQUARE_PARSEC
    return rows_of(columns)


def _edges(sky: Sky, farthest: float, settings: TargetSettings) -> Array:
    """With a redshift they are the same in Mpc for every halo, so that profiles can be stacked."""
    if (plane := sky.depth.plane) is None:
        return np.geomspace(min(2 * sky.spacing, farthest / 10), farthest, RINGS + 1)
    return edges_in_mpc(settings) / plane.arcsec


def edges_in_mpc(settings: TargetSettings) -> Array:
    return np.geomspace(max(settings.rmin, _INNERMOST * settings.rmax), settings.rmax, RINGS + 1)
