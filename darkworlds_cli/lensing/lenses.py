"""A *lens* is one halo as a row of numbers. Draws are arrays of such rows."""

import numpy as np

from darkworlds_cli.sky import Answer, Array

LENS_COLUMNS = ("x", "y", "strength", "radius", "a", "b", "mass", "profile")
X, Y, STRENGTH, RADIUS, A, B, MASS, PROFILE = range(len(LENS_COLUMNS))


def positions_of(lenses: Array) -> Array:
    return lenses[..., X] + 1j * lenses[..., Y]


def typical_lenses(answer: Answer) -> Array:
    """A sampled answer as lenses: its positions, and the draws' median for all else."""
    lenses = np.median(answer.matched_draws(), axis=0).astype(float)
    lenses[:, X], lenses[:, Y] = answer.positions.real, answer.positions.imag
    return lenses
