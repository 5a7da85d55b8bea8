"""A sky's drawing as data for the page, in a few kilobytes."""

import base64
from typing import Any

import numpy as np

from darkworlds_cli.report.views import SurveyView, View
from darkworlds_cli.sky import Array, Box, Row

_ZOOM_DRAWS = 150
_PROFILE_COLUMNS = ("radius", "tangential", "cross", "error", "fit", "radius_mpc", "chi2")


def picture(view: View, cells: int) -> Row:
    """Its maps have at most `cells` a side. In each, byte 0 is no value and 128 is zero."""
    box, density, graticule = view.sky.footprint.box, view.density(), view.graticule()
    drawing = {
        "box": box,
        "isSurvey": isinstance(view, SurveyView),
        "maps": [
            each._asdict() | {"values": _bytes(128 + 127 / each.top * each.values)}
            for each in view.maps(cells)
        ],
        "density": None if density is None else _bytes(255 * density),
        "profiles": rounded([list(map(_ring, rows)) for rows in view.answer.profiles]),
        "rounds": rounded([found._asdict() for found in view.answer.rounds]),
    }
    if sticks := view.sticks():
        places, lengths, phases = sticks
        shares = [*_shares(places, box), lengths, phases / (2 * np.pi) % 1]
        drawing["sticks"] = _bytes(255 * np.transpose(shares))
    if graticule:
        drawing["graticule"] = graticule._asdict() | {"lines": [*map(points, graticule.lines)]}
    elif view.answer.draws is not None:
        places = view.answer.matched_lenses().positions
        places = places[:: len(places) // _ZOOM_DRAWS + 1].ravel()
        drawing["draws"] = _bytes(65535 * np.transpose(_shares(places, box)), "<u2")
    return drawing


def points(places: Array) -> list[list[float]]:
    """From complex ones."""
    return [[round(place.real, 2), round(place.imag, 2)] for place in places.tolist()]


def rounded(value: Any) -> Any:
    """With every float cut to the digits that the page could show."""
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def _ring(row: Row) -> Row:
    return {k: v for k, v in row.items() if k in _PROFILE_COLUMNS or k.startswith("delta_sigma")}


def _shares(places: Array, box: Box) -> tuple[Array, Array]:
    left, bottom, width, height = box
    return (places.real - left) / width, (places.imag - bottom) / height


def _bytes(values: Array, kind: str = "u1") -> Row:
    """NaN becomes 0."""
    data = np.minimum(np.fmax(np.rint(values), 0), np.iinfo(kind).max).astype(kind).tobytes()
    return {"shape": values.shape, "data": base64.b64encode(data).decode()}
