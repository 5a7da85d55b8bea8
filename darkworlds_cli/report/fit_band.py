"""How far a shear profile's fit varies among the posterior's draws."""

import numpy as np

from darkworlds_cli.catalogues.catalogue import Outline
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.lens_field import mean_shapes
from darkworlds_cli.report.views import View
from darkworlds_cli.sky import Array, Depth, Row, Sky

_DRAWS, _ANGLES = 300, 48


def drawn_fits(view: View, index: int, rows: list[Row]) -> Array:
    """The fit to a halo's rings in each draw, [draw, ring], as ΔΣ if the rows have it.

    Each draw's departure from the fitted halos is found on a circle at the ring's mean radius, and
    added to the ring's own fit. That needs no galaxies, which targets in a survey do not keep.
    """
    draws = view.answer.matched_lenses()
    if view.answer.is_targeted:  # each was fitted alone, and perhaps on a plane of its own
        draws, index = draws[:, [index]], 0
        fitted = Lenses(np.median(draws.values, axis=0))
    else:
        fitted = view.answer.typical_lenses()
    turns = np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)
    places = (fitted.positions[index] + np.outer([row["radius"] for row in rows], turns)).ravel()
    ones, depth = np.ones(len(places)), Depth(spread=view.sky.depth.spread)
    circles = Sky("", places.real, places.imag, 0j * ones, ones, view.sky.footprint, depth=depth)
    # Only the arcs inside the field count. A survey's outline does not show its edges.
    is_seen = view.sky.footprint.contains(circles.x, circles.y) | isinstance(view.sky, Outline)
    weights = is_seen.reshape(-1, _ANGLES) + 1e-9

    def tangential(lenses: Lenses) -> Array:
        shapes = mean_shapes(circles, lenses).reshape(-1, _ANGLES)
        return -np.average((shapes / turns**2).real, 1, weights)

    picks = np.arange(_DRAWS) * len(draws) // _DRAWS
    departures = np.array([tangential(draws[pick]) for pick in picks]) - tangential(fitted)
    scale = rows[0].get("delta_sigma_error", rows[0]["error"]) / rows[0]["error"]
    return scale * (np.array([row["fit"] for row in rows]) + departures)
