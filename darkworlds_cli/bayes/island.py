"""Where leaps aim: for each family, a Student's t fitted to the strongest halo's draws so far."""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled import routine
from darkworlds_cli.lensing.prior import FAMILY, FIRST, SLOT, Prior
from darkworlds_cli.sky import Array

_TAILS = 6
_PRIOR_DRAWS = 8  # how many draws' worth of trust a family puts in the pooled, diagonal fit


class Island(NamedTuple):
    means: Array  # [family, SLOT]
    roots: Array  # [family, SLOT, SLOT]: Cholesky factors
    inverse_roots: Array
    shares: Array  # [family]

    @classmethod
    def of(cls, prior: Prior, families: Array, halos: Array) -> "Island":
        """From draws of one halo [draw, SLOT], and the family of each."""
        centre = np.sort(halos, axis=0)[len(halos) // 2]
        gaps = (halos - centre) * prior.varies[0]
        # A few draws on another island must not stretch this one.
        typical = np.sort(gaps**2, axis=0)[len(halos) * 2 // 3] + 1e-12
        weights = 1 / (1 + (gaps**2 / typical).sum(1) / 30) ** 2
        weights = weights * (families == np.arange(len(prior.profiles))[:, None])
        totals = weights.sum(1) + _PRIOR_DRAWS
        means = weights @ gaps / totals[:, None]
        moments = (weights[:, None] * gaps.T) @ gaps + _PRIOR_DRAWS * np.diag(typical)
        roots = np.linalg.cholesky(
            moments / totals[:, None, None] - means[:, None] * means[..., None]
        )
        shares = totals - _PRIOR_DRAWS + 0.05 * len(halos)
        return cls(centre + means, roots, np.linalg.inv(roots), shares / shares.sum())

    @classmethod
    def unknown(cls) -> "Island":
        matrices = np.zeros((0, SLOT, SLOT))
        return cls(np.zeros((0, SLOT)), matrices, matrices, np.zeros(0))


@routine
def draw(island: Island, varies: Array, state: Array, slot: int) -> None:
    """A new family, and new values for those of a halo's numbers that vary."""
    family, luck = 0, np.random.random() - island.shares[0]
    while luck > 0 and family < len(island.shares) - 1:
        family += 1
        luck -= island.shares[family]
    state[FAMILY] = family
    product = 1.0
    for _ in range(_TAILS // 2):
        product *= 1 - np.random.random()
    stretch = math.sqrt(_TAILS / (-2 * math.log(product)))  # the divisor is chi-squared
    halo = state[FIRST + SLOT * slot :]
    for row in range(SLOT):
        if varies[row]:
            halo[row] = island.means[family, row]
    for column in range(SLOT):
        if varies[column]:
            step = stretch * np.random.standard_normal()
            for row in range(column, SLOT):
                halo[row] += island.roots[family, row, column] * step


@routine
def log_chance(island: Island, varies: Array, state: Array, slot: int) -> float:
    """The log density with which `draw` gives this state, up to a constant."""
    family, halo = int(state[FAMILY]), state[FIRST + SLOT * slot :]
    squares, dimensions, height = 0.0, 0, island.shares[family]
    for row in range(SLOT):
        if varies[row]:
            white = 0.0
            for column in range(row + 1):
                gap = halo[column] - island.means[family, column]
                white += island.inverse_roots[family, row, column] * gap * varies[column]
            squares += white * white
            dimensions += 1
            height *= island.inverse_roots[family, row, row]
    return math.log(height) - (_TAILS + dimensions) / 2 * math.log(1 + squares / _TAILS)
