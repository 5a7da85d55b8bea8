"""Which settings a run's results depend on, and how to tell that they changed."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from darkworlds_cli import __version__
from darkworlds_cli.errors import InputError, some
from darkworlds_cli.formats.yaml_files import plain
from darkworlds_cli.methods import METHODS
from darkworlds_cli.sky import Row
from darkworlds_cli.solving.solver import Solver


def identity(solver: Solver) -> Row:
    """The release, and every setting that can change a result."""
    config, method = plain(solver.config), solver.config.method
    for key in ("jobs", "max_training_skies", *METHODS.keys() - {method}):
        del config[key]
    del config["input"]["check_signs"], config[method]["model"]
    config[method].pop("training", None)
    return {"release": __version__} | config | {"model": plain(solver.model)}


def digest(*parts: Any) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(
            part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
        )
    return hashed.hexdigest()[:24]


def refuse_changes(path: Path, before: Row, now: Row) -> None:
    fix = "Give another -o, or --overwrite to start again"
    if before.get("release") != now.get("release"):
        raise InputError(
            f"{path} holds a run of another release of darkworlds, whose answers may differ from "
            f"those of {__version__}. {fix}"
        )
    if changes := list(_differences(before, now, "")):
        raise InputError(f"{path} holds a run with other settings: {some(changes, 4)}. {fix}")


def _differences(before: Any, now: Any, key: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name in before | now:
            yield from _differences(before.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    elif before != now:
        before, now = ("unset" if value is None else value for value in (before, now))
        yield f"{key} was {before!s:.30}, now {now!s:.30}"
