"""How a galaxy's shape follows from the lens field on it: a module for each likelihood."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta
from msgspec.structs import force_setattr

from darkworlds_cli.compiled.arrays import Integers, Rows, Vector
from darkworlds_cli.formats.sections import Positive, Settings
from darkworlds_cli.lenses import Lenses
from darkworlds_cli.sky import Array, Sky

# Each name's module defines LIKELIHOOD.
LIKELIHOODS = (
    "source",
    "linear",
    "measured",
)

Share = Annotated[float, Meta(ge=0, lt=1)]
LikelihoodName: Any = Literal[LIKELIHOODS]
_UNSTATED = 0.0  # no file can state it


class ShapeNoise(Settings, frozen=True):
    """The `shapes` section of a model. Each likelihood's module explains the values it uses."""

    likelihood: LikelihoodName
    sigma: Positive = _UNSTATED
    spread: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    outliers: Share = 0.0
    hole_edge: Annotated[float, Meta(ge=0.7, le=2)] = 1.0
    hole_blur: Annotated[float, Meta(gt=0, le=0.6)] = 0.001
    leak: Share = 0.0
    refit_sigma: bool = False  # True: each sky's noise is fitted, and `sigma` is the first guess

    def __post_init__(self) -> None:
        if self.sigma == _UNSTATED:
            if not self.is_fitted_to_each_sky:
                raise ValueError("sigma is missing; give the shapes' noise, such as `sigma: 0.21`")
            force_setattr(self, "sigma", 1.0)

    @property
    def is_fitted_to_each_sky(self) -> bool:
        """As a real catalogue needs, whose noise and depth no model knows beforehand."""
        return self.likelihood == "measured"


class NoiseValues(NamedTuple):
    """`ShapeNoise`, as compiled code takes it."""

    likelihood: int
    sigma: float
    spread: float
    outliers: float
    hole_edge: float
    hole_blur: float
    leak: float
    # Of noise that patches of galaxies share. `measured.py` explains them.
    patch_ends: Integers = np.zeros(0, np.int64)
    patch_variances: Vector = np.zeros(0)
    whitening: Rows = np.zeros((0, 0), np.float32)
    constant: float = 0.0

    @classmethod
    def of(cls, noise: ShapeNoise) -> "NoiseValues":
        names = [name for name in cls._fields[1:] if name not in cls._field_defaults]
        values: list[Any] = [float(getattr(noise, name)) for name in names]
        return cls(LIKELIHOODS.index(noise.likelihood), *values)


class Fitted(NamedTuple):
    """A sky, made ready for a likelihood."""

    sky: Sky  # the galaxies to evaluate it on, and the footprint where halos may lie
    noise: NoiseValues
    unit: float  # of the model's lengths
    residual_map: Callable[[Lenses], Array]  # the signal to noise that lenses leave, [y, x]


@dataclass(frozen=True)
class Likelihood:
    log_likelihood: Any  # compiled, and marked `@dispatch.likelihood`
    # From κ and γ to random shapes, with NaN for a galaxy that is not seen. None: it cannot.
    simulate: Callable[[Array, Array, ShapeNoise, np.random.Generator], Array] | None = None
    # Makes a sky ready for at most so many halos. None: it takes the sky and the noise as they are.
    fit: Callable[[Sky, ShapeNoise, int], Fitted] | None = None


def load_likelihood(name: str) -> Likelihood:
    """Imported on demand, so that checking a model's names does not load numba."""
    return importlib.import_module(f"{__name__}.{name}").LIKELIHOOD
