"""Where jumps aim: a density over the field, high where a matched filter sees a halo."""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.compiled import kernel
from darkworlds_cli.lensing.likelihoods import Box
from darkworlds_cli.sky import Array

# A little flatter than the likelihood, and never zero: a proposal must have the wider tails.
_SHARPNESS, _UNIFORM_SHARE = 0.8, 0.25


class Guide(NamedTuple):
    density: Array  # [y, x], per unit area
    cumulative: Array  # the cells' running total of probability

    @classmethod
    def of(cls, significances: list[Array], box: Box) -> "Guide":
        """A mixture over signal-to-noise maps. The last counts as much as the others together."""
        chances = np.zeros(significances[0].shape)
        for significance in significances:
            # The likelihood, integrated over a positive strength, goes roughly like this.
            log_odds = _SHARPNESS * (significance + np.maximum(significance - 1, 0) ** 2 / 2)
            odds = np.exp(log_odds - log_odds.max())
            chances = chances / 4 + odds / odds.sum()
        chances = (1 - _UNIFORM_SHARE) * chances / chances.sum() + _UNIFORM_SHARE / chances.size
        return cls(chances * (chances.size / (box[2] * box[3])), chances.cumsum())


@kernel
def draw_position(guide: Guide, box: Box) -> tuple[float, float]:
    target, low, high = np.random.random(), 0, len(guide.cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        if guide.cumulative[middle] < target:
            low = middle + 1
        else:
            high = middle
    rows, columns = guide.density.shape
    return (
        box[0] + box[2] * (low % columns + np.random.random()) / columns,
        box[1] + box[3] * (low // columns + np.random.random()) / rows,
    )
