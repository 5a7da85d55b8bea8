"""The report: one HTML file, whose script draws everything from the data embedded in it."""

import base64
from importlib.resources import files
from itertools import zip_longest
from typing import Any

import msgspec
import numpy as np

from darkworlds_cli.answer import Answer
from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.lensing.cosmology import Cosmology
from darkworlds_cli.report import overview, readable
from darkworlds_cli.report.overview import Entry, Submission
from darkworlds_cli.report.views import SurveyView, View
from darkworlds_cli.sky import Array, Box, Row

MAX_DRAWN = 500  # in each set; the others have a row in the table, and `report --sky` draws them
_SCRIPTS = "glossary elements address tables charts marks fields scores sample sky print page"
_ZOOM_DRAWS = 150
_PROFILE_COLUMNS = ("radius", "tangential", "cross", "error", "fit", "radius_mpc", "chi2")


def page(sets: dict[str, Row], settings: Row, sample: Sample) -> str:
    """Each set is from `set_of_skies`."""
    data = _rounded({"settings": settings, "sets": sets, "sample": _sample(sample)})
    # No "<" may reach the page from the data, or a sky's name could end the script.
    text = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    names = "page.html", "page.css", *(f"{name}.js" for name in _SCRIPTS.split())
    html, style, *scripts = ((files(__package__) / name).read_text("utf-8") for name in names)
    html = html.replace("/*style*/", style).replace("/*script*/", "\n".join(scripts))
    return html.replace("/*data*/", text)


def is_written_page(data: bytes) -> bool:
    return data.startswith(b"<!doctype html>") and b"<title>darkworlds report</title>" in data[:300]


def set_of_skies(entries: list[Entry], cosmology: Cosmology, submission: Submission) -> Row:
    skies = [
        {"row": e.row, "set": e.set_name, "notes": e.notes, "picture": e.picture}
        | {"halos": _halos(e.answer, cosmology) if e.answer else []}
        | {"truth": e.truth.positions if e.truth else None}
        for e in entries
    ]
    tables = overview.against_truth(entries, submission)
    return {"skies": skies, "cosmology": cosmology, "ratios": overview.ratios(entries)} | tables


def _sample(sample: Sample) -> Row:
    """One target's stack would only repeat its profile."""
    stacks = sample.stacks() if sample.sample or sample.most_stacked > 1 else {}
    shown = {"masses": readable.mean_masses(sample), "relation": readable.relation(sample)}
    drawn = {"stacks": [*stacks.items()], "band": sample.band, "points": sample.points}
    redshifts = [row["z"] for row in sample.halos if row.get("m200") is not None]
    return {"by": sample.by, "notes": sample.notes, "redshifts": redshifts} | shown | drawn


def _halos(answer: Answer, cosmology: Cosmology) -> list[Row]:
    """Where to mark each, and for a catalogue's, its cells in the two tables."""
    return [
        {name: row.get(name) for name in ("x", "y", "r68", "r95", "probability")}
        | {"summary": readable.summary(row) | readable.redshifts(row, rings, cosmology)}
        | {"more": readable.details(row)}
        if "ra" in row
        else row
        for row, rings in zip_longest((halo.row for halo in answer.halos), answer.profiles)
    ]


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
        "graticule": graticule._asdict() if graticule else None,
        "density": None if density is None else _bytes(255 * density),
        "profiles": [list(map(_ring, rows)) for rows in view.answer.profiles],
        "rounds": [found._asdict() for found in view.answer.rounds],
    }
    if sticks := view.sticks():
        places, lengths, phases = sticks
        shares = [*_shares(places, box), lengths, phases / (2 * np.pi) % 1]
        drawing["sticks"] = _bytes(255 * np.transpose(shares))
    if not graticule and view.answer.draws is not None:
        places = view.answer.matched_lenses().positions
        places = places[:: len(places) // _ZOOM_DRAWS + 1].ravel()
        drawing["draws"] = _bytes(65535 * np.transpose(_shares(places, box)), "<u2")
    return drawing


def _rounded(value: Any) -> Any:
    """As JSON can hold it, with every float cut to the digits that the page could show."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_rounded(item) for item in value]
    if isinstance(value, complex):
        return _rounded([value.real, value.imag])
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
