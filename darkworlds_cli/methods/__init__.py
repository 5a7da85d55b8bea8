"""The ways of finding halos. Each takes arrays and returns values: no files, printing or joblib."""

import importlib

from darkworlds_cli.methods.interface import Method

# Each name is also that of the method's module, which defines METHOD, and of its config section.
_NAMES = (
    "bayesian",
    "subtraction",
    "own",
)

METHODS: dict[str, type[Method]] = {
    name: importlib.import_module(f"{__name__}.{name}").METHOD for name in _NAMES
}
