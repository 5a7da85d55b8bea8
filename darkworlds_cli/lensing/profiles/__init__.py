"""Radial lens profiles, a module each.

A profile is written at u = r / radius, for a halo whose strength equals its radius. It gives the
mean convergence κ̄ inside u and the tangential shear γₜ at u. Other halos' are strength / radius
times as large.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass

from darkworlds_cli.sky import Array

# Each name's module, with _ for -, defines PROFILE. Saved draws hold the index: add to the end.
PROFILES = (
    "isothermal",
    "nfw",
    "flat-core",
)


@dataclass(frozen=True)
class Profile:
    # Compiled, in float32: from u² to the root or logarithm that the formula is written in.
    variable: Callable[[float], float]
    # The rest of the formula: from u² and that variable to κ̄ and γₜ / u².
    kernel: Callable[[float, float], tuple[float, float]]
    # The plain formula, in float64: from u to κ̄ and γₜ.
    exact: Callable[[Array], tuple[Array, Array]]
    # Compiled: from strength / radius to the u at which κ̄ is 1, or 0 if it never is.
    critical_radius: Callable[[float], float]
    # From the density scale over the critical density to r200 / radius. None: it has no M200.
    concentration: Callable[[Array], Array] | None = None
    # False: a bare pattern of shear, with κ = 0, which no distribution of mass casts.
    has_convergence: bool = True
    # Whether its strength is the distance at which it draws a round source out into an arc.
    makes_arcs: bool = False


def load_profile(name: str) -> Profile:
    """Imported on demand, so that checking a model's names does not load numba."""
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").PROFILE
