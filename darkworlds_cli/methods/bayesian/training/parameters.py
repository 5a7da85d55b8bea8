"""A population's fitted values as a vector: powers as they are, and all else over its start.

Logarithms would mix more slowly. A value whose data only bound it from above has a long tail there.
"""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from darkworlds_cli.errors import InputError
from darkworlds_cli.lensing.population import Population
from darkworlds_cli.sky import Array


class FreeParameters:
    """`names` are dotted paths into the model, such as `shapes.sigma`."""

    def __init__(self, model: Population, names: tuple[str, ...]) -> None:
        self.names, self._tree = names, msgspec.to_builtins(model)
        self._places = dict(_leaves(self._tree))
        self._initial = {name: section[key] for name, (section, key) in self._places.items()}
        if not names:
            raise InputError(f"bayesian.training.fit must list some of: {', '.join(self._initial)}")
        if wrong := [name for name in names if name not in self._initial]:
            sections = tuple(name.rpartition(".")[0] for name in wrong)
            others = [n for n in self._initial if n.startswith(sections) and n not in names]
            raise InputError(
                f"bayesian.training.fit lists {', '.join(wrong)}, which the starting model lacks. "
                f"Leave {'it' if len(wrong) == 1 else 'them'} out of that list"
                + (f", or fit {', '.join(others)}" if others else "")
            )
        self._is_positive = np.array([not name.endswith(("_power", ".mean")) for name in names])
        values = np.array([self._initial[name] for name in names], float)
        if (is_zero := self._is_positive & (values <= 0)).any():
            name = names[is_zero.argmax()]
            raise InputError(f"{name} is 0 in the starting model; start it above 0 to fit it")
        self._units = np.where(self._is_positive, values, 1)
        self.start = values / self._units

    def named(self, vectors: Array) -> dict[str, Any]:
        """The fitted values by name, from vectors [..., value]."""
        values = vectors * self._units
        columns = np.moveaxis(values, -1, 0) if values.ndim > 1 else values.tolist()
        return dict(zip(self.names, columns, strict=True))

    def model(self, named: dict[str, Any]) -> Population:
        """The starting model, with these values in place of its own."""
        for name, value in (self._initial | named).items():
            section, key = self._places[name]
            section[key] = float(value)
        return msgspec.convert(self._tree, Population)

    def log_prior(self, vector: Array) -> float:
        """Wide about the start, so that it matters only when the skies are very few.

        It is log-normal for a positive value, with a factor of e, and normal for a power.
        """
        logs = np.log(vector[self._is_positive])
        powers = (vector - self.start)[~self._is_positive] / 0.4
        return float(-(logs @ logs + powers @ powers) / 2 - logs.sum())

    def directions(self) -> Array:
        """A step for each value. A wider halo needs more strength to give the same shear."""
        steps = np.eye(len(self.names))
        for index, name in enumerate(self.names):
            if (partner := name.replace(".radius", ".strength")) in self.names and partner != name:
                steps[index, self.names.index(partner)] = 0.5
        return steps

    def with_unit_shares(self, named: dict[str, Array]) -> dict[str, Array]:
        """These values, and the families' shares scaled to sum to 1."""
        shares = {n: v for n, v in (self._initial | named).items() if n.endswith(".share")}
        total = sum(shares.values())
        return named | {name: share / total for name, share in shares.items()}


def _leaves(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) and not isinstance(value, bool):
            yield prefix + key, (tree, key)
