"""A run's tables, written from its records."""

import itertools
from pathlib import Path

from darkworlds_cli.answer import HALO_COLUMNS
from darkworlds_cli.catalogues.clusters.stacking import stacked
from darkworlds_cli.errors import Failure, InputError
from darkworlds_cli.formats.csv_output import csv_text
from darkworlds_cli.formats.delimited import read_table
from darkworlds_cli.formats.files import contents_of
from darkworlds_cli.runs import records
from darkworlds_cli.sky import Row


def sky_row(sky: str, outcome: records.Record | Failure) -> Row:
    if isinstance(outcome, Failure):
        return {"sky": sky, "status": "failed", "reason": outcome.reason}
    facts = dict(outcome.facts)
    status = "ok" if facts.pop("converged", True) else "unconverged"
    sizes = {"galaxies": outcome.galaxies, "halos": len(outcome.halos)}
    return {"sky": sky, "status": status} | sizes | facts


def read_reasons(folder: Path) -> dict[str, str]:
    """Why each failed sky failed, if the run got as far as its tables and they are whole."""
    path, columns = folder / "skies.csv", {name: (name,) for name in ("sky", "reason")}
    try:
        table = read_table(str(path), contents_of(path), columns, list(columns), "")
    except InputError:
        return {}
    reasons = zip(table.text("sky"), table.text("reason"), strict=True)
    return {sky: reason for sky, reason in reasons if reason}


def table_texts(outcomes: dict[str, bytes | Failure]) -> dict[str, str]:
    """From the records' JSON, by file name. skies.csv comes last, and marks the end."""
    skies, halos, rounds, notes, rings, targets_rings = [], [], [], [], [], []
    for sky, text in outcomes.items():
        outcome = text if isinstance(text, Failure) else records.Saved(text).record
        skies.append(sky_row(sky, outcome))
        if isinstance(outcome, Failure):
            continue
        halos += _numbered(sky, "halo", outcome.halos)
        rounds += _numbered(sky, "round", outcome.tables.get("rounds", []))
        notes += [{"sky": sky, "note": note} for note in outcome.notes]
        for number, profile in enumerate(outcome.profiles, 1):
            profile[:] = [{"sky": sky, "halo": number} | ring for ring in profile]  # spares memory
            rings += profile
            targets_rings += profile if outcome.is_targeted else []
    optional = {"rounds.csv": rounds, "notes.csv": notes, "profiles.csv": rings}
    optional["stacked_profile.csv"] = stacked(targets_rings)
    texts = {name: csv_text(_columns(rows), rows) for name, rows in optional.items() if rows}
    texts["halos.csv"] = csv_text(_columns(halos, "sky", "halo", *HALO_COLUMNS), halos)
    facts = [c for c in _columns(skies, "sky", "status", "galaxies", "halos") if c != "reason"]
    return texts | {"skies.csv": csv_text([*facts, "reason"], skies)}


def _numbered(sky: str, label: str, rows: list[Row]) -> list[Row]:
    return [{"sky": sky, label: number} | row for number, row in enumerate(rows, 1)]


def _columns(rows: list[Row], *first: str) -> list[str]:
    return list(dict.fromkeys(itertools.chain(first, *rows)))
