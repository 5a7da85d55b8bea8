"""Priors of positive quantities.

Each one's `table` holds its quantiles at the standard normal numbers `Z`. So the sampler moves
only standard normals, whatever the prior, and looks their values up.
"""

from statistics import NormalDist
from typing import Annotated

import msgspec
import numpy as np

from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.sky import Array

Real = Annotated[float, msgspec.Meta(ge=-100, le=100)]

Z = np.linspace(-6, 6, 385)
_QUANTILES = np.array([NormalDist().cdf(z) for z in Z])


class _Distribution(Settings, frozen=True, tag_field="kind"):
    pass


class Fixed(_Distribution, frozen=True, tag="fixed"):
    value: Positive

    def table(self) -> Array:
        return np.full(len(Z), self.value)


class _Bounded(_Distribution, frozen=True):
    low: Positive
    high: Positive

    def __post_init__(self) -> None:
        if self.low >= self.high:
            raise ValueError("low must be below high")


class Uniform(_Bounded, frozen=True, tag="uniform"):
    def table(self) -> Array:
        return self.low + (self.high - self.low) * _QUANTILES


class LogUniform(_Bounded, frozen=True, tag="log-uniform"):
    def table(self) -> Array:
        return self.low * (self.high / self.low) ** _QUANTILES


class PowerLaw(_Bounded, frozen=True, tag="power-law"):
    """The value raised to `power` is uniform."""

    power: Annotated[float, msgspec.Meta(ge=-3, le=3)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.power:
            raise ValueError("power must not be 0; use kind log-uniform")

    def table(self) -> Array:
        low, high = self.low**self.power, self.high**self.power
        return (low + (high - low) * _QUANTILES) ** (1 / self.power)


class LogNormal(_Distribution, frozen=True, tag="log-normal"):
    """The logarithm is normal."""

    mean: Real
    sd: Annotated[float, msgspec.Meta(gt=0, le=5)]

    def table(self) -> Array:
        return np.exp(self.mean + self.sd * Z)


class ReciprocalNormal(_Distribution, frozen=True, tag="reciprocal-normal"):
    """The reciprocal is normal, cut off at zero."""

    mean: Positive
    sd: Positive

    def table(self) -> Array:
        normal = NormalDist(self.mean, self.sd)
        cut = normal.cdf(0)
        return 1 / np.array([normal.inv_cdf(1 - (1 - cut) * q) for q in _QUANTILES])


class Tabulated(_Distribution, frozen=True):
    """A prior that the package works out. No file can hold one."""

    quantiles: tuple[float, ...]

    @classmethod
    def of(cls, edges: Array, odds: Array) -> "Tabulated":
        """From the odds of lying between each edge and the next."""
        above = np.append(odds[::-1].cumsum()[::-1], 0) / odds.sum()
        return cls(tuple(np.interp(-_QUANTILES[::-1], -above, edges).tolist()))

    def table(self) -> Array:
        return np.array(self.quantiles)


Distribution = Fixed | Uniform | LogUniform | PowerLaw | LogNormal | ReciprocalNormal
