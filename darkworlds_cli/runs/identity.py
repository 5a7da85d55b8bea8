"""Which settings a run's results depend on, and how to tell that they changed."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from darkworlds_cli.catalogues.regions import Region
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.yaml_files import plain
from darkworlds_cli.sky import Row
from darkworlds_cli.solving.solver import Known, Solver


def identity(solver: Solver) -> Row:
    """The settings that can change a result."""
    config = solver.config
    section, reading = _without_defaults(config.section), _without_defaults(config.input)
    del section["model"], reading["check_signs"]
    section.pop("training", None)
    later = {
        name: _without_defaults(getattr(config, name)) for name in ("targets", "maps", "survey")
    }
    return {name: keys for name, keys in later.items() if keys} | {
        "method": config.method,
        "seed": config.seed,
        "counts": list(config.counts or solver.method.usual_counts()),
        "count_odds": config.count_odds,
        "input": reading,
        "cosmology": _without_defaults(config.cosmology),
        config.method: section,
        "model": plain(solver.model),
    }


def _without_defaults(settings: Any) -> Any:
    """A key that is newer than a run folder has a default. Leaving it out while it has that value
    keeps the folder's fingerprints good.
    """
    if not isinstance(settings, msgspec.Struct):
        return plain(settings)
    return {
        field.name: _without_defaults(value)
        for field in msgspec.structs.fields(settings)
        if (value := getattr(settings, field.name)) != field.default
    }


class Fingerprints:
    """A sky's fingerprint changes with anything that could change its result."""

    def __init__(self, solver: Solver) -> None:
        self._settings, self._allowed_counts = digest(identity(solver)), solver.config.counts

    def of(self, data: bytes, known: Known | Region) -> str:
        return digest(data, self._allowed_counts if known is None else known, self._settings)


def digest(*parts: Any) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(
            part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        )
    return hashed.hexdigest()[:24]


def refuse_changes(path: Path, before: Row, now: Row) -> None:
    if changes := list(_differences(before, now, "")):
        raise InputError(
            f"{path} holds a run with other settings: {some(changes, 4)}. "
            "Give another -o, or --overwrite to start again"
        )


def _differences(before: Any, now: Any, key: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif before != now:
        before, now = ("unset" if value is None else value for value in (before, now))
        yield f"{key} was {before!s:.30}, now {now!s:.30}"
