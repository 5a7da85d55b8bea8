"""A run's tables, written from its records."""

from pathlib import Path

from darkworlds_cli.formats.csv_output import csv_lines
from darkworlds_cli.formats.files import read_file, write_file
from darkworlds_cli.formats.tables import read_table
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
    def tables_of(sky: str) -> dict[str, list[Row]]:
        if isinstance(text := outcomes[sky], Failure):
            return {"skies": [sky_row(sky, text)]}
        record = records.parse(text)
        numbered = {"halo": record.halos, "round": record.tables.get("rounds", [])}
        return {"skies": [sky_row(sky, record)]} | {
            f"{name}s": [{"sky": sky, name: n} | row for n, row in enumerate(rows, 1)]
            for name, rows in numbered.items()
        }

    columns = {
        "rounds": {},
        "halos": dict.fromkeys(["sky", "halo", "x", "y", "strength", "r68", "r95"]),
        "skies": dict.fromkeys(["sky", "status", "galaxies", "halos"]),  # last: it marks the end
    }
    for sky in outcomes:
        for table, rows in tables_of(sky).items():
            columns[table] |= rows[0] if rows else {}
    columns["skies"]["reason"] = columns["skies"].pop("reason", None)
    for table, names in columns.items():
        if names:
            lines = csv_lines(
                list(names), (r for sky in outcomes for r in tables_of(sky).get(table, []))
            )
            write_file(folder / f"{table}.csv", lines)
