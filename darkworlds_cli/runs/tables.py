"""A run's tables, written from its records."""

from pathlib import Path

from darkworlds_cli.answer import HALO_COLUMNS
from darkworlds_cli.errors import Failure
from darkworlds_cli.formats.csv_output import csv_text
from darkworlds_cli.formats.files import read_file, write_file
from darkworlds_cli.formats.tables import read_table
from darkworlds_cli.runs import records
from darkworlds_cli.sky import Row

# A sky's record as JSON, which takes a fifth of the memory that it does parsed; or why it failed.
Outcomes = dict[str, str | Failure]


def sky_row(sky: str, outcome: records.Record | Failure) -> Row:
    if isinstance(outcome, Failure):
        return {"sky": sky, "status": "failed", "reason": outcome.reason}
    facts = dict(outcome.facts)
    status = "ok" if facts.pop("converged", True) else "unconverged"
    sizes = {"galaxies": outcome.galaxies, "halos": len(outcome.halos)}
    return {"sky": sky, "status": status} | sizes | facts


def read_reasons(folder: Path) -> dict[str, str]:
    """Why each failed sky failed, if the run got as far as its tables."""
    if not (path := folder / "skies.csv").exists():
        return {}
    columns = {name: (name,) for name in ("sky", "reason")}
    table = read_table(str(path), read_file(path), columns, list(columns), "run its command again")
    return {
        sky: why for sky, why in zip(table.text("sky"), table.text("reason"), strict=True) if why
    }


def write_tables(folder: Path, outcomes: Outcomes) -> None:
    skies, halos, rounds = [], [], []
    for sky, text in outcomes.items():
        outcome = text if isinstance(text, Failure) else records.parse(text)
        skies.append(sky_row(sky, outcome))
        if not isinstance(outcome, Failure):
            halos += _numbered(sky, "halo", outcome.halos)
            rounds += _numbered(sky, "round", outcome.tables.get("rounds", []))
    if rounds:
        write_file(folder / "rounds.csv", csv_text(_columns(rounds), rounds))
    write_file(folder / "halos.csv", csv_text(_columns(halos, "sky", "halo", *HALO_COLUMNS), halos))
    facts = [c for c in _columns(skies, "sky", "status", "galaxies", "halos") if c != "reason"]
    write_file(folder / "skies.csv", csv_text([*facts, "reason"], skies))  # last: it marks the end


def _numbered(sky: str, label: str, rows: list[Row]) -> list[Row]:
    return [{"sky": sky, label: number} | row for number, row in enumerate(rows, 1)]


def _columns(rows: list[Row], *first: str) -> list[str]:
    return list(dict.fromkeys([*first, *(column for row in rows for column in row)]))
