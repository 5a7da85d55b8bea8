"""The report: one HTML file, whose script draws everything from the data embedded in it."""

import base64
from importlib.resources import files
from typing import Any

import msgspec
import numpy as np

from darkworlds_cli.answer import Halo
from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.report import overview, readable
from darkworlds_cli.report.overview import Entry
from darkworlds_cli.report.views import SurveyView, View
from darkworlds_cli.sky import Array, Box, Row

MAX_DRAWN = 500  # in each set; the others have a row in the table, and `report --sky` draws them
_SCRIPTS = ("glossary.js", "tables.js", "charts.js", "fields.js", "sample.js", "page.js")
_ZOOM_DRAWS = 150
_PROFILE_COLUMNS = ("radius", "tangential", "cross", "error", "fit", "radius_mpc", "chi2")


def page(sets: dict[str, list[Entry]], settings: Row, sample: Sample) -> str:
    data = {"settings": settings, "sets": [_set(*item) for item in sets.items()]}
    data["sample"] = _sample(sample)
    # No "<" may reach the page from the data, or a sky's name could end the script.
    text = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    html, style, *scripts = (
        (files(__package__) / name).read_text("utf-8")
        for name in ("page.html", "page.css", *_SCRIPTS)
    )
    html = html.replace("/*style*/", style).replace("/*script*/", "\n".join(scripts))
    return html.replace("/*data*/", text)


def is_written_page(data: bytes) -> bool:
    return data.startswith(b"<!doctype html>") and b"<title>darkworlds report</title>" in data[:300]


def _set(name: str, entries: list[Entry]) -> Row:
    tables, columns = overview.against_truth(entries)
    skies = [
        {
            "row": _rounded(entry.row | columns.get(entry.row["sky"], {})),
            "notes": entry.notes,
            "halos": [_halo(halo) for halo in entry.answer.halos] if entry.answer else [],
            "truth": _points(entry.truth.positions) if entry.truth else [],
            "submitted": [] if entry.submitted is None else _points(entry.submitted),
            "picture": entry.picture,
        }
        for entry in entries
    ]
    return {"name": name, "skies": skies} | _rounded(tables | {"ratios": overview.ratios(entries)})


def _sample(sample: Sample) -> Row:
    """One target's stack would only repeat its profile."""
    stacks = sample.stacks() if sample.sample or sample.most_stacked > 1 else {}
    shown = {"masses": readable.mean_masses(sample), "relation": readable.relation(sample)}
    drawn = {"stacks": [*stacks.items()], "band": sample.band, "points": sample.points}
    return {"by": sample.by, "notes": sample.notes} | shown | _rounded(drawn)


def _halo(halo: Halo) -> Row:
    """Where to mark it, and for a catalogue's, its cells in the two tables."""
    row = halo.row
    if "ra" not in row:
        return _rounded(row)
    mark = {name: row.get(name) for name in ("x", "y", "r68", "r95", "probability")}
    return _rounded(mark) | {"summary": readable.summary(row), "more": _more(row)}


def _more(row: Row) -> Row:
    cells = {"z": readable.with_error(row, "z") if "z_low" in row else row.get("z")}
    for name, heading, unit in (
        ("m500", "M500 / 1e14 M☉", readable.MASS_UNIT),
        ("m200m", "M200m / 1e14 M☉", readable.MASS_UNIT),
        ("r200", "r200 / Mpc", 1.0),
    ):
        if row.get(f"{name}_low"):
            cells[heading] = readable.with_error(row, name, unit)
    cells |= {"axis ratio": row.get("axis_ratio"), "S/N": row.get("snr")}
    cells |= {name: row.get(name) for name in ("rhat", "ess", "warnings")}
    return _rounded({name: cell for name, cell in cells.items() if cell is not None})


def picture(view: View, cells: int) -> Row:
    """A sky's drawing, in a few kilobytes.

    Its maps have at most `cells` a side. In each, byte 0 is no value and 128 is zero.
    """
    box, density, graticule = view.sky.footprint.box, view.density(), view.graticule()
    drawing = {
        "box": box,
        "isSurvey": isinstance(view, SurveyView),
        "maps": [
            each._asdict() | {"values": _bytes(128 + 127 / each.top * each.values)}
            for each in view.maps(cells)
        ],
        "density": None if density is None else _bytes(255 * density),
        "profiles": _rounded([list(map(_ring, rows)) for rows in view.answer.profiles]),
        "rounds": _rounded([found._asdict() for found in view.answer.rounds]),
    }
    if sticks := view.sticks():
        places, lengths, phases = sticks
        shares = [*_shares(places, box), lengths, phases / (2 * np.pi) % 1]
        drawing["sticks"] = _bytes(255 * np.transpose(shares))
    if graticule:
        drawing["graticule"] = graticule._asdict() | {"lines": [*map(_points, graticule.lines)]}
    elif view.answer.draws is not None:
        places = view.answer.matched_lenses().positions
        places = places[:: len(places) // _ZOOM_DRAWS + 1].ravel()
        drawing["draws"] = _bytes(65535 * np.transpose(_shares(places, box)), "<u2")
    return drawing


def _points(places: Array) -> list[list[float]]:
    """From complex ones."""
    return [[round(place.real, 2), round(place.imag, 2)] for place in places.tolist()]


def _rounded(value: Any) -> Any:
    """With every float cut to the digits that the page could show."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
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
