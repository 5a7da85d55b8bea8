"""Where RA and Dec lie on a map, for its axes."""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.geometry import projection
from darkworlds_cli.sky import Array, Box

Ticks = list[tuple[float, str]]  # a place along an edge, and its label
_MOST_TICKS = 4
_STEPS = [*(m * 10.0**e for e in range(-5, 1) for m in (1, 2, 5)), 10, 15, 30, 45, 90]  # degrees
_SKEWED = 2.0  # degrees that north turns across a map, past which ticks alone would mislead


class Graticule(NamedTuple):
    ra: Ticks  # along the bottom edge
    dec: Ticks  # along the left edge
    lines: list[Array]  # of constant RA or Dec, as complex points; none if they would be square


def graticule(box: Box, origin: projection.Origin, is_equal_area: bool = False) -> Graticule:
    left, bottom, width, height = box
    xs, ys = left + np.linspace(0, width, 201), bottom + np.linspace(0, height, 201)
    edge_ra = np.unwrap(projection.deproject(xs, bottom, origin, is_equal_area)[0], period=360)
    edge_dec = projection.deproject(left, ys, origin, is_equal_area)[1]
    ra_step, dec_step = _step(edge_ra), _step(edge_dec)
    ra_ticks = [(x, _label(ra % 360, ra_step)) for x, ra in _crossings(xs, edge_ra, ra_step)]
    dec_ticks = [(y, _label(dec, dec_step)) for y, dec in _crossings(ys, edge_dec, dec_step)]

    ra, dec = projection.deproject(xs[::5], ys[::5, None], origin, is_equal_area)
    ra = origin[0] + (ra - origin[0] + 180) % 360 - 180
    if np.ptp(ra) * np.abs(np.sin(np.radians(dec))).max() < _SKEWED:
        return Graticule(ra_ticks, dec_ticks, [])
    project = projection.equal_area if is_equal_area else projection.gnomonic
    along_ra, along_dec = (np.linspace(v.min(), v.max(), 60) for v in (ra, dec))
    curves = [(np.full(60, value), along_dec) for value in _multiples(ra, ra_step)]
    curves += [(along_ra, np.full(60, value)) for value in _multiples(dec, dec_step)]
    lines = [x + 1j * y for x, y in (project(*curve, origin) for curve in curves)]
    return Graticule(ra_ticks, dec_ticks, lines)


def _step(values: Array) -> float:
    """By the distance travelled, since near a pole Dec rises and falls along an edge."""
    least = np.abs(np.diff(values)).sum() / (_MOST_TICKS + 1)
    return next((step for step in _STEPS if step >= least), _STEPS[-1])


def _multiples(values: Array, step: float) -> Array:
    return step * np.arange(math.ceil(values.min() / step), math.floor(values.max() / step) + 1)


def _crossings(places: Array, values: Array, step: float) -> list[tuple[float, float]]:
    """Each place where the values pass a multiple of the step, and that multiple."""
    found = []
    for level in _multiples(values, step):
        for at in np.flatnonzero(np.diff(values > level)):
            share = (level - values[at]) / (values[at + 1] - values[at])
            found.append((float(places[at] + share * (places[at + 1] - places[at])), float(level)))
    return sorted(found)


def _label(degrees: float, step: float) -> str:
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    return f"{degrees:z.{decimals}f}°".replace("-", "−")
