"""A run's tables, written from its records."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from darkworlds_cli.answer import HALO_COLUMNS, Answer, with_listed
from darkworlds_cli.catalogues.samples.tables import Sample
from darkworlds_cli.errors import Failure, InputError
from darkworlds_cli.formats.csv_output import columns_of, csv_text
from darkworlds_cli.formats.delimited import read_table
from darkworlds_cli.formats.files import contents_of
from darkworlds_cli.runs import records
from darkworlds_cli.settings.config import Config
from darkworlds_cli.sky import Row

if TYPE_CHECKING:
    from darkworlds_cli.catalogues.samples.sample import Stacker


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
        table = read_table(str(path), contents_of(path), columns)
    except InputError:
        return {}
    reasons = zip(table.text("sky"), table.text("reason"), strict=True)
    return {sky: reason for sky, reason in reasons if reason}


def stacker(config: Config) -> "Stacker":
    """It is slow to import, and only targets need it."""
    from darkworlds_cli.catalogues.samples.sample import Stacker

    return Stacker(config.cosmology, config.targets, config.seed)


def overview(answers: Sequence[tuple[str, Answer]], config: Config) -> Sample:
    """The stack of the skies' targets and, if there are enough, their mean mass."""
    has_targets = any(answer.is_targeted for _, answer in answers)
    return stacker(config).overview(answers) if has_targets else Sample()


def table_texts(
    outcomes: dict[str, bytes | Failure], config: Config
) -> tuple[dict[str, str], Sample]:
    """From the records' JSON, by file name. skies.csv comes last, and marks the end."""
    saved = {sky: records.Saved(text) for sky, text in outcomes.items() if isinstance(text, bytes)}
    # This comes first, so that its arrays are gone before the rows are made.
    sample = overview([(sky, s.answer()) for sky, s in saved.items() if s.is_targeted], config)
    skies, halos, rounds, notes, rings = [], [], [], [], []
    listed: list[Row] = []
    for sky, text in outcomes.items():
        outcome = text if isinstance(text, Failure) else saved.pop(sky).record
        skies.append(sky_row(sky, outcome))
        if isinstance(outcome, Failure):
            continue
        halos += _numbered(sky, "halo", outcome.halos)
        listed += outcome.listed or [{}] * len(outcome.halos)
        rounds += _numbered(sky, "round", outcome.tables.get("rounds", []))
        notes += [{"sky": sky, "note": note} for note in outcome.notes]
        for number, profile in enumerate(outcome.profiles, 1):
            profile[:] = [{"sky": sky, "halo": number} | ring for ring in profile]  # spares memory
            rings += profile
    halos = with_listed(halos, listed)
    optional = {"rounds.csv": rounds, "notes.csv": notes, "profiles.csv": rings}
    optional |= {"stacked_profile.csv": sample.stacked_profile, "sample.csv": sample.sample}
    texts = {name: csv_text(columns_of(rows), rows) for name, rows in optional.items() if rows}
    texts["halos.csv"] = csv_text(columns_of(halos, "sky", "halo", *HALO_COLUMNS), halos)
    facts = [c for c in columns_of(skies, "sky", "status", "galaxies", "halos") if c != "reason"]
    return texts | {"skies.csv": csv_text([*facts, "reason"], skies)}, sample


def _numbered(sky: str, label: str, rows: list[Row]) -> list[Row]:
    return [{"sky": sky, label: number} | row for number, row in enumerate(rows, 1)]
