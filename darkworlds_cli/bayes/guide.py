"""Where jumps aim: a density over the field that is high wherever a halo would fit.

Most of it follows matched-filter maps. The rest covers the *perches*: tiny islands beside very
elongated galaxies, where a faint isothermal halo would draw a round source out into that arc.
"""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.bayes.posterior import cell_value
from darkworlds_cli.compiled import kernel
from darkworlds_cli.lensing.likelihoods import Box
from darkworlds_cli.sky import Array, Sky

# A little flatter than the likelihood, and never zero: a proposal must have the wider tails.
_SHARPNESS, _UNIFORM_SHARE = 0.8, 0.25

_PERCHED_GALAXIES, _PERCH_SHARE = 10, 0.25
# A perch is this far from its galaxy, and this wide, in Einstein radii.
_NEAR, _FAR, _WIDTH = 0.85, 1.85, 0.6


class Guide(NamedTuple):
    density: Array  # [y, x], per unit area
    cumulative: Array  # the cells' running total of probability
    perches: Array  # rows of a galaxy's x and y, its minor axis as a unit vector, and a chance

    @classmethod
    def of(cls, significances: list[Array], residual: Sky) -> "Guide":
        """From signal-to-noise maps, of which the last counts most, and the last one's shapes."""
        chances = np.zeros(significances[0].shape)
        for significance in significances:
            # The likelihood, integrated over a positive strength, goes roughly like this.
            log_odds = _SHARPNESS * (significance + np.maximum(significance - 1, 0) ** 2 / 2)
            odds = np.exp(log_odds - log_odds.max())
            chances = chances / 6 + odds / odds.sum()
        chances = (1 - _UNIFORM_SHARE) * chances / chances.sum() + _UNIFORM_SHARE / chances.size
        density = chances * (chances.size / (residual.field.width * residual.field.height))
        return cls(density, chances.cumsum(), _perches(residual))


def _perches(sky: Sky) -> Array:
    squares = np.abs(sky.e) ** 2
    chosen = np.argsort(-squares, kind="stable")[:_PERCHED_GALAXIES]
    axes = np.exp(0.5j * np.angle(-sky.e[chosen]))
    odds = np.exp(0.7 * (squares[chosen] - squares.max()) / (squares.mean() + 1e-12))
    return np.column_stack([sky.x[chosen], sky.y[chosen], axes.real, axes.imag, odds / odds.sum()])


@kernel
def draw_position(guide: Guide, box: Box, einstein_radius: float) -> tuple[float, float]:
    """An Einstein radius of 0 leaves the perches out."""
    if einstein_radius > 0 and np.random.random() < _PERCH_SHARE:
        index, luck = 0, np.random.random() - guide.perches[0, 4]
        while luck > 0 and index < len(guide.perches) - 1:
            index += 1
            luck -= guide.perches[index, 4]
        perch = guide.perches[index]
        side = einstein_radius if np.random.random() < 0.5 else -einstein_radius
        along = side * (_NEAR + (_FAR - _NEAR) * np.random.random())
        across = side * _WIDTH * (np.random.random() - 0.5)
        return (
            perch[0] + along * perch[2] - across * perch[3],
            perch[1] + along * perch[3] + across * perch[2],
        )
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


@kernel
def position_density(guide: Guide, box: Box, einstein_radius: float, x: float, y: float) -> float:
    """The density with which `draw_position` gives this point."""
    density = cell_value(guide.density, box, x, y)
    if einstein_radius == 0:
        return density
    chance = 0.0
    for perch in guide.perches:
        dx, dy = (x - perch[0]) / einstein_radius, (y - perch[1]) / einstein_radius
        along, across = abs(dx * perch[2] + dy * perch[3]), abs(dy * perch[2] - dx * perch[3])
        if across < _WIDTH / 2 and _NEAR < along < _FAR:
            chance += perch[4]
    area = 2 * (_FAR - _NEAR) * _WIDTH * einstein_radius**2
    return (1 - _PERCH_SHARE) * density + _PERCH_SHARE * chance / area
