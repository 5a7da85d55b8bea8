"""Radial lens profiles: a module for each of ours, and a table for each of a user's.

A profile is written at u = r / radius, for a halo whose strength equals its radius. It gives the
mean convergence κ̄ inside u and the tangential shear γₜ at u. Other halos' are strength / radius
times as large. With κ̄ = 0 it is a bare pattern of shear, which no distribution of mass casts.
"""

import importlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from darkworlds_cli.formats.sections import Settings
from darkworlds_cli.sky import Array

# Each name's module, with _ for -, defines PROFILE. Saved draws hold the index: add to the end.
PROFILES = (
    "isothermal",
    "nfw",
    "flat-core",
)

U = np.geomspace(1e-4, 1e4, 256)  # where tables are sampled. Not at 1, where formulas can be 0 / 0
Formula = Callable[[Array], tuple[Array, Array]]  # in float64: from u to κ̄ and γₜ
Samples = Annotated[tuple[float, ...], Meta(min_length=len(U), max_length=len(U))]


@dataclass(frozen=True)
class Profile:
    cast: Any  # the compiled loop, from `lens_field.caster`
    exact: Formula
    # From the density scale over the critical density to r200 / radius. None: it has no M200.
    concentration: Callable[[Array], Array] | None = None
    # Whether its strength is the distance at which it draws a round source out into an arc.
    makes_arcs: bool = False


class ProfileTable(Settings, frozen=True):
    """A user's profile, as κ̄ and γₜ at each of `U`. So models and run folders need no code."""

    mean: Samples
    shear: Samples

    def __post_init__(self) -> None:
        if not np.isfinite([self.mean, self.shear]).all() or min(self.mean) < 0:
            raise ValueError("κ̄ and γₜ must be finite from u = 1e-4 to 1e4, and κ̄ not negative")
        _TABLES[self.index] = self

    @property
    def index(self) -> int:
        """What its lenses hold as their profile. It fits a float32, as saved draws need."""
        return len(PROFILES) + zlib.crc32(np.array([self.mean, self.shear]).tobytes()) % 2**23

    def exact(self, u: Array) -> tuple[Array, Array]:
        """Times 1 + u², each part is straight between the samples, and level past their ends."""
        parts = np.array([self.mean, self.shear]) * (1 + U**2)
        mean, shear = (np.interp(np.log(u), np.log(U), part) / (1 + u**2) for part in parts)
        return mean, shear


_TABLES: dict[int, ProfileTable] = {}  # those of every model that this process has met


def module_of(index: int) -> str:
    name = PROFILES[index] if index < len(PROFILES) else "tabulated"
    return f"{__name__}.{name.replace('-', '_')}"


def load_profile(which: str | int) -> Profile:
    """By name or index. Imported on demand, so that checking a model does not load numba."""
    index = PROFILES.index(which) if isinstance(which, str) else which
    module = importlib.import_module(module_of(index))
    return module.PROFILE if index < len(PROFILES) else Profile(module.CAST, _TABLES[index].exact)
