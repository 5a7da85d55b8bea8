"""A run's tables, written from its records."""

from collections.abc import Iterator
from pathlib import Path

from darkworlds_cli.formats.files import read_file, write_file
from darkworlds_cli.formats.tables import csv_lines, read_table
from darkworlds_cli.pipeline import records
from darkworlds_cli.pipeline.workers import Failure
from darkworlds_cli.sky import Row

# A sky's record as JSON, which takes a fifth of the memory that it does parsed; or why it failed.
Outcomes = dict[str, str | Failure]


def sky_row(sky: str, outcome: records.Record | Failure) -> Row:
    if isinstance(outcome, Failure):
        return {"sky": sky, "status": "failed", "reason": outcome.reason}
    facts = dict(outcome.facts)
    status = "ok" if facts.pop("converged", True) else "unconverged"
    return {
        "sky": sky,
        "status": status,
        "galaxies": outcome.galaxies,
        "halos": len(outcome.halos),
    } | facts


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
    def rows(table: str) -> Iterator[Row]:
        for sky, text in outcomes.items():
            record = text if isinstance(text, Failure) else records.parse(text)
            if table == "skies":
                yield sky_row(sky, record)
            elif not isinstance(record, Failure):
                found = record.halos if table == "halos" else record.tables.get(table, [])
                for number, row in enumerate(found, 1):
                    yield {"sky": sky, table.removesuffix("s"): number} | row

    leading = {
        "rounds": [],
        "halos": ["sky", "halo", "x", "y", "strength", "r68", "r95"],
        "skies": ["sky", "status", "galaxies", "halos"],  # last: it marks the run as finished
    }
    for table, first in leading.items():
        columns = dict.fromkeys(first) | {column: None for row in rows(table) for column in row}
        if table == "skies":
            columns.pop("reason", None)
            columns["reason"] = None
        if columns:
            write_file(folder / f"{table}.csv", csv_lines(list(columns), rows(table)))
