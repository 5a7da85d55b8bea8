"""A user's own method. Its section and its model are plain data, so reading them runs no code."""

import functools
from typing import Any

import msgspec

from darkworlds_cli.errors import InputError
from darkworlds_cli.formats.own_code import load_code
from darkworlds_cli.formats.yaml_files import convert
from darkworlds_cli.methods.interface import Method, MethodSettings
from darkworlds_cli.sky import Row


class OwnSettings(MethodSettings, frozen=True):
    """configs/bayesian.yaml explains each key."""

    settings: Row = msgspec.field(default_factory=dict)
    code: str = ""
    digest: str = ""


class Own(Method):
    """It stands for the user's class, which `create` imports."""

    settings_type = OwnSettings
    model_type = dict

    @classmethod
    def create(cls, settings: OwnSettings, model: Row | None) -> Method:
        theirs, name = _their_class(settings.code, settings.digest), settings.code
        values = settings.settings | {"model": settings.model}
        return theirs(
            convert(values, theirs.settings_type, f"own.settings, for {name}"),
            None if model is None else convert(model, theirs.model_type, f"the model of {name}"),
        )


@functools.cache
def _their_class(name: str, digest: str) -> Any:
    if not name:
        raise InputError("name your own method's class in the config, as `method: mine.py:Name`")
    theirs, _, found = load_code(name)
    if found != digest:
        raise InputError(f"{name} changed after its config was read; run the command again")
    if not isinstance(theirs, type) or not issubclass(theirs, Method) or theirs.__abstractmethods__:
        raise InputError(f"{name} must be a subclass of darkworlds_cli.api.Method, with `locate`")
    return theirs


METHOD = Own
