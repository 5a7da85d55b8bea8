"""The ways of finding halos. Each takes arrays and returns values: no files, printing or joblib."""

import importlib

from darkworlds_cli.methods.interface import Method

# Each name is also that of the method's module (which defines METHOD), of its section in a config,
# and of the preset that holds that section's defaults.
_NAMES = (
    "bayesian",
    "subtraction",
)

METHODS: dict[str, type[Method]] = {
    name: importlib.import_module(f"{__name__}.{name}").METHOD for name in _NAMES
}
