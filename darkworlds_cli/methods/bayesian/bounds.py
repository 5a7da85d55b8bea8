"""Tell when an answer is held by its prior, and would move if the prior were wider."""

import numpy as np

from darkworlds_cli.lenses import Lenses
from darkworlds_cli.lensing.distributions import Z
from darkworlds_cli.lensing.prior import MASSES, RADII, SIZES, Z_MASS, Z_SIZE, Prior, role_of
from darkworlds_cli.sky import Array

_NEAR = 0.1  # in the logarithm of a value
_CROWDED = 0.15  # the share of the draws that is too many to lie that near a bound
_FAR_TAIL = 2.8  # standard deviations


def bound_warnings(matched: Lenses, prior: Prior) -> tuple[str, ...]:
    """For draws [draw, halo]."""
    warnings = []
    for index in range(matched.shape[1]):
        halo, role = matched[:, index], role_of(index)
        tables = prior.tables[int(np.argmax(prior.profiles == halo.profile[0])), role]
        sizes = halo.radius / np.interp(halo.mass, tables[MASSES], tables[RADII])
        for name, offset, values, table in (
            ("mass", Z_MASS, halo.mass, tables[MASSES]),
            ("scale radius", Z_SIZE, sizes, tables[SIZES]),
        ):
            if prior.varies[role, offset] and (end := _end_reached(values, np.sort(table))):
                warnings.append(
                    f"a halo's {name} is at the {end} end of its prior, which limits the answer; "
                    "widen that prior in a copy of the model"
                )
    return tuple(dict.fromkeys(warnings))


def _end_reached(values: Array, table: Array) -> str | None:
    """A prior with no bounds ends where its tails do."""
    logs, ends = np.log(values), np.log(table[[0, -1]])
    tails = np.interp([-_FAR_TAIL, _FAR_TAIL], Z, np.log(table))
    if np.mean(logs < ends[0] + _NEAR) > _CROWDED or np.median(logs) < tails[0]:
        return "low"
    if np.mean(logs > ends[1] - _NEAR) > _CROWDED or np.median(logs) > tails[1]:
        return "high"
    return None
