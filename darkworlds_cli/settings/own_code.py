"""Turn the code that a config names into data, which a run can record and no reader need run."""

from typing import Any

import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.own_code import described, load_code
from darkworlds_cli.formats.yaml_files import plain
from darkworlds_cli.lensing.profiles import ProfileTable, U
from darkworlds_cli.sky import Row


def without_code(keys: Row) -> Row:
    """A method becomes `own`, with its place and digest there, and a profile its table."""
    if isinstance(name := keys.get("method"), str) and {".", ":"} & {*name}:
        code, section = load_code(name), keys.get("own") or {}
        if isinstance(section, dict):
            keys = keys | {
                "method": "own",
                "own": section | {"code": code.name, "digest": code.digest},
            }
    return {key: _tabulated(value) if key == "priors" else value for key, value in keys.items()}


def _tabulated(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _tabulated(inner, name) for name, inner in value.items()}
    if key != "profile":
        return value
    formula = value if callable(value) else load_code(str(value)).value
    try:
        mean, shear = (np.broadcast_to(part, U.shape).tolist() for part in formula(U.copy()))
        return plain(ProfileTable(tuple(mean), tuple(shear)))
    except Exception as error:
        raise InputError(
            f"the profile {value} must take an array of u, and return the mean convergence and the "
            f"tangential shear there: {described(error)}"
        ) from error
