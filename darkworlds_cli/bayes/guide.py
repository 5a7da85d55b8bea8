"""Where jumps aim: a density over the field that is high wherever a halo would fit.

It mixes three things. Matched-filter maps give the broad islands. *Perches* are tiny islands beside
very elongated galaxies, where a faint isothermal halo would draw a round source into that arc.
*Haunts* are where walkers have already been, so that what one of them finds, all can reach.
"""

from typing import NamedTuple

import numpy as np

from darkworlds_cli.bayes.posterior import cell_value
from darkworlds_cli.compiled import kernel
from darkworlds_cli.lensing.likelihoods import Box
from darkworlds_cli.sky import Array, Sky

# Shares of the likelihood raised to these powers. The flatter ones find a second island beside a
# dominant one, and keep the proposal's tails wider than the posterior's.
_POWERS, _SHARES = np.array([0.9, 0.45, 0.0]), np.array([0.45, 0.42, 0.13])

_FADE = 0.1  # of each map, against the next
_HAUNTS, _HAUNT_SHARE, _HAUNT_SPACINGS = 96, 0.35, 0.3
_PERCHED_GALAXIES, _PERCH_SHARE = 12, 0.25
# A perch is this far from its galaxy, and this wide, in Einstein radii.
_NEAR, _FAR, _WIDTH = 0.85, 1.85, 0.6


class Guide(NamedTuple):
    density: Array  # [y, x], per unit area
    cumulative: Array  # the cells' running total of probability
    perches: Array  # rows of a galaxy's x and y, its minor axis as a unit vector, and a chance
    haunts: Array  # [(x, y), haunt]
    reach: float  # half a haunt's side

    @classmethod
    def of(cls, significances: list[Array], residual: Sky) -> "Guide":
        """From signal-to-noise maps, of which the last counts most, and the last one's shapes."""
        chances = np.zeros(significances[0].shape)
        for significance in significances:
            # The likelihood, integrated over a positive strength, goes roughly like this.
            log_odds = significance + np.maximum(significance - 1, 0) ** 2 / 2
            chances = chances * _FADE + _tempered(log_odds)
        chances /= chances.sum()
        density = chances * (chances.size / (residual.field.width * residual.field.height))
        return cls(
            density,
            chances.cumsum(),
            _perches(residual),
            np.zeros((2, 0)),
            _HAUNT_SPACINGS * residual.spacing,
        )

    def haunted(self, positions: Array) -> "Guide":
        """With haunts at an even sample of these earlier draws [draw, (x, y)]."""
        chosen = np.linspace(0, len(positions) - 1, min(len(positions), _HAUNTS)).astype(int)
        return self._replace(haunts=np.ascontiguousarray(positions[chosen].T))


def _tempered(log_odds: Array) -> Array:
    odds = np.exp(_POWERS[:, None] * (log_odds.ravel() - log_odds.max()))
    return (_SHARES / odds.sum(1) @ odds).reshape(log_odds.shape)


def _perches(sky: Sky) -> Array:
    squares = np.abs(sky.e) ** 2
    chosen = np.argsort(-squares, kind="stable")[:_PERCHED_GALAXIES]
    axes = np.exp(0.5j * np.angle(-sky.e[chosen]))
    odds = _tempered(squares[chosen] / (squares.mean() + 1e-12))
    return np.column_stack([sky.x[chosen], sky.y[chosen], axes.real, axes.imag, odds / odds.sum()])


@kernel
def draw_position(guide: Guide, box: Box, einstein_radius: float) -> tuple[float, float]:
    """An Einstein radius of 0 leaves the perches out."""
    haunts = guide.haunts.shape[1]
    if haunts and np.random.random() < _HAUNT_SHARE:
        index = int(np.random.random() * haunts)
        return (
            guide.haunts[0, index] + guide.reach * (2 * np.random.random() - 1),
            guide.haunts[1, index] + guide.reach * (2 * np.random.random() - 1),
        )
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
    if einstein_radius > 0:
        density += _PERCH_SHARE * (_perch_density(guide.perches, einstein_radius, x, y) - density)
    if guide.haunts.shape[1]:
        density += _HAUNT_SHARE * (_haunt_density(guide.haunts, guide.reach, x, y) - density)
    return density


@kernel
def _perch_density(perches: Array, einstein_radius: float, x: float, y: float) -> float:
    chance = 0.0
    for i in range(len(perches)):
        dx, dy = (x - perches[i, 0]) / einstein_radius, (y - perches[i, 1]) / einstein_radius
        along = abs(dx * perches[i, 2] + dy * perches[i, 3])
        across = abs(dy * perches[i, 2] - dx * perches[i, 3])
        chance += perches[i, 4] * ((across < _WIDTH / 2) & (along > _NEAR) & (along < _FAR))
    return chance / (2 * (_FAR - _NEAR) * _WIDTH * einstein_radius**2)


@kernel
def _haunt_density(haunts: Array, reach: float, x: float, y: float) -> float:
    near = 0
    for i in range(haunts.shape[1]):
        near += (abs(x - haunts[0, i]) < reach) & (abs(y - haunts[1, i]) < reach)
    return near / (haunts.shape[1] * 4 * reach * reach)
