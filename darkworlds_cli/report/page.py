"""The report: one HTML file, whose script draws everything from the data embedded in it."""

from importlib.resources import files

import msgspec

from darkworlds_cli.answer import Halo
from darkworlds_cli.report import overview, readable
from darkworlds_cli.report.overview import Entry
from darkworlds_cli.report.packing import points, rounded
from darkworlds_cli.sky import Row

MAX_DRAWN = 500  # in each set; the others have a row in the table, and `report --sky` draws them
_SCRIPTS = ("glossary.js", "tables.js", "charts.js", "fields.js", "page.js")


def page(sets: dict[str, list[Entry]], settings: Row) -> str:
    data = {"settings": settings, "sets": [_set(*item) for item in sets.items()]}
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
            "row": rounded(entry.row | columns.get(entry.row["sky"], {})),
            "notes": entry.notes,
            "halos": [_halo(halo) for halo in entry.answer.halos] if entry.answer else [],
            "truth": points(entry.truth.positions) if entry.truth else [],
            "submitted": [] if entry.submitted is None else points(entry.submitted),
            "picture": entry.picture,
        }
        for entry in entries
    ]
    charts = {"ratios": overview.ratios(entries), "stack": overview.stack(entries)}
    return {"name": name, "skies": skies} | rounded(tables | charts)


def _halo(halo: Halo) -> Row:
    """Where to mark it, and for a catalogue's, its cells in the two tables."""
    row = halo.row
    if "ra" not in row:
        return rounded(row)
    mark = {name: row.get(name) for name in ("x", "y", "r68", "r95", "probability")}
    return rounded(mark) | {"summary": readable.summary(row), "more": _more(row)}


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
    return rounded({name: cell for name, cell in cells.items() if cell is not None})
