"""A population's fitted values as a vector: powers as they are, and all else as logarithms."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.sky import Array

ANCHOR = "main.mass.high"


class FreeParameters:
    """`names` are dotted paths into the model, such as `shapes.sigma`."""

    def __init__(self, model: Population, names: tuple[str, ...]) -> None:
        self.names, self._tree = names, msgspec.to_builtins(model)
        self._places = dict(_leaves(self._tree))
        self._initial = {name: section[key] for name, (section, key) in self._places.items()}
        if not names or not set(names) <= set(self._initial):
            raise InputError(f"bayesian.training.fit must list some of: {', '.join(self._initial)}")
        self._is_log = np.array([not name.endswith(("_power", ".mean")) for name in names])
        start = np.array([self._initial[name] for name in names], float)
        if (is_zero := self._is_log & (start <= 0)).any():
            name = names[is_zero.argmax()]
            raise InputError(f"{name} is 0 in the starting model; start it above 0 to fit it")
        self.start = np.log(start, out=start.copy(), where=self._is_log)

    def named(self, vectors: Array) -> dict[str, Any]:
        """The fitted values by name, from vectors [..., value]."""
        natural = np.where(self._is_log, np.exp(vectors), vectors)
        return dict(zip(self.names, np.moveaxis(natural, -1, 0), strict=True))

    def model(self, named: dict[str, Any]) -> Population:
        for name, value in named.items():
            section, key = self._places[name]
            section[key] = float(value)
        return msgspec.convert(self._tree, Population)

    def log_prior(self, vector: Array) -> float:
        """Wide normals about the start: they matter only when the skies are very few."""
        try:
            self.model(self.named(vector))
        except msgspec.ValidationError:
            return -math.inf
        return -0.5 * float(np.sum(((vector - self.start) / np.where(self._is_log, 1, 0.4)) ** 2))

    def directions(self) -> Array:
        """A step for each value. A wider halo needs more strength to give the same shear."""
        steps = np.eye(len(self.names))
        for index, name in enumerate(self.names):
            if (partner := name.replace(".radius", ".strength")) in self.names and partner != name:
                steps[index, self.names.index(partner)] = 0.5
        return steps

    def tidied(self, draws: dict[str, Array], anchored: bool) -> dict[str, Array]:
        """Every value, with shares that sum to 1 and, if `anchored`, the start's unit of mass.

        That unit is arbitrary. Letting it drift and restoring it here mixes far better than
        holding a bound fixed, which every sky's mass would have to move against at once.
        """
        values = self._initial | draws
        shares = [name for name in values if name.endswith(".share")]
        total = sum(values[name] for name in shares)
        tidy = {name: values[name] / total for name in shares}
        if anchored:
            stretch = self._initial[ANCHOR] / values[ANCHOR]
            for name, value in values.items():
                if name.endswith((".mass.low", ".mass.high", ".mass.value")):
                    tidy[name] = value * stretch
                elif name.endswith((".strength", ".radius")):
                    tidy[name] = value * stretch ** -values[f"{name}_power"]
        return values | tidy


def _leaves(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) and not isinstance(value, bool):
            yield prefix + key, (tree, key)
