"""The pattern that the published entries use: γₜ = 1 / max(u, 1), and no convergence."""

import numpy as np

from darkworlds_cli.compiled.arrays import Rows
from darkworlds_cli.compiled.fastmath import f32
from darkworlds_cli.compiled.wrappers import portable
from darkworlds_cli.lensing.lens_field import caster
from darkworlds_cli.lensing.profiles import Profile
from darkworlds_cli.sky import Array


@portable
def _past_the_core(u2: float) -> float:
    return np.sqrt(u2 if u2 > f32(1) else f32(1))


@portable
def _flat_core(u2: float, past_the_core: float, _table: Rows) -> tuple[float, float]:
    return f32(0), f32(1) / ((u2 + f32(1e-12)) * past_the_core)


def _exact(u: Array) -> tuple[Array, Array]:
    return np.zeros_like(u), 1 / np.maximum(u, 1)


CAST = caster(_past_the_core, _flat_core)
PROFILE = Profile(CAST, _exact)
