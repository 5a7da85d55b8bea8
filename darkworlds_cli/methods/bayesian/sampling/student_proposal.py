"""For each family, a heavy-tailed distribution fitted to the strongest halo's draws so far.

With mean μ and Cholesky factor L, a draw is μ + L·t. The position's two numbers of t follow one
Student's t, and the rest another with lighter tails: a halo may stray far while its mass and shape
stay ordinary. In d dimensions, Student's t is z·√(ν / χ²), with a density that goes as
(1 + |t|² / ν)^(−(ν + d) / 2).
"""

import math
from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled.fastmath import weighted_choice
from darkworlds_cli.compiled.wrappers import kernel
from darkworlds_cli.lensing.prior import FAMILY, HALO_WIDTH, MAIN, Z_MASS, Prior, slot_start
from darkworlds_cli.sky import Array

_POSITION_TAILS, _OTHER_TAILS = 2, 8  # ν, which must be even
_PRIOR_DRAWS = 30  # how many draws' worth of trust a family puts in the pooled, diagonal fit


class StudentProposal(NamedTuple):
    means: Array  # [family, HALO_WIDTH]
    roots: Array  # [family, HALO_WIDTH, HALO_WIDTH]: Cholesky factors
    inverse_roots: Array
    shares: Array  # [family]

    @classmethod
    def of(cls, prior: Prior, families: Array, halos: Array) -> "StudentProposal":
        """From draws of one halo [draw, HALO_WIDTH], and the family of each."""
        centre = np.sort(halos, axis=0)[len(halos) // 2]
        gaps = (halos - centre) * prior.varies[MAIN]
        # A few draws in another mode must not stretch this one, so far draws weigh little.
        typical = np.sort(gaps**2, axis=0)[len(halos) * 2 // 3] + 1e-12
        weights = 1 / (1 + (gaps**2 / typical).sum(1) / 30) ** 2
        weights = weights * (
            families % prior.usual_families == np.arange(prior.usual_families)[:, None]
        )
        totals = weights.sum(1) + _PRIOR_DRAWS
        means = weights @ gaps / totals[:, None]
        moments = (weights[:, None] * gaps.T) @ gaps + _PRIOR_DRAWS * np.diag(typical)
        covariances = moments / totals[:, None, None] - means[:, None] * means[..., None]
        roots = np.linalg.cholesky(covariances)
        shares = totals - _PRIOR_DRAWS + 0.05 * len(halos)
        return cls(centre + means, roots, np.linalg.inv(roots), shares / shares.sum())

    @classmethod
    def unfitted(cls) -> "StudentProposal":
        matrices = np.zeros((0, HALO_WIDTH, HALO_WIDTH))
        return cls(np.zeros((0, HALO_WIDTH)), matrices, matrices, np.zeros(0))


@kernel
def draw(student: StudentProposal, varies: Array, state: Array, slot: int) -> None:
    """A new family, and new values for those of a halo's numbers that vary."""
    family = weighted_choice(student.shares)
    state[FAMILY] += family - state[FAMILY] % len(student.shares)  # the sky's make-up stays
    stretches = _stretch(_POSITION_TAILS), _stretch(_OTHER_TAILS)
    halo = state[slot_start(slot) :]
    for row in range(HALO_WIDTH):
        if varies[row]:
            halo[row] = student.means[family, row]
    for column in range(HALO_WIDTH):
        if varies[column]:
            step = stretches[int(column >= Z_MASS)] * np.random.standard_normal()
            for row in range(column, HALO_WIDTH):
                halo[row] += student.roots[family, row, column] * step


@kernel
def log_density(student: StudentProposal, varies: Array, state: Array, slot: int) -> float:
    """The log density with which `draw` gives this state, up to a constant."""
    family, halo = int(state[FAMILY]) % len(student.shares), state[slot_start(slot) :]
    position, others, dimensions, height = 0.0, 0.0, 0, student.shares[family]
    for row in range(HALO_WIDTH):
        if varies[row]:
            whitened = 0.0
            for column in range(row + 1):
                gap = halo[column] - student.means[family, column]
                whitened += student.inverse_roots[family, row, column] * gap * varies[column]
            if row < Z_MASS:
                position += whitened * whitened
            else:
                others, dimensions = others + whitened * whitened, dimensions + 1
            height *= student.inverse_roots[family, row, row]
    of_position = _log_student(position, 2, _POSITION_TAILS)
    return math.log(height) + of_position + _log_student(others, dimensions, _OTHER_TAILS)


@kernel
def _stretch(tails: int) -> float:
    """√(ν / χ²). −2 ln of a product of ν / 2 uniform numbers is χ²."""
    product = 1.0
    for _ in range(tails // 2):
        product *= 1 - np.random.random()
    return math.sqrt(tails / (1e-12 - 2 * math.log(product)))


@kernel
def _log_student(squares: float, dimensions: int, tails: int) -> float:
    return -(tails + dimensions) / 2 * math.log(1 + squares / tails)
